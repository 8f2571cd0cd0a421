"""Follows each row from its first change to its last, so that runs can be compared by how rows end."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from indoubt.recording import DDL, Change, Recording, Reference, Row, Table
from indoubt.truth.scope import Scope

OBJECT = "object"
"""The identity of a table or other schema object, as against one of its rows."""

_NO_KEY = Table()


class Author(NamedTuple):
    intent: str | None
    writer: int
    """The attempt. A sweep cannot see attempts, so there each transaction stands for one."""
    commit: int
    """The index of the transaction."""


Edit = tuple[Change, Author]


@dataclass(slots=True, eq=False)
class RowHistory:
    """One row, message, outside call or schema object. `start` is None if the run made it, and `end` if it is gone."""

    table: str
    identity: Hashable
    """The same in every run for what was there before. None for a row that the run made."""
    whole: Row
    """As first seen, with the columns that do not count. It holds the key."""
    start: Row | None
    end: Row | None
    edits: list[Edit] = field(default_factory=list)
    """Without the updates that changed nothing."""
    intents: tuple[str | None, ...] = ()
    """Those that wrote to it, even to no effect."""

    def untouched(self) -> "RowHistory":
        """The same row in a run that left it alone."""
        return RowHistory(self.table, self.identity, self.whole, self.start, self.start)

    def trace(self, column: str) -> tuple[str | None, ...]:
        """The column's value at the start, and after each edit that left a row."""
        first = self.start.get(column) if self.start else None
        return first, *[change.new.get(column) for change, _ in self.edits if change.new]


class Histories:
    """Those of one run."""

    def __init__(self, run: Recording | Reference, tables: Mapping[str, Table], scope: Scope) -> None:
        self.started, self.ended = run.started, run.started + run.seconds
        self.all: list[RowHistory] = []
        self.order: list[str | None] = []
        """The intent of each commit that counts."""
        self._tables = tables
        # A list for each key, because a table with no key can hold equal rows.
        self._present: dict[tuple[str, Hashable], list[RowHistory]] = defaultdict(list)
        self._gone: dict[tuple[str, Hashable], list[RowHistory]] = defaultdict(list)
        self._moved: dict[RowHistory, Row] = {}
        """The rows whose keys have changed, each as it now is."""
        self._met = Counter[tuple[str, Hashable]]()
        self._objects: dict[str, RowHistory] = {}
        for index, commit in enumerate(run.transactions):
            author = Author(commit.intent, index if commit.attempt is None else commit.attempt, index)
            counted = [self._follow(change, scope, author) for change in commit.changes if commit.survived]
            self.order += [commit.intent] * any(counted)
        self.all = [history for history in self.all if history.intents]

    @cached_property
    def by_intent(self) -> dict[str | None, dict[str, list[RowHistory]]]:
        """And then by table."""
        grouped: dict[str | None, dict[str, list[RowHistory]]] = defaultdict(lambda: defaultdict(list))
        for history in self.all:
            for intent in history.intents:
                grouped[intent][history.table].append(history)
        return grouped

    @cached_property
    def serials(self) -> set[str | None]:
        """The values that sequences gave to the rows that it inserted."""
        return {
            change.new.get(column)
            for history in self.all
            for column in self._tables.get(history.table, _NO_KEY).generated
            for change, _ in history.edits
            if change.new and not change.old
        }

    def _follow(self, change: Change, scope: Scope, author: Author) -> bool:
        """Whether the change counts."""
        seen = scope.visible(change)
        if change.op in DDL or change.op == "truncate":
            history = self._follow_object(change)
        elif seen or change.op == "update":  # one that does not count may still move the row to another key
            history = self._follow_row(change)
            if seen:
                history.start, history.end = history.start if history.intents else seen.old, seen.new
        if seen is None:
            return False
        if author.intent not in history.intents:
            history.intents += (author.intent,)
        if counts := seen.op != "update" or seen.old != seen.new:
            history.edits.append((seen, author))
        return counts

    def _follow_row(self, change: Change) -> RowHistory:
        table, row = self._tables.get(change.table, _NO_KEY), change.old or change.new or {}
        place = _place(change.table, table, row)
        earlier = (self._gone if change.old is None else self._present).get(place)
        if earlier and change.old is not None and earlier[-1] in self._moved:
            # Under a deferred constraint a row can take the key of another, which then moves on.
            earlier.sort(key=lambda each: self._is(each, row))
            earlier = earlier if self._is(earlier[-1], row) else None
        # A sequence may hand out a deleted row's number in one run and not in the next.
        is_another = change.old is None and not set(table.generated).isdisjoint(table.key)
        if earlier and not (is_another and earlier[-1].whole != row):
            history = earlier.pop()
        else:
            self._met[place] += change.old is not None
            identity = None if change.old is None else (place[1], self._met[place])
            self.all.append(history := RowHistory(change.table, identity, row, None, None))
        if change.new is None:
            self._gone[place].append(history)
        else:
            self._present[to := _place(change.table, table, change.new)].append(history)
            if table.key and (to != place or history in self._moved):
                self._moved[history] = change.new
        return history

    def _is(self, history: RowHistory, row: Row) -> bool:
        return all(row.get(column, value) == value for column, value in self._moved.get(history, {}).items())

    def _follow_object(self, change: Change) -> RowHistory:
        """An object's "row" says what has been done to it. The rows that it lost have deletes of their own."""
        history = self._objects.get(change.table)
        if history is None:
            start: Row | None = None if change.op == "create" else {}
            self.all.append(history := RowHistory(change.table, OBJECT, {}, start, start))
            self._objects[change.table] = history
        state = history.end or {}
        match change.op:
            case "create":
                history.end = {"created": "yes"}
            case "alter":
                history.end = state | {"altered": str(int(state.get("altered") or 0) + 1)}
            case "drop":
                history.end = None
        return history


def _place(name: str, table: Table, row: Row) -> tuple[str, Hashable]:
    return name, tuple([row.get(column) for column in table.key]) if table.key else frozenset(row.items())
