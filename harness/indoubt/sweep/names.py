"""Names a request by what it says, so that it has the same name in every run. No I/O.

Its place in the run is no name: threads race, and pools deal requests out to any connection. Nor is its exact text,
since ORMs inline ids and make up names for savepoints.
"""

import re
import string
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from indoubt.recording import Request
from indoubt.sql import tokens

_MOST_CHARACTERS = 20_000
_PART_OF_A_WORD = string.ascii_letters + string.digits + "_"
_MOST_WORDS = 60
_WORD = re.compile(r"\w+")
_MADE_UP = re.compile(r"(?![a-z]+\d{1,2}$).*\d|[a-f]{8,}$|(null|true|false)$")
_BEFORE_A_MADE_UP_NAME = {"savepoint", "release", "deallocate", "declare", "close", "listen", "unlisten"}
_ENDINGS = {"commit", "end", "rollback", "release", "sync"}
_FILLER = {"into", "from", "set", "where", "values", "public", "pg_catalog", "as", "only"}


class Name(NamedTuple):
    statement: str
    """Such as `commit-after-update-accounts.3fa2c1`."""
    occurrence: int
    """Among the requests that say the same, counted from 1."""

    def __str__(self) -> str:
        return self.statement if self.occurrence == 1 else f"{self.statement}:{self.occurrence}"


class Namer:
    """Give it each request of one run, in the order in which they were sent."""

    def __init__(self) -> None:
        self.sent = Counter[str]()
        self._latest: dict[int, tuple[str, ...]] = {}

    def name(self, request: Request) -> Name:
        said = words(request.sql)
        if request.kind in ("prepare", "sync", "copy-data"):
            said = (request.kind, *said)
        label = _label(said)
        if said and said[0] in _ENDINGS:
            # Every COMMIT reads the same, so it is known by what came before it on its connection.
            before = self._latest.get(request.connection, ())
            said, label = (*said, *before), f"{said[0]}-after-{_label(before, 2)}"
        elif request.kind != "prepare":
            self._latest[request.connection] = said
        statement = f"{label}.{sha256(' '.join(said).encode()).hexdigest()[:6]}"
        self.sent[statement] += 1
        return Name(statement, self.sent[statement])


def words(sql: str) -> tuple[str, ...]:
    """Its keywords and lasting names, each once, so that the length of a list or of a batch makes no difference."""
    return _words(sql if len(sql) <= _MOST_CHARACTERS else sql[:_MOST_CHARACTERS].rstrip(_PART_OF_A_WORD))


@lru_cache(maxsize=512)
def _words(sql: str) -> tuple[str, ...]:
    kept: dict[str, None] = {}
    previous = ""
    for word in _unquoted_words(sql):
        if not _MADE_UP.match(word) and (previous not in _BEFORE_A_MADE_UP_NAME or word == "savepoint"):
            kept[word] = None
        previous = word
        if len(kept) == _MOST_WORDS:
            break
    return tuple(kept)


def _unquoted_words(sql: str) -> Iterator[str]:
    """Those of a dollar-quoted body count, since a DO block has no others."""
    for token in tokens(sql):
        if token.kind == "body":
            yield from _unquoted_words(token.content)
        elif token.kind in ("word", "name"):
            yield from _WORD.findall(token.content.lower())


def _label(said: tuple[str, ...], length: int = 3) -> str:
    telling = [word[:24] for word in said if word not in _FILLER and word.isascii()]
    return "-".join(telling[:length]) or "nothing"
