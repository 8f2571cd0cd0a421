"""Picks out the episodes that say something of an intent, and says what each has in common with a retry of it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from indoubt import Report, Request
from indoubt.reconciler import costs
from indoubt.recording import Reported
from indoubt.toolkit import Episode, History, Statement, Tally, statements, tally
from indoubt.toolkit.episodes import finds_a_row
from indoubt.toolkit.sql import bare, is_random, random_part

Role = Literal["write", "trouble", "answer"]
"""A write to a table that matters, another request that went wrong, or one that may have found the work done."""
Clues = dict[Hashable, float]
"""What two steps may share, each with the cost of linking them by it."""


@dataclass(eq=False)
class Step:
    number: int
    episode: Episode
    role: Role
    ending: Reported
    made: Tally
    tables: frozenset[str]
    """The claimed tables that it names."""
    offers: Clues
    """What a retry of it may share with it."""
    seeks: Clues
    """What it shares with a step that it retries. Of its writes, only the first is here."""
    key: str | None
    """Its idempotency key, or the id of its transaction."""

    def link_to(self, earlier: "Step") -> float:
        """The cost of taking it for a retry of that one."""
        shared = (max(cost, earlier.offers[clue]) for clue, cost in self.seeks.items() if clue in earlier.offers)
        return min(shared, default=costs.UNRELATED)

    def repeats(self, earlier: "Step") -> bool:
        """Whether it makes the same write. Different writes of one intent share its key, so that does not count."""
        clues = (clue for clue, cost in self.seeks.items() if cost <= costs.RENAMED and not isinstance(clue, str))
        return any(clue in earlier.offers for clue in clues)


def steps_of(episodes: Sequence[Episode], reports: Sequence[Report], history: History) -> list[Step]:
    """The chatter of drivers, and a caller's own bookkeeping, make no step while they go well."""
    claimed = {bare(table) for report in reports for table in report.changes}
    writes = {episode: _writes(episode, claimed) for episode in episodes}
    data = {value for e, own in writes.items() for write in own if write.targets or e.commits for value in write.values}
    stored = {random_part(value) for episode in episodes for value in episode.values - data}
    told = {value for episode in episodes for value in _told(episode)}
    steps: list[Step] = []
    latest: dict[int, Step] = {}
    key_ahead: dict[int, str] = {}
    for episode, own in writes.items():
        connection, ending = episode.opener.connection, _ending(episode)
        key = _key(episode, stored, told)
        if role := _role(episode, own, ending, key):
            before = steps[-1] if steps and steps[-1] is latest.get(connection) else None
            if before and before.role == "answer" and not before.key and not _is_a_lone_commit(before.episode):
                steps.pop()  # a plain read that leads straight to more work was no answer
            key = key_ahead.pop(connection, key) if role != "answer" and not key else key
            made = tally(change for changes in history.lasting([episode.commits]).values() for change in changes)
            tables = frozenset(table for write in own for table, _ in write.targets if table in claimed)
            clues = _clues(episode, own, role, key)
            latest[connection] = Step(len(steps), episode, role, ending, made, tables, *clues, key)
            steps.append(latest[connection])
        elif key and episode.keys and not (connection in latest and latest[connection].key == key):
            key_ahead[connection] = key  # one that is stored or looked for on its own goes with the next write
    return steps


def _writes(episode: Episode, claimed: Collection[str]) -> list[Statement]:
    def matters(write: Statement) -> bool:
        return write.opaque or any(table in claimed for table, _ in write.targets)

    said = [write for write, _ in episode.writes if write.gist]
    return list(filter(matters, said)) or (said if episode.commits else [])


def _key(episode: Episode, stored: Collection[str | None], told: Collection[str]) -> str | None:
    """The first uuid or hash that is stored only as bookkeeping, or else an id that the server gave out."""
    keys = [key for key in map(random_part, episode.keys) if key in stored]
    asked = [value for value in episode.mentions if value in told and not episode.writes]
    return next(iter([*keys, *_told(episode), *asked]), None)


def _role(episode: Episode, writes: list[Statement], ending: Reported, key: str | None) -> Role | None:
    asks_after_a_key = key and writes and not episode.commits and all(write.opaque for write in writes)
    if asks_after_a_key and len(episode.requests) == 1 and ending == "done":
        return "answer"
    if writes or episode.commits:
        return "write"
    if ending != "done":
        return "trouble"
    may_have_found_it = episode.turned_back or any(map(finds_a_row, episode.requests))
    return "answer" if may_have_found_it or _is_a_lone_commit(episode) else None


def _ending(episode: Episode) -> Reported:
    """A transaction that rolls back to a savepoint and then commits nothing has failed too."""
    met_an_error = any(request.reply and request.reply.error for request in episode.requests)
    return "failed" if episode.ending == "done" and met_an_error and not episode.commits else episode.ending


def _is_a_lone_commit(episode: Episode) -> bool:
    return _verbs(episode.requests[0]) == ["commit"]


def _verbs(request: Request) -> list[str]:
    return [said.verb for said in statements(request)]


def _told(episode: Episode) -> Iterator[str]:
    """The numbers that it got from queries of no table within its transaction, such as that transaction's id."""
    for request in episode.requests:
        reply = request.reply
        if reply and reply.in_transaction and all(map(_is_a_bare_call, statements(request))):
            yield from (value for row in reply.values[:1] for value in row if value and value.isdecimal())


def _is_a_bare_call(said: Statement) -> bool:
    return said.verb == "select" and "from" not in said.words and not said.values


def _clues(episode: Episode, writes: list[Statement], role: Role, key: str | None) -> tuple[Clues, Clues]:
    """What it offers, and what it seeks."""
    by_key: Clues = {key: 0.0} if key else {}
    by_value: Clues = dict.fromkeys(episode.mentions, costs.SAME_VALUE)
    offers = by_value | _of_writes(episode, writes) | by_key
    if episode.ending == "unknown" and _verbs(episode.requests[-1]) == ["commit"]:
        offers["commit"] = costs.REWORDED
    if _is_a_lone_commit(episode):
        return offers, {"commit": costs.REWORDED}
    return offers, (_of_writes(episode, writes[:1]) if role == "write" else by_value) | by_key


def _of_writes(episode: Episode, writes: Iterable[Statement]) -> Clues:
    clues: Clues = {}
    for write in writes:
        clues[write.targets] = costs.SAME_TABLE
        clues["like", write.likeness] = costs.RENAMED
        if any(op == "insert" for _, op in write.targets):  # the client may make up a uuid for each attempt
            rest = [part for part in write.gist if not (isinstance(part, str) and is_random(part))]
            clues["without uuids", *rest] = costs.REWORDED
        clues[write.gist] = 0.0
    if episode.commits:
        clues[episode.effect] = costs.REWORDED
    return clues
