"""Adds up one checker's marks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from indoubt.recording import Twin
from indoubt.scoring.answers import Findings
from indoubt.scoring.failures import DID_NOT_WATCH, failures_of
from indoubt.scoring.results import LIVE, CaseResult, Mark, Score, Totals
from indoubt.scoring.rules import mark
from indoubt.scoring.twins import Readings, Twins


@dataclass(slots=True)
class Marked:
    """All that is kept of a case once its recording has been let go."""

    case: CaseResult
    declared_twins: list[Twin]
    readings: Readings
    marks: dict[str, Mark]


def add_up(name: str, sees: list[str], played: Sequence[Marked], findings: Findings) -> Score:
    total, blank = Score(sees=sees), Mark()
    # A live checker can read the whole database, so for it no two cases are known to read the same.
    twins = None if sees == [LIVE] else Twins(((each.case, each.readings) for each in played), sees)
    for each in played:
        got = each.marks.get(name) or mark(DID_NOT_WATCH, each.case.outcomes, {})
        family = total.families.setdefault(each.case.family, Totals())
        if got != blank:
            total.cases[each.case.id] = got
            excuses = [twin for twin in _excuses(got, each, sees, twins) if twin] if twins else []
            if excuses:
                total.twins[each.case.id] = excuses[0]
            _add(total, got, each.case, len(excuses))
            _add(family, got, each.case, len(excuses))
    total.failures = failures_of(name, [case for case, got in total.cases.items() if got.error], findings)
    total.precision = _ratio(total.caught, total.caught + total.false_alarms)
    total.recall = _ratio(total.caught, total.wrong)
    total.duplicate_precision = _ratio(total.duplicates.caught, total.duplicates.caught + total.false_alarms)
    total.duplicate_recall = _ratio(total.duplicates.caught, total.duplicates.total)
    return total


def _excuses(got: Mark, marked: Marked, sees: list[str], twins: Twins) -> Iterator[str | None]:
    """For each mistake, a twin that excuses it. A declared one need not have been played."""
    case, readings = marked.case, marked.readings
    declared = next((twin.case for twin in marked.declared_twins if set(sees) <= set(twin.views)), None)
    for intent in got.missed:
        yield declared or twins.excusing_a_miss(case, readings, case.intents[intent].outcome)
    for kind in got.false_alarms:
        yield declared or twins.excusing_an_alarm(case, readings, kind)


def _add(totals: Totals, got: Mark, case: CaseResult, excused: int) -> None:
    for intent in [*got.caught, *got.missed]:
        tally = totals.duplicates if case.intents[intent].outcome == "duplicate" else totals.others
        if intent in got.caught:
            tally.caught += 1
        else:
            tally.missed += 1
    totals.false_alarms += len(got.false_alarms)
    totals.unsure += got.unsure
    totals.errors += got.error
    totals.cannot_be_told += excused


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
