"""Pairs each commit in the WAL with the episode on the wire that made it, by time and by content."""

from collections import deque
from collections.abc import Sequence

from indoubt import Transaction
from indoubt.toolkit.effects import difference
from indoubt.toolkit.episodes import Episode, took_effect
from indoubt.toolkit.sql import bare, plain

_REMEMBERED = 64
"""How many episodes without a commit stay candidates, of the answered and again of the unanswered."""
_OUT_OF_TIME = 50.0
_SAMPLED = 50
"""How many of a commit's changes are compared with the statements' values."""


def attribute(wire: Sequence[Episode], wal: Sequence[Transaction]) -> None:
    """Fills in `Episode.commits`. A commit that no request can have made is left out."""
    due = deque(sorted(((e.decided_by.at, e) for e in wire if e.decided_by), key=lambda pair: pair[0]))
    answered: deque[Episode] = deque(maxlen=_REMEMBERED)
    unanswered: deque[Episode] = deque(maxlen=_REMEMBERED)
    reads: deque[Episode] = deque(maxlen=1)  # a view or a rule can hide a write behind any statement
    deadlines = _deadlines(wire)
    for commit in wal:
        while due and due[0][0] <= commit.at:
            episode = due.popleft()[1]
            (reads if not episode.writes else answered if episode.fate == "committed" else unanswered).append(episode)
        # Of equals, the last wins: an acknowledged commit before a doubtful one, and the latest before the others.
        candidates = [*unanswered, *answered] or [*reads]
        if not candidates:
            continue
        maker = candidates[0] if len(candidates) == 1 else _best(candidates, commit, deadlines)
        maker.commits.append(commit)
        if maker.writes and not maker.piecemeal:
            (answered if maker.fate == "committed" else unanswered).remove(maker)


def _deadlines(wire: Sequence[Episode]) -> dict[Episode, float]:
    """An episode that was answered has committed before the next request on its connection is sent."""
    deadlines = {}
    latest: dict[int, Episode] = {}
    for episode in wire:
        first = episode.requests[0]
        if (before := latest.get(first.connection)) and before.decided_by is before.requests[-1]:
            deadlines[before] = first.at
        latest[first.connection] = episode
    return deadlines


def _best(candidates: list[Episode], commit: Transaction, deadlines: dict[Episode, float]) -> Episode:
    tables = {bare(table) for table in {change.table for change in commit.changes}}
    values = set()
    for change in commit.changes[:_SAMPLED]:
        old, new = change.old or {}, change.new or {}
        values |= {plain(value) for value in (*old.values(), *new.values()) if value is not None}
        values |= {(difference(old.get(column), value) or "").removeprefix("-") for column, value in new.items()}

    def fit(episode: Episode) -> float:
        # The two clocks can differ a little, so an episode that is out of time is not ruled out.
        return _fit(episode, tables, values) - _OUT_OF_TIME * (commit.at > deadlines.get(episode, commit.at))

    return max(reversed(candidates), key=fit)


def _fit(episode: Episode, tables: set[str], values: set[str]) -> float:
    """A point for naming a table of the commit and for each value in it, less a little for each value that is not."""
    named: set[str] = set()
    said: set[str] = set()
    possible = False
    for statement, request in episode.writes:
        hit = {table for table, _ in statement.targets} & tables
        if (hit and took_effect(request)) or statement.opaque:
            possible = True
            named |= hit
            said.update(statement.values[:_SAMPLED])
    if not possible:
        return -100.0 if not episode.changed else -99.0
    # A procedure that already has a commit yields to an equal one that has none.
    return len(named) + len(said & values) - min(len(said - values), 8) / 4 - bool(episode.commits) / 8
