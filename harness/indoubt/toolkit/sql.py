"""Reads just enough of a request to say what it writes, and whether another request asks for the same thing.

It splits text into tokens and never builds a tree, so SQL that it does not know is still compared, token by token.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from indoubt import Request

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|::\s*\w+(?:\s+(?:with(?:out)?\s+time\s+zone|precision|varying))?(?:\([\d,\s]*\))?
    |(?P<text>(?:e'(?:[^'\\]|\\.|'')*+|'(?:[^']|'')*+)')
    |\$(?P<param>\d{1,5})
    |(?P<tag>\$\w*\$)(?P<body>.*?)(?P=tag)
    |(?P<number>\d+(?:\.\d*)?)
    |(?:(?:\w+|"[^"]*")\.)*+(?:(?P<word>\w+)|"(?P<name>[^"]*)")
    |(?P<sign>\S)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_DECIMAL = re.compile(r"-?\d+\.\d*")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.]*(?:Z|[+-][\d:]+)?")
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){2}", re.IGNORECASE)
_REFERENCE = re.compile(r"(?=.*[a-z])[\w:/-]{3,80}", re.IGNORECASE)
_VALUE = "'"  # marks a token as a value, since no word starts with it

_CONTROL = {"begin": "begin", "start": "begin", "commit": "commit", "end": "commit", "rollback": "rollback"}
_CONTROL |= {"abort": "rollback"}
_WRITES = {
    ("insert", "into"): "insert",
    ("delete", "from"): "delete",
    ("merge", "into"): "update",
    ("truncate", "table"): "truncate",
    ("drop", "table"): "drop",
    ("create", "table"): "create",
}
_LEADING_WRITES = {"copy": "insert", "truncate": "truncate", "notify": "notify"}
_READS = {"select", "with", "values", "table", "show", "set", "reset", "savepoint", "release", "lock", "listen"}
# Words that may stand before a bracket without running anybody's code.
_BUILT_IN = {"select", "from", "where", "and", "or", "not", "in", "any", "all", "exists", "as", "on", "join", "values"}
_BUILT_IN |= {"count", "sum", "min", "max", "avg", "coalesce", "cast", "lower", "upper", "now", "clock_timestamp"}
_BUILT_IN |= {"using", "over", "filter", "current_setting", "set_config"}


class Statement(NamedTuple):
    verb: str
    """Its first word. `begin`, `commit` and `rollback` cover their synonyms, and two-phase commands keep two words."""
    targets: frozenset[tuple[str, str]]
    """The tables that it names as written, without their schema, each with the operation."""
    opaque: bool
    """It names no table as written, but runs code that may write."""
    values: tuple[str, ...]
    """Its literals and parameters, in order."""
    words: tuple[str, ...]
    """Its other tokens, in lower case."""
    gist: tuple[object, ...]
    """Equal for two wordings of one write: other spacing, case, casts, aliases, order, parameters or timestamps.

    Empty for an insert of nothing but a random key, which says which intent this is but not what it does.
    """
    likeness: tuple[object, ...]
    """Also equal for an insert or a function call that leads with another reference, such as `inv-209`."""

    @property
    def may_write(self) -> bool:
        return self.opaque or bool(self.targets)


def statements(request: Request) -> tuple[Statement, ...]:
    """An outside call is one statement, whose target is the last part of its path with the operation `call`."""
    if request.kind == "sql":
        return _read(request.sql, tuple(request.params))
    values = tuple(param or "" for param in request.params)
    target = (request.sql.rpartition("/")[2], "call")
    gist = (request.sql, values)
    return (Statement("http", frozenset({target}), False, values, (), gist, gist),)


def bare(table: str) -> str:
    """A name from the WAL or a report, as `Statement.targets` spells it."""
    return table.rpartition(".")[2].lower()


def is_random(value: str) -> bool:
    """It holds a uuid or a hash."""
    return 16 <= len(value) <= 200 and _RANDOM.search(value) is not None


def plain(value: str) -> str:
    """One spelling for 100, 100.0 and 100.00."""
    return value.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(value) else value


@lru_cache(maxsize=4096)
def _read(sql: str, params: tuple[str | None, ...]) -> tuple[Statement, ...]:
    parts: list[list[str]] = [[]]
    for token in _tokens(sql, params):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple(_statement(tokens, params) for tokens in parts if tokens)


def _tokens(sql: str, params: Sequence[str | None]) -> Iterator[str]:
    for match in _TOKEN.finditer(sql):
        if (kind := match.lastgroup) is None:
            continue
        text = match[kind]
        if kind == "param":
            value = params[int(text) - 1] if 0 < int(text) <= len(params) else None
            yield "null" if value is None else _VALUE + plain(value)
        elif kind == "text":
            yield _VALUE + plain(text[text.index("'") + 1 : -1].replace("''", "'"))
        elif kind == "body":
            yield _VALUE + " ".join(text.split())
        elif kind == "number":
            yield _VALUE + plain(text)
        elif text not in ("", _VALUE):
            yield _VALUE + text.lower() if text.lower() in ("true", "false") else text.lower()


def _statement(tokens: list[str], params: Sequence[str | None]) -> Statement:
    verb = _verb(tokens)
    values = [token[1:] for token in tokens if token[0] == _VALUE]
    if verb == "copy":
        values += [plain(field) for data in params for field in re.split(r"[\t,\n]", data or "") if field]
    words = tuple(token for token in tokens if token[0] != _VALUE)
    targets = frozenset(_targets(tokens))
    called = frozenset(word for word, after in pairwise(tokens) if after == "(" and _is_code(word))
    controls = verb.partition(" ")[0] in ("begin", "commit", "rollback", "prepare")
    opaque = not (targets or controls) and (verb not in _READS or bool(called))
    # Which columns an INSERT lists is wording, while which columns an UPDATE sets is not.
    outline = (targets, _assigned(tokens)) if targets else called or words
    timeless = [value for value in values if value and not _MOMENT.fullmatch(value)]
    inserts = any(op == "insert" for _, op in targets)
    gist = likeness = () if inserts and timeless and all(map(is_random, timeless)) else _gist(outline, words, timeless)
    if gist and (inserts or opaque) and len(timeless) > 1 and _REFERENCE.fullmatch(timeless[0]):
        likeness = _gist(outline, words, timeless[1:])
    return Statement(verb, targets, opaque, tuple(values), words, gist, likeness)


def _gist(outline: object, words: tuple[str, ...], values: list[str]) -> tuple[object, ...]:
    """A minus counts the same in the text and in a parameter."""
    minuses = words.count("-") + sum(value[0] == "-" for value in values)
    return outline, minuses, *sorted(value.removeprefix("-") for value in values)


def _verb(tokens: list[str]) -> str:
    first, second = (*tokens[:2], "")[:2]
    if (first, second) in (("commit", "prepared"), ("rollback", "prepared"), ("prepare", "transaction")):
        return f"{first} {second}"
    return "savepoint" if first == "rollback" and "to" in tokens else _CONTROL.get(first, first)


def _is_code(word: str) -> bool:
    return word == "pg_notify" or (word.isidentifier() and word not in _BUILT_IN and not word.startswith("pg_"))


def _targets(tokens: list[str]) -> Iterator[tuple[str, str]]:
    words = ["", *(token for token in tokens if token not in ("only", "if", "not", "exists")), "", "", ""]
    for before, word, after, name in zip(words, words[1:], words[2:], words[3:], strict=False):
        if op := _WRITES.get((word, after)):
            yield name, op
        elif word == "update" and before not in ("for", "do", "key", "then", "on"):
            yield after, "update"
        elif not before and word in _LEADING_WRITES and (word != "copy" or "to" not in words):
            yield after, _LEADING_WRITES[word]


def _assigned(tokens: list[str]) -> frozenset[str]:
    columns, setting = set(), False
    for word, after in pairwise(tokens):
        setting = word == "set" or (setting and word not in ("where", "returning"))
        if setting and after == "=":
            columns.add(word)
    return frozenset(columns)
