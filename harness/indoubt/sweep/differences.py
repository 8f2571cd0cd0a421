"""How a run's rows end otherwise than the clean run's, in words, and what was left out of the comparison."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from indoubt.recording import Change, Recording, Row, Table
from indoubt.report.timeline import MAX_VALUE, describe_change
from indoubt.sweep.observed import changes_of, window_of
from indoubt.sweep.trial import INTENT
from indoubt.text import count, plain
from indoubt.truth.effects import Window, without_ignored
from indoubt.truth.stories import OBJECT, Author, Stories, Story

MOST_LINES = 12
_EXAMPLES = 2


class _Side:
    """One run's rows: those that were there before it by identity, and those that it added by table."""

    def __init__(self, recording: Recording) -> None:
        author = Author(INTENT, 1)
        authored = ((change, author) for change in without_ignored(changes_of(recording), recording.ignore))
        self.window = window_of(recording)
        self.stories = Stories(authored, recording.tables, self.window)
        self.touched: dict[tuple[str, Hashable], Story] = {}
        self.added: dict[str, list[Story]] = defaultdict(list)
        for story in self.stories.by_intent()[INTENT]:
            if story.start is not None or story.identity is OBJECT:
                self.touched[story.table, story.identity] = story
            elif story.end is not None:
                self.added[story.table].append(story)

    def unmatched(self, table: str, other: "_Side") -> Iterator[Story]:
        theirs = Counter(other.stories.shape(story) for story in other.added[table])
        for story in self.added[table]:
            theirs[shape := self.stories.shape(story)] -= 1
            if theirs[shape] < 0:
                yield story


class Comparison:
    """Sets runs beside the clean one, whose rows it follows only once."""

    def __init__(self, clean: Recording) -> None:
        self._clean = clean
        # Many faults lead to the very same changes, and following a large effect is slow.
        self._known: list[tuple[list[Change], list[str]]] = [(changes_of(clean), [])]

    @cached_property
    def _side(self) -> _Side:
        return _Side(self._clean)

    def differences(self, recording: Recording) -> list[str]:
        """Such as `accounts[id=1].balance: clean 100, now 200`."""
        changes = changes_of(recording)
        for known, lines in self._known:
            if known == changes:
                return lines
        found = _differences(self._side, _Side(recording), self._clean.tables | recording.tables)
        lines = list(islice(found, MOST_LINES))
        if more := sum(1 for _ in found):
            lines.append(f"and {more} more")
        self._known.append((changes, lines))
        return lines

    def stray_values(self, fine: Sequence[Recording]) -> list[str]:
        """Values that the judge lets pass, since it counts changes. One that differs in every run is merely random."""
        found: dict[str, list[str]] = defaultdict(list)
        for recording in fine:
            for line in self.differences(recording):
                cell, is_value, _ = line.partition(": clean ")
                if is_value:
                    found[cell].append(f"{line} ({recording.id})")
        return [lines[0] for lines in found.values() if len(lines) < len(fine)]


def _differences(clean: _Side, now: _Side, tables: Mapping[str, Table]) -> Iterator[str]:
    for which, story in (clean.touched | now.touched).items():
        ends = [side.touched[which].end if which in side.touched else story.start for side in (clean, now)]
        if ends[0] != ends[1]:
            yield from _row_lines(story, tables.get(story.table), ends, clean.window, now.window)
    for table in sorted(clean.added.keys() | now.added.keys()):
        yield from _added_lines(table, tables.get(table), clean, now)


def not_compared(clean: Recording) -> list[str]:
    window = window_of(clean)
    found = {f"{name} (ignored)": None for name in clean.ignore}
    for change in without_ignored(changes_of(clean), clean.ignore):
        generated = clean.tables.get(change.table, Table()).generated
        for column, value in (change.new or {}).items():
            if change.old and change.old.get(column) == value:
                continue
            if column in generated:
                found[f"{change.table}.{column} (serial)"] = None
            elif window.is_arbitrary(value):
                found[f"{change.table}.{column} ({'time' if window.is_now(value) else 'uuid'})"] = None
    return [*found, "sequences", "anything outside the database"]


def _row_lines(story: Story, table: Table | None, ends: list[Row | None], then: Window, now: Window) -> Iterator[str]:
    before, after = ends
    if story.identity is OBJECT:
        yield f"{story.table}: clean {_done_to(before)}, now {_done_to(after)}"
        return
    start = story.start or story.end or {}
    key = (table.key if table else []) or list(start)[:2]
    row = f"{story.table}[{','.join(f'{column}={_shown(start.get(column))}' for column in key)}]"
    if before is None or after is None:
        yield f"{row}: clean {'deleted' if before is None else 'kept'}, now {'kept' if after else 'deleted'}"
        return
    for column, value in after.items():
        was = before.get(column)
        if was != value and not (then.is_arbitrary(was) and now.is_arbitrary(value)):
            yield f"{row}.{column}: clean {_shown(was)}, now {_shown(value)}"


def _added_lines(name: str, table: Table | None, clean: _Side, now: _Side) -> Iterator[str]:
    surplus = len(now.added[name]) - len(clean.added[name])
    if not surplus:
        yield from _changed_again(name, table, clean, now)
        return
    more, fewer, word = (now, clean, "extra") if surplus > 0 else (clean, now, "missing")
    noun = "notification" if more.added[name][0].steps[0][0] == "notify" else "new row"
    yield f"{name}: clean {count(len(clean.added[name]), noun)}, now {len(now.added[name])}"
    for story in list(more.unmatched(name, fewer))[-min(abs(surplus), _EXAMPLES) :]:
        key = table.key if table else []
        row = {c: value for c, value in (story.end or {}).items() if c in key or not more.window.is_arbitrary(value)}
        yield f"  {word}: {describe_change(Change(table=name, op='insert', new=row), table).removeprefix('insert ')}"


def _changed_again(name: str, table: Table | None, clean: _Side, now: _Side) -> Iterator[str]:
    for meant, story in zip(clean.unmatched(name, now), now.unmatched(name, clean), strict=False):
        # A new row may hold a random value or another's serial id, so only one that was changed again is shown.
        if len(story.steps) != len(meant.steps):
            serial = {c: value for c, value in (story.end or {}).items() if table and c in table.generated}
            yield from _row_lines(story, table, [(meant.end or {}) | serial, story.end], clean.window, now.window)


def _done_to(state: Row | None) -> str:
    return "absent" if state is None else " and ".join(state) or "untouched"


def _shown(value: str | None) -> str:
    return "NULL" if value is None else plain(value, MAX_VALUE)
