"""Follows rows through the WAL, so as to leave out the changes that do no harm when they are repeated."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from indoubt import Change, Transaction
from indoubt.toolkit.effects import now_at, state_of

_EMPTYING = ("truncate", "drop", "create")

_Step = tuple[Change, Transaction]


class History:
    """It knows no keys: an update carries on from the change that left a row as the update found it."""

    def __init__(self, wal: Sequence[Transaction]) -> None:
        self._wal = wal
        self._counted: dict[str, list[Change]] = {}

    def lasting(self, attempts: Sequence[Sequence[Transaction]]) -> dict[str, list[Change]]:
        """The changes that count, by commit id, given the commits of each attempt at one intent.

        An update that changes nothing or only stamps the time never counts. On a row that nobody else touched, neither
        does a detour back to where an earlier attempt had the row, nor an earlier attempt's row that is removed again.
        """
        attempt_of = {commit.id: number for number, commits in enumerate(attempts) for commit in commits}
        counted = {commit.id: self._counting(commit) for commits in attempts for commit in commits}
        if len(set(attempt_of.values())) < 2:
            return counted
        stories = {id(story): story for commit in attempt_of for story in self._stories[commit]}
        erased = {
            id(change)
            for story in stories.values()
            if len(story) > 1 and all(commit.id in attempt_of for _, commit in story)
            for change in _detours(story, attempt_of)
        }
        return {commit: [change for change in own if id(change) not in erased] for commit, own in counted.items()}

    def _counting(self, commit: Transaction) -> list[Change]:
        if commit.id not in self._counted:
            self._counted[commit.id] = list(filter(now_at(commit).counts, commit.changes))
        return self._counted[commit.id]

    @cached_property
    def _stories(self) -> dict[str, list[list[_Step]]]:
        """For each commit, the steps of every row that it changed, and of every table that it emptied."""
        stories: dict[str, list[list[_Step]]] = defaultdict(list)
        tables: dict[str, dict[Hashable, list[list[_Step]]]] = defaultdict(dict)
        emptyings: dict[tuple[str, str], list[_Step]] = defaultdict(list)
        for commit in self._wal:
            counting = set(map(id, self._counting(commit)))
            for change in commit.changes:
                if change.op in _EMPTYING:
                    story = emptyings[change.table, change.op]
                    for equal_rows in tables.pop(change.table, {}).values():
                        for row in equal_rows:
                            row.append((Change(table=change.table, op="delete"), commit))
                else:
                    rows = tables[change.table]
                    earlier = rows.get(_image(change.old)) if change.old else None
                    story = earlier.pop() if earlier else []
                    if change.new:
                        rows.setdefault(_image(change.new), []).append(story)
                if id(change) in counting:
                    story.append((change, commit))
                    stories[commit.id].append(story)
        return stories


def _image(row: dict[str, str | None]) -> Hashable:
    """A deleted row comes without its NULLs."""
    return tuple(value for value in row.values() if value is not None)


def _detours(story: list[_Step], attempt_of: dict[str, int]) -> Iterator[Change]:
    (first, began), (last, ended) = story[0], story[-1]
    if first.op == "insert" and last.op == "delete" and attempt_of[began.id] != attempt_of[ended.id]:
        yield from (change for change, _ in story)
        return
    # Loops are cut out of the row's path. Where a later attempt took the same step, it is the earliest that counts.
    takers: dict[Hashable, deque[Change]] = defaultdict(deque)
    path: list[tuple[Hashable, Hashable, int]] = []
    reached: dict[Hashable, int] = {}
    before: Hashable = None
    for change, commit in story:
        state = state_of(change.new or {}, now_at(commit))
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
    if len(path) < max(Counter(attempt_of[commit.id] for _, commit in story).values()):
        return  # it was set back and left there
    for start, end, _ in path:
        takers[start, end].popleft()
    yield from (change for changes in takers.values() for change in changes)
