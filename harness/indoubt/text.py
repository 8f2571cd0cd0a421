"""Keeps users' text as text, wherever it is shown."""

import os
import re
import sys

# Control codes, line breaks, marks that reorder text, and what XML or UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# An underscore inside a word is not markup. A colon before slashes, `www.` and `@` would make links.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def plain(text: str, limit: int | None = None) -> str:
    """One line, with anything unsafe spelled out as an escape."""
    return _spelled_out(_cut(_squeezed(text), limit))


def plain_sql(sql: str, limit: int | None = None) -> str:
    """As `plain`, but a line with `--` keeps its break, or the comment would swallow the rest."""
    lines = "".join(line + ("\n" if "--" in line else " ") for line in re.split("[\r\n]", sql)).split("\n")
    text = "\n".join(filter(None, map(_squeezed, lines)))
    return "\n".join(map(_spelled_out, _cut(text, limit).split("\n")))


def plain_lines(text: str) -> str:
    """As `plain`, but keeping lines and their indentation."""
    return "\n".join(_spelled_out(line.expandtabs(4)) for line in text.splitlines())


def markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def emit(text: str) -> None:
    """Prints. A reader that has left, as `head` does, changes neither the work nor the exit code."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _squeezed(text: str) -> str:
    return " ".join(part for part in re.split("[ \t\r\n]+", text) if part)


def _cut(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else text[: limit - 3] + "..."


def _spelled_out(line: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), line)
