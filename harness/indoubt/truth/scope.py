"""Which tables and columns count. A name is a table or `table.column`, and `*` in it stands for any text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from indoubt.inputs import unknown
from indoubt.recording import Change, Row


class Scope:
    def __init__(self, ignore: Sequence[str] = (), watch: Sequence[str] = ()) -> None:
        self._ignore, self._watch = ignore, watch
        self._hidden: dict[tuple[str, tuple[str, ...]], set[str] | None] = {}

    def counts(self, table: str, columns: Iterable[str] = ()) -> bool:
        return self._hidden_in(table, tuple(columns)) is not None

    def visible(self, change: Change) -> Change | None:
        """What counts of it. None for a table that does not, and for an update that changed only what does not."""
        if not self._ignore and not self._watch:
            return change
        hidden = self._hidden_in(change.table, tuple(change.new or change.old or ()))
        if not hidden:
            return None if hidden is None else change
        old, new = _without(change.old, hidden), _without(change.new, hidden)
        return None if old == new and change.old != change.new else replace(change, old=old, new=new)

    def _hidden_in(self, table: str, columns: tuple[str, ...]) -> set[str] | None:
        """None if the whole table is."""
        if (table, columns) not in self._hidden:
            whole = not self._watch or _any_names(self._watch, table)
            watched = {column for column in columns if whole or _any_names(self._watch, table, column)}
            hidden = {column for column in columns if column not in watched or _any_names(self._ignore, table, column)}
            left_out = _any_names(self._ignore, table) or not (whole or watched)
            self._hidden[table, columns] = None if left_out else hidden
        return self._hidden[table, columns]


def unknown_name(name: str, columns: Mapping[str, Sequence[str]]) -> str | None:
    """What to tell the user if it names none of these tables, and none of their columns."""
    known = [(table, column) for table in columns for column in (None, *columns[table])]
    if any(_names(name, table, column) for table, column in known):
        return None
    theirs = (f"{table}.{column}" if column else table for table, column in known if not table.startswith("indoubt."))
    return unknown("table or column", name, theirs)


def _names(name: str, table: str, column: str | None = None) -> bool:
    """Whether this is a name for the table or, given a column, for that column of it."""
    prefix, _, last = name.rpartition(".")
    if column is None:
        return _is_table(name, table) or (last == "*" and _is_table(prefix, table))
    return _is_table(prefix, table) and _pattern(last).fullmatch(column) is not None


def _is_table(name: str, table: str) -> bool:
    in_public = "." not in table and name.startswith("public.")
    return _pattern(name.removeprefix("public.") if in_public else name).fullmatch(table) is not None


def _any_names(given: Sequence[str], table: str, column: str | None = None) -> bool:
    return any(_names(name, table, column) for name in given)


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, name.split("*"))), re.DOTALL)


def _without(row: Row | None, hidden: set[str]) -> Row | None:
    return row and {column: value for column, value in row.items() if column not in hidden}
