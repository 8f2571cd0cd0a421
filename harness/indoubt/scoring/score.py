"""From recordings to results: judge each case, ask the checkers, add up their marks."""

from collections.abc import Iterable, Mapping
from random import SystemRandom
from typing import get_args

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.recording import LiveAnswer, Outcome, Recording, View
from indoubt.scoring.answers import Answer
from indoubt.scoring.evidence import Views, views_of
from indoubt.scoring.explanation import Explanation
from indoubt.scoring.pool import CheckerPool, vetted
from indoubt.scoring.results import LIVE, RESULTS_FORMAT, CaseResult, FaultResult, IntentResult, Mark, Results, Run
from indoubt.scoring.rules import mark, weigh
from indoubt.scoring.totals import Marked, add_up
from indoubt.scoring.twins import readings_of
from indoubt.scoring.watched import with_its_own_play
from indoubt.truth.judge import Truth, judge

_BLANK = Mark()  # most marks are, and they share this one


def shuffled(cases: Iterable[str]) -> list[str]:
    """The order in which to score them. No seed gives it, so a checker learns nothing from counting its calls."""
    order = list(cases)
    SystemRandom().shuffle(order)
    return order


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
    results = Results(
        format=RESULTS_FORMAT,
        run=run,
        cases=[each.case for each in marked],
        checkers={name: add_up(name, sees[name], played, pool.findings) for name in sorted(sees)},
    )
    for name, total in results.checkers.items():
        total.rank = results.rank_of(name)
    return results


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
    views = views_of(recording, truths)
    return Explanation(
        case,
        dict(sorted(truths.items(), key=lambda item: not item[1].wrong)),
        views.request_ids,
        views.transaction_ids,
        {views.owners[report.id] or "": report.id for report in views.reports},
        *_weigh_all(recording, case, views, answers),
    )


def _disagreements(recording: Recording, outcomes: dict[str, Outcome]) -> list[str]:
    if recording.expected is None:
        return []
    pairs = [(name, str(wanted), outcomes.get(name)) for name, wanted in recording.expected.outcomes.items()]
    probes = [
        (f"probe {name}", wanted, recording.probes.get(name)) for name, wanted in recording.expected.probes.items()
    ]
    return sorted(f"{what}: expected {wanted}, got {got}" for what, wanted, got in [*pairs, *probes] if got != wanted)


def _mark_case(recording: Recording, pool: CheckerPool) -> Marked:
    case, truths = judged(recording)
    if case.status != "played":
        return Marked(case, [], {}, {})
    views = views_of(recording, truths)
    marks, _ = _weigh_all(recording, case, views, answers_to(recording, case, views, pool))
    shared = {name: _BLANK if got == _BLANK else got for name, got in marks.items()}
    return Marked(case, recording.twins, readings_of(views.encoded(), recording.started), shared)


def _weigh_all(
    recording: Recording, case: CaseResult, views: Views, answers: Mapping[str, Answer]
) -> tuple[dict[str, Mark], dict[str, list[str]]]:
    """By checker, its mark and what each of its findings counted as."""
    marks: dict[str, Mark] = {}
    counted_as: dict[str, list[str]] = {}
    outcomes = case.outcomes
    for name, answer in answers.items():
        said = recording.live.get(name)
        own, seen = _as_watched(said, case, views)
        marks[name] = mark(answer, outcomes, seen.owners)
        counted_as[name] = [weigh(finding, outcomes, seen.owners)[0] for finding in answer.findings]
        if said:
            marks[name] = with_its_own_play(marks[name], said, case, own)
    return marks, counted_as


def _as_watched(said: LiveAnswer | None, case: CaseResult, views: Views) -> tuple[CaseResult, Views]:
    """The truth and the views of the play that a checker saw."""
    if said is None or said.play is None:
        return case, views
    own, truths = judged(said.play)
    return own, views_of(said.play, truths)


def answers_to(recording: Recording, case: CaseResult, views: Views, pool: CheckerPool) -> dict[str, Answer]:
    """By checker. Those of live checkers are in the recording."""
    live = {}
    for name, said in recording.live.items():
        own, seen = _as_watched(said, case, views)
        spoiled = None if own.status == "played" else f"the play that it watched is {own.status}: {own.reason}"
        answer = Answer(findings=said.findings, error=said.error or spoiled, printed="\n".join(said.notes))
        live[name] = vetted(answer, seen, get_args(View))
    return pool.answers(recording.id, views, live)
