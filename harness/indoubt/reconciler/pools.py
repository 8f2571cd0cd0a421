"""Cuts a chain that spans several intents, as on a pooled connection, where the reports say that one ends."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from indoubt import Report
from indoubt.reconciler.claims import Work, meant
from indoubt.toolkit.effects import Shape, Tally, shape, total
from indoubt.toolkit.episodes import Episode
from indoubt.toolkit.sending import Attempt
from indoubt.toolkit.sql import bare

_LOOKAHEAD = 4

_Part = list[tuple[Attempt, Episode]]


def unpooled(works: Sequence[Work], reports: Sequence[Report]) -> Iterator[Work]:
    supply = Counter(shape(meant(report)) for report in reports)
    unspent = supply.copy()
    tables = {bare(table) for report in reports for table in report.changes}
    endings = [work.ending for work in works if any(attempt.gists for attempt in work.chain)]
    too_few = len(endings) < len(reports) or endings.count("done") < sum(report.status == "done" for report in reports)
    for work in works:
        whole = shape(work.total)
        unbroken = len(work.chain) == 1 and work.ending == "done"
        if len(work.episodes) == 1 or (whole in supply and unbroken and (unspent[whole] > 0 or not too_few)):
            unspent[whole] -= 1
            yield work
            continue
        parts = [_work(part, work) for part in _parts(work, supply, tables)]
        fit = all(not supply.keys().isdisjoint(part.shapes) for part in parts[:-1])
        yield from parts if too_few or (fit and whole not in supply) else [work]


def _parts(work: Work, supply: Counter[Shape], tables: set[str]) -> list[_Part]:
    """Cuts wherever what has been done so far is all that some report claims, but never within a retry."""
    steps = [(attempt, episode) for attempt in work.chain for episode in attempt.episodes]
    counts = [Work([Attempt([episode])], work.history).total for _, episode in steps]
    bound = {episode for attempt in work.chain for episode in (*attempt.resent, *attempt.retried[1:])}
    resent = {episode for attempt in work.chain for episode in attempt.resent}
    retried = {episode for attempt in work.chain for episode in attempt.retried}
    parts: list[_Part] = [[]]
    # One copy of the work so far, as its first tries made it and as its last tries did.
    at_first: Tally = Counter()
    at_last: Tally = Counter()
    tried = False
    for at, ((attempt, episode), own) in enumerate(zip(steps, counts, strict=True)):
        named = (said.opaque or any(table in tables for table, _ in said.targets) for said, _ in episode.writes)
        tries = bool(own) or any(named) or (len(episode.requests) > 1 and bool(episode.writes))
        if tried and tries and episode not in bound and (own or episode is not attempt.episodes[0]):
            done = at_first | at_last
            goes_on = episode not in retried and _goes_on(done, counts[at : at + _LOOKAHEAD], supply)
            if shape(done or own) in supply and not goes_on:
                parts.append([])
                at_first, at_last = Counter(), Counter()
        parts[-1].append((attempt, episode))
        at_first.update(() if episode in resent else own)
        at_last.update(() if episode in retried else own)
        tried |= tries
    return parts


def _goes_on(so_far: Tally, ahead: list[Tally], supply: Counter[Shape]) -> bool:
    """Changes of another kind follow, and with them it is all that a larger report claims."""
    if not so_far or not ahead[0] or not so_far.keys().isdisjoint(ahead[0]):
        return False
    return any(shape(total([so_far, *ahead[:n]])) in supply for n in range(1, len(ahead) + 1))


def _work(part: _Part, whole: Work) -> Work:
    chain = []
    for attempt, steps in groupby(part, key=lambda step: step[0]):
        episodes = [episode for _, episode in steps]
        resent, retried = ([e for e in marked if e in episodes] for marked in (attempt.resent, attempt.retried))
        chain.append(Attempt(episodes, resent, retried, attempt.renamed))
    return Work(chain, whole.history)
