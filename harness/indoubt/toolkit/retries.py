"""Links attempts into chains, in which each retries the one before, and finds what a chain committed twice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from indoubt import Change, Transaction
from indoubt.toolkit.effects import footprints, tally
from indoubt.toolkit.episodes import Episode
from indoubt.toolkit.history import History
from indoubt.toolkit.sending import Attempt

Chain = list[Attempt]

_RECENT = 16
"""How many unfinished attempts a later one is compared with, for each thing that it shares with them."""
_ROUTINE = 3
"""More writes than this that differ only in their references are business as usual, and no retries."""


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
        for episode in attempt.retried:
            earlier.update(dict.fromkeys(_marks(episode, counted, True), episode))


def _marks(episode: Episode, counted: dict[str, list[Change]], renamed: bool) -> Iterator[Hashable]:
    for commit in episode.commits:
        # A procedure may carry on where it was cut, so only the same change to the same row shows that it did not.
        for table, op in () if episode.piecemeal else tally(counted[commit.id]):
            kind = table, "insert" if op == "update" else op  # a retried upsert updates the row that it inserted
            yield "same write", episode.gist, kind
            if renamed and _names_its_row(episode, commit):
                yield "like write", episode.likeness, kind
        yield from footprints(commit, counted[commit.id], episode.values)


def _names_its_row(episode: Episode, commit: Transaction) -> bool:
    """A new row leads with a value that the client gave. Beside a serial, a reference more likely points elsewhere."""
    rows = (change.new for change in commit.changes if change.op == "insert" and change.new)
    leading = (next(iter(row.values())) or "" for row in rows)
    return any(value in episode.values and not value.isdecimal() for value in leading)


@dataclass(eq=False)
class _Open:
    """A chain that may yet be retried."""

    chain: Chain = field(default_factory=list)
    over: bool = False


_Steps = Callable[[Episode], Sequence[Hashable]]


def _as_sent(episode: Episode) -> Sequence[Hashable]:
    return episode.gist


def _as_done(episode: Episode) -> Sequence[Hashable]:
    return [episode.effect] if episode.commits else episode.gist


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
        joined = self._link(attempt) if self._unfinished else None
        own = joined or _Open()
        own.chain.append(attempt)
        if attempt.ending != "done" and not attempt.episodes[-1].turned_back:
            self._unfinished += joined is None
            for clue in _clues(attempt):
                self._waiting[clue].append((own, attempt))
        elif joined and _ends(own.chain):
            own.over = True
            self._unfinished -= 1
        return None if joined else own.chain

    def _link(self, attempt: Attempt) -> _Open | None:
        same = self._retried(attempt, _as_sent) or self._same_key(attempt)
        # A rewording that failed has no effect by which to link it, so the attempt that did commit may be elsewhere.
        if same is None or not (attempt.keys or any(member.commits for member in same.chain[-_RECENT:])):
            same = self._retried(attempt, _as_done) or same
        return same or self._renamed(attempt) or self._asked_after(attempt)

    def _sharing(self, attempt: Attempt, clues: Iterable[Hashable]) -> Iterator[tuple[_Open, Attempt]]:
        for clue in clues:
            for own, earlier in reversed(self._waiting.get(clue, [])[-_RECENT:]):
                # A key that comes up again later marks the real retry, so an attempt without it is somebody else's.
                keys = earlier.episodes[-1].keys[:1]
                awaited = any(key not in attempt.keys and self._last_use[key] in self._to_come for key in keys)
                if not (own.over or awaited):
                    yield own, earlier

    def _retried(self, attempt: Attempt, steps: _Steps) -> _Open | None:
        """It starts at one of the steps of an unfinished attempt, and follows them from there.

        On a pooled connection other intents come before the one that was cut, and after its retry.
        """
        now = [(step, episode) for episode in attempt.episodes for step in steps(episode)]
        stopped_early = attempt.ending != "done" or not any(e.commits or e.changed for e in attempt.episodes)
        for own, earlier in self._sharing(attempt, [step for step, _ in now[:1]]):
            before = [(step, episode) for episode in earlier.episodes for step in steps(episode)]
            start = max((at for at, (step, _) in enumerate(before) if step == now[0][0]), default=None)
            if start is None:
                continue  # they share a write as it was sent, and not as it was done
            rest = before[start:]
            follows = (len(now) >= len(rest) or stopped_early or start == 0) and all(
                old == new or (steps is _as_done and not episode.commits)
                for (old, episode), (new, _) in zip(rest, now, strict=False)
            )
            if not follows and Counter(step for step, _ in before) == Counter(step for step, _ in now):
                follows, rest = True, before  # the same steps in another order
            if follows:
                earlier.retried = earlier.episodes[earlier.episodes.index(rest[0][1]) :]
                # A retry may be cut sooner than the attempt before it, and then says less of the intent.
                ground = {step for member in own.chain[-_RECENT:] for e in member.retried for step in steps(e)}
                covered = len(rest)
                ground -= {step for step, _ in rest}
                while covered < len(now) and now[covered][0] in ground:
                    covered += 1
                attempt.resent = attempt.episodes[: attempt.episodes.index(now[:covered][-1][1]) + 1]
                return own
        return None

    def _same_key(self, attempt: Attempt) -> _Open | None:
        """Its first transaction opens with the same key as the one that was cut."""
        first = attempt.episodes[0]
        for own, earlier in self._sharing(attempt, first.keys[:1] if first.requests[1:] and first.gist else ()):
            if earlier.episodes[-1].keys[:1] == first.keys[:1]:
                earlier.retried, attempt.resent = earlier.episodes[-1:], [first]
                return own
        return None

    def _renamed(self, attempt: Attempt) -> _Open | None:
        if attempt.gists and len(self._variants[attempt.likeness]) <= _ROUTINE:
            for own, earlier in self._sharing(attempt, [attempt.likeness]):
                if self._last_sending[tuple(earlier.gists)] not in self._to_come:
                    earlier.retried, attempt.resent, attempt.renamed = earlier.episodes, attempt.episodes, True
                    return own
        return None

    def _asked_after(self, attempt: Attempt) -> _Open | None:
        """It changes nothing, and names a key of an unfinished attempt or, if it only reads, any value."""
        if any(episode.commits or (episode.gist and episode.changed) for episode in attempt.episodes):
            return None
        clues = [key for episode in attempt.episodes for key in episode.keys]
        if not any(said.targets for episode in attempt.episodes for said, _ in episode.writes):
            clues += [value for episode in attempt.episodes for value in episode.mentions]
        return next((own for own, _ in self._sharing(attempt, clues)), None)


def _clues(attempt: Attempt) -> set[Hashable]:
    """Whatever a retry or a question about it might share with it."""
    replies = (request.reply for request in attempt.requests if request.reply)
    told = (value for reply in replies for row in reply.values for value in row if value)
    sent = (clue for e in attempt.episodes for clue in (*e.gist, *_as_done(e), *e.mentions))
    return {*sent, *told, attempt.likeness}


def _ends(chain: Chain) -> bool:
    """Whether the last attempt, which met no fault, leaves nothing to retry."""
    last = chain[-1]
    if last.episodes[-1].turned_back:
        # A key that is stored in a transaction vouches for that transaction, and not for what was sent after it.
        keyed = (member.episodes[:-1] for member in chain[-_RECENT:-1])
        return not any(len(e.requests) > 1 and last.keys.intersection(e.keys) for before in keyed for e in before)
    return bool(last.resent) or last.found_a_row
