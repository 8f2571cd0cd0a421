"""Reads just enough of a request to say what it writes, and whether another request asks for the same thing.

It never builds a tree, so SQL that it does not know is still compared, token by token.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from indoubt import Request
from indoubt.sql import Token, tokens

_DECIMAL = re.compile(r"-?\d+\.\d*")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.]*(?:Z|[+-][\d:]+)?")
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){2}", re.IGNORECASE)
_REFERENCE = re.compile(r"(?=.*[a-z])[\w:/-]{3,80}", re.IGNORECASE)
_VALUE = "'"  # marks a token as a value, since no word starts with it

_IN_TYPE_NAMES = {"with", "without", "time", "zone", "precision", "varying"}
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
_AFTER_SET = {"from", "where", "returning", "when"}
_LEADING_WRITES = {"copy": "insert", "truncate": "truncate", "notify": "notify"}
_READS = {"select", "with", "values", "table", "show", "set", "reset", "savepoint", "release", "lock", "listen"}
_READS |= {"unlisten", "close", "discard", "deallocate"}
# Words that may stand before a bracket without running anybody's code.
_BUILT_IN = {"select", "from", "where", "and", "or", "not", "in", "any", "all", "exists", "as", "on", "join", "values"}
_BUILT_IN |= {"count", "sum", "min", "max", "avg", "coalesce", "cast", "lower", "upper", "now", "clock_timestamp"}
_BUILT_IN |= {"using", "over", "filter", "current_setting", "set_config", "version"}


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
    derived: frozenset[str] = frozenset()
    """The columns that it sets from their old value or from a query, so that nothing in them is made up."""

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
    return random_part(value) is not None


def random_part(value: str) -> str | None:
    """Enough of the uuid or hash in it to know it again under another prefix or suffix."""
    found = _RANDOM.search(value) if 16 <= len(value) <= 200 else None
    return found[0] if found else None


def plain(value: str) -> str:
    """One spelling for 100, 100.0 and 100.00."""
    return value.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(value) else value


@lru_cache(maxsize=4096)
def _read(sql: str, params: tuple[str | None, ...]) -> tuple[Statement, ...]:
    parts: list[list[str]] = [[]]
    for token in _spelled(sql, params):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple(_statement(part, params) for part in parts if part)


def _spelled(sql: str, params: Sequence[str | None]) -> list[str]:
    """Its tokens, with one spelling for each value, and with no casts and no qualifiers before names."""
    spelled: list[str] = []
    for token in tokens(sql):
        if token.source == "." and spelled and spelled[-1].isidentifier():
            spelled.pop()
        elif text := _spelling(token, params):
            spelled.append(text)
    return list(_without_casts(spelled))


def _spelling(token: Token, params: Sequence[str | None]) -> str:
    match token.kind:
        case "param":
            number = int(token.source[1:7])
            value = params[number - 1] if 0 < number <= len(params) else None
            return "null" if value is None else _VALUE + plain(value)
        case "text" | "number":
            return _VALUE + plain(token.content)
        case "body" | "unclosed":
            return _VALUE + " ".join(token.content.split())
    word = token.content.lower()
    return _VALUE + word if word in ("true", "false") else word


def _without_casts(spelled: list[str]) -> Iterator[str]:
    at = 0
    while at < len(spelled):
        if spelled[at : at + 2] != [":", ":"]:
            yield spelled[at]
            at += 1
            continue
        at += 3
        while at < len(spelled) and spelled[at] in _IN_TYPE_NAMES:
            at += 1
        if spelled[at : at + 1] == ["("] and ")" in spelled[at : at + 5]:
            at = spelled.index(")", at) + 1


def _statement(spelled: list[str], params: Sequence[str | None]) -> Statement:
    verb = _verb(spelled)
    values = [token[1:] for token in spelled if token[0] == _VALUE]
    if verb == "copy":
        values += [plain(field) for data in params for field in re.split(r"[\t,\n]", data or "") if field]
    words = tuple(token for token in spelled if token[0] != _VALUE)
    targets = frozenset(_targets(spelled))
    called = frozenset(word for word, after in pairwise(spelled) if after == "(" and _is_code(word))
    controls = verb.partition(" ")[0] in ("begin", "commit", "rollback", "prepare")
    opaque = not (targets or controls) and (verb not in _READS or bool(called))
    assigned = _assignments(spelled)
    derived = frozenset(column for column, value in assigned.items() if _is_derived(column, value))
    # Which columns an INSERT lists is wording, while which columns an UPDATE sets is not.
    outline = (targets, frozenset(assigned)) if targets else called or words
    timeless = [value for value in values if value and not _MOMENT.fullmatch(value)]
    inserts = any(op == "insert" for _, op in targets)
    gist = likeness = () if inserts and timeless and all(map(is_random, timeless)) else _gist(outline, words, timeless)
    if gist and (inserts or opaque) and len(timeless) > 1 and _REFERENCE.fullmatch(timeless[0]):
        likeness = _gist(outline, words, timeless[1:])
    return Statement(verb, targets, opaque, tuple(values), words, gist, likeness, derived)


def _gist(outline: object, words: tuple[str, ...], values: list[str]) -> tuple[object, ...]:
    """A minus counts the same in the text and in a parameter, and a JSON path of one key the same as that key."""
    minuses = words.count("-") + sum(value[0] == "-" for value in values)
    return outline, minuses, *sorted(value.removeprefix("-").strip("{}") for value in values)


def _verb(spelled: list[str]) -> str:
    first, second = (*spelled[:2], "")[:2]
    if (first, second) in (("commit", "prepared"), ("rollback", "prepared"), ("prepare", "transaction")):
        return f"{first} {second}"
    return "savepoint" if first == "rollback" and "to" in spelled else _CONTROL.get(first, first)


def _is_code(word: str) -> bool:
    return word == "pg_notify" or (word.isidentifier() and word not in _BUILT_IN and not word.startswith("pg_"))


def _targets(spelled: list[str]) -> Iterator[tuple[str, str]]:
    words = ["", *(token for token in spelled if token not in ("only", "if", "not", "exists")), "", "", ""]
    for before, word, after, name in zip(words, words[1:], words[2:], words[3:], strict=False):
        if op := _WRITES.get((word, after)):
            yield name, op
        elif word == "update" and before not in ("for", "do", "key", "then", "on"):
            yield after, "update"
        elif not before and word in _LEADING_WRITES and (word != "copy" or "to" not in words):
            yield after, _LEADING_WRITES[word]


def _assignments(spelled: list[str]) -> dict[str, list[str]]:
    """Each column that it sets, with the tokens of its new value."""
    found: dict[str, list[str]] = {}
    value: list[str] = []
    depth, depth_of_set = 0, None
    for before, token, after in zip(["", *spelled], spelled, [*spelled[1:], ""], strict=False):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "set":
            depth_of_set = depth
        elif depth_of_set is None or depth < depth_of_set or (depth == depth_of_set and token in _AFTER_SET):
            depth_of_set = None
        elif depth == depth_of_set and before in ("set", ",") and after == "=":
            value = found[token] = []
        elif depth > depth_of_set or token not in ("=", ","):
            value.append(token)
    return found


def _is_derived(column: str, value: list[str]) -> bool:
    is_drawn = any("random" in token or "uuid" in token for token in value if token[0] != _VALUE)
    return not is_drawn and (column in value or "select" in value)
