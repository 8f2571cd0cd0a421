"""Follows rows through the WAL, so as to leave out the changes that do no harm when they are repeated."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from indoubt import Change, Transaction
from indoubt.toolkit.episodes import Episode
from indoubt.toolkit.made_up import masked

_EMPTYING = ("truncate", "drop", "create")

_Step = tuple[Change, Transaction]


class History:
    """It knows no keys: an update carries on from the change that left a row as the update found it.

    A uuid that was looked up reads like one that was drawn at random. Given the `wire`, once it has been attributed,
    it tells the two apart by the statement.
    """

    def __init__(self, wal: Sequence[Transaction], wire: Iterable[Episode] = ()) -> None:
        self._wal = wal
        self._derived = {
            commit.id: {column for statement, _ in episode.writes for column in statement.derived}
            for episode in wire
            for commit in episode.commits
        }
        self._counted: dict[str, list[Change]] = {}

    def lasting(self, attempts: Sequence[Sequence[Transaction]]) -> dict[str, list[Change]]:
        """The changes that count, by commit id, given the commits of each attempt at one intent.

        An update that changes nothing never counts. On a row that nobody else touched, neither does a change that
        leaves it as an earlier attempt had it, but for a later stamp or a new token, nor an earlier attempt's row that
        is removed again.
        """
        attempt_of = {commit.id: number for number, commits in enumerate(attempts) for commit in commits}
        counted = {commit.id: self._counting(commit) for commits in attempts for commit in commits}
        if len(set(attempt_of.values())) < 2:
            return counted
        histories = {id(steps): steps for commit in attempt_of for steps in self._row_histories[commit]}
        erased = {
            id(change)
            for steps in histories.values()
            if len(steps) > 1 and all(commit.id in attempt_of for _, commit in steps)
            for change in _detours(steps, attempt_of, self._states(steps))
        }
        return {commit: [change for change in own if id(change) not in erased] for commit, own in counted.items()}

    def _counting(self, commit: Transaction) -> list[Change]:
        if commit.id not in self._counted:
            self._counted[commit.id] = [c for c in commit.changes if c.op != "update" or c.old != c.new]
        return self._counted[commit.id]

    def _states(self, steps: list[_Step]) -> Iterator[Hashable]:
        """The row after each step, with what was made up masked. A value keeps the mask that it was first given."""
        masks: dict[str | None, str | None] = {value: value for value in (steps[0][0].old or {}).values()}
        for change, commit in steps:
            derived = self._derived.get(commit.id, ()) if change.old else ()
            for column, value in (change.new or {}).items():
                if value not in masks:
                    masks[value] = value if column in derived else masked(value, commit.at)
            yield tuple(masks[value] for value in (change.new or {}).values())

    @cached_property
    def _row_histories(self) -> dict[str, list[list[_Step]]]:
        """For each commit, the steps of every row that it changed, and of every table that it emptied."""
        histories: dict[str, list[list[_Step]]] = defaultdict(list)
        tables: dict[str, dict[Hashable, list[list[_Step]]]] = defaultdict(dict)
        emptyings: dict[tuple[str, str], list[_Step]] = defaultdict(list)
        for commit in self._wal:
            counting = set(map(id, self._counting(commit)))
            for change in commit.changes:
                if change.op in _EMPTYING:
                    steps = emptyings[change.table, change.op]
                    for equal_rows in tables.pop(change.table, {}).values():
                        for row in equal_rows:
                            row.append((Change(table=change.table, op="delete"), commit))
                else:
                    rows = tables[change.table]
                    earlier = rows.get(_image(change.old)) if change.old else None
                    steps = earlier.pop() if earlier else []
                    if change.new:
                        rows.setdefault(_image(change.new), []).append(steps)
                if id(change) in counting:
                    steps.append((change, commit))
                    histories[commit.id].append(steps)
        return histories


def _image(row: dict[str, str | None]) -> Hashable:
    """A deleted row comes without its NULLs."""
    return tuple(value for value in row.values() if value is not None)


def _detours(steps: list[_Step], attempt_of: dict[str, int], states: Iterable[Hashable]) -> Iterator[Change]:
    (first, began), (last, ended) = steps[0], steps[-1]
    if first.op == "insert" and last.op == "delete" and attempt_of[began.id] != attempt_of[ended.id]:
        yield from (change for change, _ in steps)
        return
    # Loops are cut out of the row's path. Where a later attempt took the same step, it is the earliest that counts.
    takers: dict[Hashable, deque[Change]] = defaultdict(deque)
    path: list[tuple[Hashable, Hashable, int]] = []
    reached: dict[Hashable, int] = {}
    before: Hashable = None
    for (change, commit), state in zip(steps, states, strict=True):
        takers[before, state].append(change)
        at = reached.setdefault(state, len(path))
        if at == len(path) or path[at][2] == attempt_of[commit.id]:
            path.append((before, state, attempt_of[commit.id]))
        else:
            for _, left, _ in path[at + 1 :]:
                if reached.get(left, at) > at:
                    del reached[left]
            del path[at + 1 :]
        before = state
    if len(path) < max(Counter(attempt_of[commit.id] for _, commit in steps).values()):
        return  # it was set back and left there
    for start, end, _ in path:
        takers[start, end].popleft()
    yield from (change for changes in takers.values() for change in changes)
