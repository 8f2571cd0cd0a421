"""Reads the lines of the `test_decoding` plug-in. No I/O.

    table public.accounts: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:1 note[text]:'it''s'

A line that does not fit is an error, never a change that goes unseen.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from indoubt.errors import CouldNotJudge
from indoubt.recording import Change, Op, Row
from indoubt.run.attribution import Commit

BOOKKEEPING = "indoubt"
"""The schema of the built-in callers' tables, and the prefix of the messages that announce DDL."""

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_NAME = rf"(?:{_QUOTED}|[a-z_0-9]++)"
_TABLE = re.compile(rf"({_NAME})\.({_NAME})")
_HEAD = re.compile(rf"table ({_NAME}\.{_NAME}(?:, {_NAME}\.{_NAME})*+): (INSERT|UPDATE|DELETE|TRUNCATE):")
_COLUMN = re.compile(rf" ({_NAME})\[(?:{_QUOTED}|\[\]|[^\"\]])++\]:(?:B?'([^']*+(?:''[^']*+)*+)'|([^ ']++))")
_MESSAGE = re.compile(r"message: transactional: 1 prefix: (.*?), sz: \d+ content:(.*)", re.DOTALL)
_DDL: dict[str, Op] = {"create": "create", "alter": "alter", "drop": "drop"}

KnownLines = dict[bytes, list[Change]]
"""Runs of one program mostly write the same lines, which need be read and kept in memory only once."""


def read_commits(lines: Iterable[tuple[str, str, int | None, bytes]], known: KnownLines) -> list[Commit]:
    """Each line comes with its LSN, its xid and, on a COMMIT, its origin."""
    commits, current = [], None
    for lsn, xid, origin, line in lines:
        if line == b"BEGIN":
            current = Commit(int(xid), position(lsn))
        elif current and line == b"COMMIT":
            current.end_lsn, current.origin = position(lsn), origin or 0
            commits.append(current)
            current = None
        elif current:
            if (changes := known.get(line)) is None:
                changes = known[line] = read_line(line.decode(errors="replace"))
            current.changes += changes
    return commits


def position(lsn: str) -> int:
    high, low = lsn.split("/")
    return int(high, 16) << 32 | int(low, 16)


def read_line(line: str) -> list[Change]:
    """The changes on one line from between a BEGIN and its COMMIT."""
    head = _HEAD.match(line)
    if head is None and (message := _MESSAGE.match(line)):
        prefix, content = message.groups()
        op, _, name = content.partition(" ")
        if prefix == BOOKKEEPING and op in _DDL:
            oid, _, name = name.partition(" ")
            return [Change(table=name, op=_DDL[op], new={"oid": oid})]
        return [Change(table=prefix, op="notify", new={"payload": content})]
    if head is None:
        raise _unreadable(line)
    tables = _tables(head[1])
    if head[2] == "TRUNCATE":
        return [Change(table=table, op="truncate") for table in tables]
    old, at = None, head.end()
    if line.startswith(" old-key:", at):
        old, at = _read_row(line, at + len(" old-key:"), None)
        if not line.startswith(" new-tuple:", at):
            raise _unreadable(line)
        at += len(" new-tuple:")
    row, at = _read_row(line, at, old)
    if line.startswith(" (no-tuple-data)", at) or (head[2] == "UPDATE" and old is None):
        raise CouldNotJudge(f"{tables[0]} does not have REPLICA IDENTITY FULL, so the WAL lacks its old rows")
    if at != len(line):
        raise _unreadable(line)
    if head[2] == "DELETE":
        return [Change(table=tables[0], op="delete", old=row)]
    if old is None:
        return [Change(table=tables[0], op="insert", new=row)]
    # An old row is printed without its NULLs.
    return [Change(table=tables[0], op="update", old=dict.fromkeys(row) | old, new=row)]


def _read_row(line: str, at: int, old: Row | None) -> tuple[Row, int]:
    row: Row = {}
    while column := _COLUMN.match(line, at):
        name, quoted, bare = column.groups()
        name = _unquote(name)
        if quoted is not None:
            row[name] = quoted.replace("''", "'")
        elif bare == "unchanged-toast-datum":
            row[name] = (old or {}).get(name)
        else:
            row[name] = None if bare == "null" else bare
        at = column.end()
    return row, at


@lru_cache(4096)
def _tables(listed: str) -> tuple[str, ...]:
    return tuple(_table_name(*names) for names in _TABLE.findall(listed))


def _table_name(schema: str, table: str) -> str:
    return _unquote(table) if schema == "public" else f"{_unquote(schema)}.{_unquote(table)}"


@lru_cache(4096)  # so all rows share one copy of each name
def _unquote(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] == '"' else name


def _unreadable(line: str) -> CouldNotJudge:
    return CouldNotJudge(f"cannot read this line of the change log: {line[:200]!r}")
