"""Steps that may be one intent's, and how well they fit a report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from indoubt.reconciler import costs
from indoubt.reconciler.steps import Step
from indoubt.recording import Reported
from indoubt.toolkit import Attempt, Tally
from indoubt.toolkit.sql import bare


class Claim(NamedTuple):
    """What some reports say. Those that say the same cannot be told apart."""

    status: Reported
    changes: Tally
    tables: frozenset[str]


class Draft(NamedTuple):
    attempts: tuple[tuple[Step, ...], ...]
    cost: float
    once: Tally
    """What it committed, less its repeats."""
    total: Tally

    @property
    def steps(self) -> list[Step]:
        return [step for attempt in self.attempts for step in attempt]

    @property
    def last(self) -> Step:
        return self.attempts[-1][-1]

    def extended(self, step: Step, cost: float, *, is_retry: bool) -> Draft:
        *earlier, current = (*self.attempts, ()) if is_retry else self.attempts
        made_before = [other for attempt in earlier for other in attempt if other.made and step.repeats(other)]
        once = self.once if made_before else self.once + step.made
        first = min([*made_before, step], key=_committed_at) if made_before and step.made else None
        if first is step:  # a late request commits after its retry
            once = once - min(made_before, key=_committed_at).made + step.made
        return Draft((*earlier, (*current, step)), self.cost + cost, once, self.total + step.made)

    def costs_as(self, claims: Iterable[Claim]) -> Iterator[float]:
        """Of taking it for the intent behind each claim."""
        steps, last = self.steps, self.last
        tables = frozenset().union(*(step.tables for step in steps))
        is_cut_short = last.ending != "done" or any(not step.made and step.role != "trouble" for step in steps)
        may_not_know = last.role == "answer" or any(step.ending == "unknown" for step in steps[:-1])
        given_up = () if last.ending == "done" or any(s.made and last.repeats(s) for s in steps) else last.tables

        def misfit(made: Tally, claim: Claim) -> float:
            explained = costs.LOST if claim.status == "done" else 0.0
            shortfall = (explained if is_cut_short else costs.SHORTFALL) * exceeds(claim.changes, made)
            overfull = costs.OVERFULL * any(_rows(made, table) >= _rows(claim.changes, table) > 0 for table in given_up)
            return shortfall + overfull + costs.SURPLUS * (not tables <= claim.tables or exceeds(made, claim.changes))

        for claim in claims:
            status = costs.STATUS.get((last.ending, claim.status), 0.0)
            if may_not_know and claim.status != "done" and last.ending != "unknown":
                status /= 2
            counts = misfit(self.once, claim)
            if counts and self.attempts[1:]:
                counts = min(counts, misfit(self.total, claim) + costs.ADDS_UP_BY_CHANCE)
            yield self.cost + status + counts

    def chain(self) -> list[Attempt]:
        found: list[Attempt] = []
        earlier: list[Step] = []
        for attempt in self.attempts:
            episodes = [step.episode for step in attempt]
            resent = [step.episode for step in attempt if any(step.repeats(other) for other in earlier)]
            found.append(Attempt(episodes, resent, episodes, renamed=True))
            earlier += attempt
        return found


def exceeds(counts: Tally, other: Tally) -> bool:
    return any(number > other.get(kind, 0) for kind, number in counts.items())


def _committed_at(step: Step) -> float:
    return step.episode.commits[0].at


def key_of(steps: Sequence[Step]) -> str | None:
    """The latest that they name."""
    return next((step.key for step in reversed(steps) if step.key), None)


def _rows(counts: Tally, table: str) -> int:
    return sum(number for (name, _), number in counts.items() if bare(name) == table)
