"""Follows each row from its first change to its last, so that runs can be compared by how rows end."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from indoubt.recording import DDL, Change, Op, Row, Table
from indoubt.truth.effects import Window

Shape = frozenset[tuple[str, str | None]] | None
"""A row without the values that differ between honest runs. None where there is no row."""

OBJECT = object()
"""The identity of a table or other schema object, as against one of its rows."""

_ANY = "\0"  # no PostgreSQL text holds it
_NO_KEY = Table()


class Author(NamedTuple):
    intent: str | None
    attempt: int


@dataclass(slots=True)
class Story:
    """One row, message, outside call or schema object. `start` is None if the run made it, `end` if it is gone."""

    table: str
    identity: Hashable
    start: Row | None
    end: Row | None = None
    steps: list[tuple[Op, Author]] = field(default_factory=list)

    def ops(self, intent: str | None) -> list[Op]:
        return [op for op, author in self.steps if author.intent == intent]

    def intents(self) -> set[str | None]:
        return {author.intent for _, author in self.steps}


class Stories:
    def __init__(self, changes: Iterable[tuple[Change, Author]], tables: Mapping[str, Table], window: Window) -> None:
        self._tables = tables
        self._keys: dict[str, Callable[[Row], Hashable]] = {
            name: itemgetter(*table.key) for name, table in tables.items() if table.key
        }
        self._window = window
        self._all: list[Story] = []
        # A list for each identity, because a table with no key can hold equal rows.
        self._rows: dict[str, dict[Hashable, list[Story]]] = defaultdict(lambda: defaultdict(list))
        self._objects: dict[str, Story] = {}
        for change, author in changes:
            whole_table = change.op in DDL or change.op == "truncate"
            story = self._follow_object(change) if whole_table else self._follow_row(change)
            if window.counts(change):
                story.steps.append((change.op, author))

    def by_intent(self) -> dict[str | None, list[Story]]:
        grouped: dict[str | None, list[Story]] = defaultdict(list)
        for story in self._all:
            for intent in story.intents():
                grouped[intent].append(story)
        return grouped

    def shape(self, story: Story) -> Shape:
        """How a row that the run made ends."""
        if (row := story.end) is None:
            return None
        generated = self._tables.get(story.table, _NO_KEY).generated
        return frozenset(
            (column, _ANY if column in generated or self._window.is_arbitrary(value) else value)
            for column, value in row.items()
        )

    def reads_as(self, row: Row | None, others: "Stories", other: Row | None) -> bool:
        """Whether an existing row is the same in two runs, but for the values that differ between honest ones."""
        if row is None or other is None or row.keys() != other.keys():
            return row == other
        for column, value in row.items():
            theirs = other[column]
            if value != theirs and not (self._window.is_arbitrary(value) and others._window.is_arbitrary(theirs)):
                return False
        return True

    def _begin(self, table: str, identity: Hashable, start: Row | None) -> Story:
        self._all.append(Story(table, identity, start))
        return self._all[-1]

    def _follow_row(self, change: Change) -> Story:
        rows = self._rows[change.table]
        identity = self._identity(change.table, change.old or change.new or {})
        # An insert carries on the story of a row that was deleted under the same identity.
        wanted_gone = change.old is None
        earlier = rows[identity]
        if earlier and (earlier[-1].end is None) == wanted_gone:
            story = earlier.pop()
        elif earlier and (earlier[0].end is None) == wanted_gone:
            story = earlier.pop(0)
        else:
            story = self._begin(change.table, identity, change.old)
        story.end = change.new
        if change.new is None:
            earlier.insert(0, story)
        else:
            rows[identity if wanted_gone else self._identity(change.table, change.new)].append(story)
        return story

    def _follow_object(self, change: Change) -> Story:
        """An object's "row" says what has been done to it since it was made."""
        story = self._objects.get(change.table)
        if story is None:
            story = self._begin(change.table, OBJECT, None if change.op == "create" else {})
            self._objects[change.table] = story
        state = story.end or {}
        match change.op:
            case "create":
                story.end = {"create": "yes"}
            case "alter":
                story.end = state | {"alter": str(int(state.get("alter") or 0) + 1)}
            case _:
                story.end = None if change.op == "drop" else state | {"truncate": "yes"}
                for stories in self._rows.pop(change.table, {}).values():
                    for emptied in stories:
                        emptied.end = None
        return story

    def _identity(self, table: str, row: Row) -> Hashable:
        try:
            return self._keys[table](row)
        except KeyError:  # the table has no key, or part of it is ignored
            return frozenset(row.items())
