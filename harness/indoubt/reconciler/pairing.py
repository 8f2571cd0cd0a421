"""Works out which attempts each report speaks of, as the cheapest reading of the whole case.

Reports carry no request ids, but they say how many intents there were, what each meant to change and how it ended.
That is what tells a retry from a second intent, and a redelivery from two deliberate writes.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from indoubt import Kind, Report
from indoubt.reconciler import costs
from indoubt.reconciler.claims import Work, meant
from indoubt.reconciler.draft import Claim, Draft
from indoubt.reconciler.drafter import Drafter
from indoubt.reconciler.search import Move, cheapest
from indoubt.reconciler.steps import Step, steps_of
from indoubt.toolkit import Attempt, Episode, History, chains, shape
from indoubt.toolkit.sql import bare

_HOPELESS = 13.0
"""A move that costs this much more than the cheapest from its step is not tried."""


@dataclass(slots=True)
class Pair:
    report: Report | None
    """None for commits that no report accounts for."""
    work: Work | None
    """None for a report of which the wire shows nothing."""
    certain: bool = True
    """False if a reading that is as good gives this work another outcome."""
    cite: str | None = None
    """A request of the work. If it is certain, one that has this outcome in every such reading."""


def pair(attempts: Sequence[Attempt], reports: Sequence[Report], history: History) -> list[Pair]:
    """One pair for each report, and one for each commit that is left over."""
    if len(reports) == 1 and attempts:
        chains(attempts)  # marks what each attempt resent
        work = Work(list(attempts), history)
        return [Pair(reports[0], work, cite=_to_cite(work.episodes)[0].opener.id)]
    alike: dict[Hashable, list[Report]] = defaultdict(list)
    for report in reports:
        alike[report.status, shape(meant(report))].append(report)
    groups = list(alike.values())
    claims = [Claim(first.status, meant(first), frozenset(map(bare, first.changes))) for first, *_ in groups]
    episodes = sorted((e for attempt in attempts for e in attempt.episodes), key=lambda e: e.requests[-1].at)
    steps = steps_of(episodes, reports, history)
    drafter = Drafter(steps, claims)
    best, as_good = cheapest(len(steps), [*map(len, groups)], lambda at: _moves(steps[at], drafter, claims))

    works = {id(move): Work(move.meaning.chain(), history) for move in as_good}
    outcomes: dict[Episode, set[Kind | None]] = defaultdict(set)
    for move in as_good:
        work = works[id(move)]
        outcome = None if move.claim is None else work.outcome(groups[move.claim][0])
        for episode in work.episodes:
            outcomes[episode].add(outcome)
    pairs = []
    for move in best:
        work = works[id(move)]
        if move.claim is not None or work.total:
            ranked = _to_cite(work.episodes)
            sure = [episode for episode in ranked if len(outcomes[episode]) == 1]
            own = None if move.claim is None else groups[move.claim].pop()
            pairs.append(Pair(own, work, bool(sure), (sure or ranked)[0].opener.id))
    return pairs + [Pair(report, None) for group in groups for report in group]


def _moves(first: Step, drafter: Drafter, claims: Sequence[Claim]) -> list[Move[Draft]]:
    drafts = list(drafter.drafts(first))
    moves = [
        Move(covers, number, cost, draft)
        for draft in drafts
        for covers in [sum(1 << step.number - first.number for step in draft.steps)]
        for number, cost in enumerate(draft.costs_as(claims))
    ]
    limit = min((move.cost for move in moves), default=0.0) + _HOPELESS
    return [Move(1, None, _cost_if_spare(first), drafts[0]), *(move for move in moves if move.cost <= limit)]


def _cost_if_spare(step: Step) -> float:
    if step.made:
        return costs.SPARE_COMMIT
    if step.tables:
        return costs.SPARE_WRITE
    if step.ending != "done":
        return costs.SPARE_TROUBLE
    if step.role == "write":
        return costs.SPARE_CALL
    return costs.SPARE_ANSWER * bool(step.key)


def _to_cite(episodes: Sequence[Episode]) -> list[Episode]:
    """The earliest commit comes first: it is this intent's, whichever of several equal writes retried it."""
    return sorted(episodes, key=lambda episode: (not episode.commits, not episode.gist))
