"""From recordings to results: judge each case, ask the checkers, add up their marks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.recording import Outcome, Recording, Twin
from indoubt.scoring.answers import Answer
from indoubt.scoring.evidence import views_of
from indoubt.scoring.explanation import Explanation
from indoubt.scoring.pool import CheckerPool
from indoubt.scoring.results import (
    LIVE,
    RESULTS_FORMAT,
    CaseResult,
    FaultResult,
    IntentResult,
    Mark,
    Results,
    Run,
    Score,
    Totals,
)
from indoubt.scoring.rules import mark, weigh
from indoubt.truth.judge import Truth, judge

_BLANK = Mark()  # most marks are, and they share this one


@dataclass(slots=True)
class _Marked:
    case: CaseResult
    twins: list[Twin]
    marks: dict[str, Mark]


def score(recordings: Iterable[Recording], pool: CheckerPool, run: Run) -> Results:
    """Holds one recording at a time. What the checkers said is left in `pool.findings`."""
    sees: dict[str, list[str]] = {checker.spec.name: [*checker.sees] for checker in pool.checkers}
    marked = []
    for recording in recordings:
        for name in recording.live:
            if sees.setdefault(name, [LIVE]) != [LIVE]:
                raise BadInput(f'the name "{name}" is taken by a live checker in the recordings. Rename the other')
        marked.append(_mark_case(recording, pool))
    marked.sort(key=lambda each: each.case.id)
    played = [each for each in marked if each.case.status == "played"]
    return Results(
        format=RESULTS_FORMAT,
        run=run,
        cases=[each.case for each in marked],
        checkers={name: _add_up(name, sees[name], played) for name in sorted(sees)},
    )


def judged(recording: Recording) -> tuple[CaseResult, dict[str, Truth]]:
    """A case that the judge refuses is broken, and only a played case has truths."""
    case = CaseResult(
        id=recording.id,
        family=recording.family,
        digest=recording.digest,
        status=recording.status,
        reason=recording.reason,
        intents={},
        probes={},
        faults=[
            FaultResult(intent=intent.name, kind=fault.kind, fired=fault.fired)
            for intent in recording.intents
            for fault in intent.faults
        ],
    )
    if case.status != "played":
        return case, {}
    try:
        truths = judge(recording)
    except CouldNotJudge as error:
        case.status, case.reason = "broken", str(error)
        return case, {}
    case.intents = {
        name: IntentResult(outcome=truth.outcome, applied=truth.applied, reported=truth.reported)
        for name, truth in truths.items()
    }
    case.probes = recording.probes
    case.unexpected = _disagreements(recording, case.outcomes)
    return case, truths


def explain(recording: Recording, answers: Mapping[str, Answer]) -> Explanation:
    case, truths = judged(recording)
    views, outcomes = views_of(recording, truths), case.outcomes
    return Explanation(
        case,
        dict(sorted(truths.items(), key=lambda item: not item[1].wrong)),
        views.request_ids,
        views.transaction_ids,
        {views.owners[report.id] or "": report.id for report in views.reports},
        {name: mark(answer, outcomes, views.owners) for name, answer in answers.items()},
        {name: [weigh(each, outcomes, views.owners)[0] for each in said.findings] for name, said in answers.items()},
    )


def _disagreements(recording: Recording, outcomes: dict[str, Outcome]) -> list[str]:
    if recording.expected is None:
        return []
    pairs = [(name, str(wanted), outcomes.get(name)) for name, wanted in recording.expected.outcomes.items()]
    probes = [
        (f"probe {name}", wanted, recording.probes.get(name)) for name, wanted in recording.expected.probes.items()
    ]
    return sorted(f"{what}: expected {wanted}, got {got}" for what, wanted, got in [*pairs, *probes] if got != wanted)


def _mark_case(recording: Recording, pool: CheckerPool) -> _Marked:
    case, truths = judged(recording)
    if case.status != "played":
        return _Marked(case, [], {})
    views, outcomes = views_of(recording, truths), case.outcomes
    marks = {name: mark(answer, outcomes, views.owners) for name, answer in pool.answers(recording, views).items()}
    return _Marked(case, recording.twins, {name: _BLANK if got == _BLANK else got for name, got in marks.items()})


def _add_up(name: str, sees: list[str], played: list[_Marked]) -> Score:
    total = Score(sees=sees)
    for each in played:
        # A live checker may have watched only some of the shards.
        got = each.marks.get(name) or mark(Answer(error="it did not watch"), each.case.outcomes, {})
        family = total.families.setdefault(each.case.family, Totals())
        if got != _BLANK:
            total.cases[each.case.id] = got
            has_twin = any(set(sees) <= set(twin.views) for twin in each.twins)
            _add(total, got, each.case, has_twin)
            _add(family, got, each.case, has_twin)
    total.precision = _ratio(total.caught, total.caught + total.false_alarms)
    total.recall = _ratio(total.caught, total.wrong)
    return total


def _add(totals: Totals, got: Mark, case: CaseResult, has_twin: bool) -> None:
    for intent in [*got.caught, *got.missed]:
        tally = totals.duplicates if case.intents[intent].outcome == "duplicate" else totals.others
        if intent in got.caught:
            tally.caught += 1
        else:
            tally.missed += 1
    totals.false_alarms += len(got.false_alarms)
    totals.unsure += got.unsure
    totals.errors += got.error
    if has_twin:
        totals.cannot_be_told += len(got.missed) + len(got.false_alarms)


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
