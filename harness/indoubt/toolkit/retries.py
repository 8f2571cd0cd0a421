"""Groups episodes into attempts, and attempts into chains in which each retries the one before."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from indoubt import Change, Request, Transaction
from indoubt.recording import Reported
from indoubt.toolkit.effects import footprints, tally
from indoubt.toolkit.episodes import Episode
from indoubt.toolkit.history import History
from indoubt.toolkit.sql import is_random, statements

_RECENT = 16
"""How many unfinished attempts a later one is compared with, for each thing that it shares with them."""
_ROUTINE = 3
"""More writes than this that differ only in their references are business as usual, and no retries."""


@dataclass(eq=False)
class Attempt:
    """Episodes that one client sent in a row, up to the first that went wrong. In a pool it may span intents."""

    episodes: list[Episode] = field(default_factory=list)
    resent: list[Episode] = field(default_factory=list)
    """Those of them that go over the ground of an earlier attempt. Filled in by `chains`."""
    renamed: bool = False
    """It resends under a new reference. Filled in by `chains`."""

    @property
    def ending(self) -> Reported:
        return self.episodes[-1].ending

    @property
    def commits(self) -> list[Transaction]:
        return [commit for episode in self.episodes for commit in episode.commits]

    @property
    def requests(self) -> list[Request]:
        return [request for episode in self.episodes for request in episode.requests]

    @property
    def found_a_row(self) -> bool:
        """A query of a table returned a row, or a function such as pg_xact_status answered `committed`."""
        return any(map(_finds, self.requests))

    @cached_property
    def gists(self) -> list[Hashable]:
        return [gist for episode in self.episodes for gist in episode.gist]

    @property
    def effects(self) -> list[Hashable]:
        return [episode.effect for episode in self.episodes if episode.commits]

    @cached_property
    def likeness(self) -> Hashable:
        return tuple(like for episode in self.episodes for like in episode.likeness)

    @cached_property
    def values(self) -> list[str]:
        return [value for request in self.requests for said in statements(request) for value in said.values if value]

    @cached_property
    def keys(self) -> list[str]:
        return list(filter(is_random, self.values))

    @property
    def claims(self) -> list[Hashable]:
        """Its inserts of nothing but a key."""
        return [said for episode in self.episodes for said, _ in episode.writes if not said.gist]


Chain = list[Attempt]


def attempts(episodes: Iterable[Episode]) -> list[Attempt]:
    """A new one starts on a new connection, after silence or an error, and where a write comes round again.

    An outside call has a connection of its own, so it goes with whatever is sent just before and after it.
    """
    found: list[Attempt] = []
    on_connection: dict[int, Attempt] = {}
    seen: dict[Attempt, set[Hashable]] = defaultdict(set)
    latest: Attempt | None = None
    for episode in episodes:
        request = episode.opener
        beside_call = latest is not None and "call" in (request.kind, latest.episodes[-1].opener.kind)
        attempt = latest if beside_call else on_connection.get(request.connection)
        if attempt is None or attempt.ending != "done" or (episode.gist and episode.gist in seen[attempt]):
            found.append(attempt := Attempt())
        attempt.episodes.append(episode)
        seen[attempt].add(episode.gist)
        latest = on_connection[request.connection] = attempt
    return found


def chains(attempts: Sequence[Attempt]) -> list[Chain]:
    """An attempt joins a chain that ended in silence or an error if it makes the same write, or only asks after it."""
    if all(attempt.ending == "done" for attempt in attempts):
        return [[attempt] for attempt in attempts]
    linker = _Linker(attempts)
    return [chain for attempt in attempts if (chain := linker.add(attempt))]


def repeats(chain: Chain, history: History) -> Iterator[tuple[Episode, Episode]]:
    """For each retry whose write lastingly committed twice, the first episode and its repeat. Needs `attribute`."""
    if sum(bool(attempt.commits) for attempt in chain) < 2:
        return
    counted = history.lasting([attempt.commits for attempt in chain])
    earlier: dict[Hashable, Episode] = {}
    for attempt in chain:
        pairs = ((earlier.get(mark), e) for e in attempt.resent for mark in _marks(e, counted, attempt.renamed))
        if repeat := next(((first, again) for first, again in pairs if first), None):
            yield repeat
        for episode in attempt.episodes if attempt is not chain[-1] else ():
            earlier.update(dict.fromkeys(_marks(episode, counted, True), episode))


def _marks(episode: Episode, counted: dict[str, list[Change]], renamed: bool) -> Iterator[Hashable]:
    for commit in episode.commits:
        # A procedure may carry on where it was cut, so only the same change to the same row shows that it did not.
        for kind in () if episode.piecemeal else tally(counted[commit.id]):
            yield "same write", episode.gist, kind
            if renamed and _names_its_row(episode, commit):
                yield "like write", episode.likeness, kind
        yield from footprints(commit, counted[commit.id], episode.values)


def _names_its_row(episode: Episode, commit: Transaction) -> bool:
    """A new row leads with a value that the client gave. Beside a serial, a reference more likely points elsewhere."""
    rows = (change.new for change in commit.changes if change.op == "insert" and change.new)
    leading = (next(iter(row.values())) or "" for row in rows)
    return any(value in episode.values and not value.isdecimal() for value in leading)


def _finds(request: Request) -> bool:
    if request.reply is None or not request.reply.values:
        return False
    reads_table = any("from" in said.words and not said.targets for said in statements(request))
    return request.reply.values == [["committed"]] or (reads_table and request.reply.values[0] not in (["0"], ["f"]))


@dataclass(eq=False)
class _Open:
    """A chain that may yet be retried."""

    chain: Chain = field(default_factory=list)
    ground: set[Hashable] = field(default_factory=set)
    """The writes that its retries are known to be about."""
    over: bool = False


class _Linker:
    def __init__(self, attempts: Sequence[Attempt]) -> None:
        self._waiting: dict[Hashable, list[tuple[_Open, Attempt]]] = defaultdict(list)
        self._unfinished = 0
        self._to_come = set(attempts)
        self._last_use = {key: attempt for attempt in attempts for key in attempt.keys}
        self._last_sending = {tuple(attempt.gists): attempt for attempt in attempts}
        self._variants: dict[Hashable, set[Hashable]] = defaultdict(set)
        for attempt in attempts:
            self._variants[attempt.likeness].add(tuple(attempt.gists))

    def add(self, attempt: Attempt) -> Chain | None:
        """The chain that it starts, if it joins none."""
        self._to_come.remove(attempt)
        attempt.resent, attempt.renamed = [], False
        joined = self._retried(attempt) or self._asked_after(attempt) if self._unfinished else None
        own = joined or _Open()
        own.chain.append(attempt)
        if attempt.ending != "done":
            self._unfinished += joined is None
            replies = (request.reply for request in attempt.requests if request.reply)
            told = (value for reply in replies for row in reply.values for value in row if value)
            for clue in {*attempt.gists, *attempt.claims, attempt.likeness, *attempt.effects, *attempt.values, *told}:
                self._waiting[clue].append((own, attempt))
        elif joined and (attempt.resent or attempt.found_a_row or _names_tables(attempt)):
            own.over = True
            self._unfinished -= 1
        return None if joined else own.chain

    def _sharing(self, attempt: Attempt, clues: Iterable[Hashable]) -> Iterator[tuple[_Open, Attempt]]:
        for clue in clues:
            for own, earlier in reversed(self._waiting.get(clue, [])[-_RECENT:]):
                # A key that comes up again later marks the real retry, so an attempt without it is somebody else's.
                key = next(iter(Attempt(earlier.episodes[-1:]).keys), None)
                awaited = key is not None and key not in attempt.keys and self._last_use[key] in self._to_come
                if not (own.over or awaited):
                    yield own, earlier

    def _retried(self, attempt: Attempt) -> _Open | None:
        gists = attempt.gists
        stopped_early = attempt.ending != "done" or not any(episode.changed for episode in attempt.episodes)
        for own, earlier in self._sharing(attempt, gists[:1]):
            if overlap := _overlap(earlier.gists, gists, stopped_early):
                # A retry may be cut sooner than the attempt before it, so the ground only grows.
                own.ground.update(overlap)
                attempt.resent = [episode for episode in attempt.episodes if own.ground.intersection(episode.gist)]
                return own
        for own, earlier in self._sharing(attempt, attempt.claims[:1]):
            before = set(earlier.gists)
            attempt.resent = [episode for episode in attempt.episodes if set(episode.gist) <= before]
            return own
        effects = attempt.effects
        for own, earlier in self._sharing(attempt, effects[:1]):
            # If the last thing that it sent did not commit, a retry has that still to do.
            whole = earlier.episodes[-1].commits or not earlier.episodes[-1].gist or len(effects) > 1
            if whole and (overlap := _overlap(earlier.effects, effects, stopped_early)):
                attempt.resent = [episode for episode in attempt.episodes if episode.effect in overlap]
                return own
        if gists and len(self._variants[attempt.likeness]) <= _ROUTINE:
            for own, earlier in self._sharing(attempt, [attempt.likeness]):
                if self._last_sending[tuple(earlier.gists)] not in self._to_come:
                    attempt.resent, attempt.renamed = attempt.episodes, True
                    return own
        return None

    def _asked_after(self, attempt: Attempt) -> _Open | None:
        if any(episode.commits or episode.changed for episode in attempt.episodes):
            return None
        clues = attempt.keys if _names_tables(attempt) else attempt.values
        return next((own for own, _ in self._sharing(attempt, clues)), None)


def _overlap(before: list[Hashable], now: list[Hashable], stopped_early: bool) -> set[Hashable]:
    """What `now` goes over again, if it starts at one of the steps of `before` and follows them from there.

    On a pooled connection other intents come before the one that was cut, and after its retry.
    """
    if set(before) == set(now):
        return set(now)
    start = len(before) - 1 - before[::-1].index(now[0])
    rest = before[start:]
    follows = rest[: len(now)] == now[: len(rest)]
    return set(rest) if follows and (len(now) >= len(rest) or stopped_early or start == 0) else set()


def _names_tables(attempt: Attempt) -> bool:
    return any(said.targets for episode in attempt.episodes for said, _ in episode.writes)
