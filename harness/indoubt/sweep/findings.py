"""Groups wrong runs by what differs, table by table, so that a harmless finding cannot hide a real one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from indoubt.recording import Outcome
from indoubt.sweep.judging import Tried
from indoubt.truth.judge import MANY_CLEAN_RUNS, Truth
from indoubt.wire.faults import SWEPT

_WORST_FIRST: tuple[Outcome, ...] = ("duplicate", "lost", "partial", "misreported", "unreported")


class Mark(NamedTuple):
    """One way in which a table differs."""

    table: str
    kind: str
    column: str


class Finding(NamedTuple):
    outcome: Outcome
    marks: frozenset[Mark]
    runs: list[Tried]
    """The first has the plainest fault, which is also the one that repeats best."""

    @property
    def signature(self) -> tuple[Outcome, frozenset[Mark]]:
        return self.outcome, self.marks

    @property
    def by_chance(self) -> bool:
        truth = self.runs[0].truth
        return truth is not None and truth.clean_runs_needed >= MANY_CLEAN_RUNS


def findings_of(runs: Iterable[Tried]) -> list[Finding]:
    """Those with extra rows come first."""
    grouped: dict[tuple[Outcome, frozenset[Mark]], list[Tried]] = defaultdict(list)
    for tried in sorted(runs, key=lambda each: list(SWEPT).index(each.point.fault)):
        if tried.wrong and tried.truth:
            grouped[tried.truth.outcome, _marks(tried.truth)].append(tried)
    found = [Finding(*signature, same) for signature, same in grouped.items()]
    return sorted(
        found, key=lambda each: (all(m.kind != "extra" for m in each.marks), _WORST_FIRST.index(each.outcome))
    )


def shows(tried: Tried, finding: Finding) -> bool:
    """It may differ in more, since no clean run has followed it yet."""
    truth = tried.truth
    return bool(truth and tried.wrong and _marks(truth) >= finding.marks and truth.outcome == finding.outcome)


def _marks(truth: Truth) -> frozenset[Mark]:
    differences = truth.differences if truth.outcome != "lost" else ()  # there all is missing
    return frozenset(Mark(each.table, each.kind, str(each.path[0]) if each.path else "") for each in differences)
