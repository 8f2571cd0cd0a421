"""Turns the judged runs into the sweep's result."""

from collections.abc import Iterator, Sequence

from indoubt.garbage import uncollected
from indoubt.sweep.causes import problems, suggested_ignores
from indoubt.sweep.judging import Judging, Tried
from indoubt.sweep.options import Options
from indoubt.sweep.player import Player
from indoubt.sweep.result import Run, Sweep
from indoubt.sweep.subjects import LINGER
from indoubt.sweep.trial import INTENT, Subject
from indoubt.text import count
from indoubt.truth.clean import CleanEnds
from indoubt.truth.describing import describe_differences


@uncollected()
def conclude(
    result: Sweep, tried: Sequence[Tried], judging: Judging, player: Player, subject: Subject, options: Options
) -> None:
    result.runs = runs = [_run(each) for each in tried]
    result.recordings = {str(each.point): each.trial.recording for each in tried if each.trial}
    result.truths = {str(each.point): each.truth for each in tried if each.wrong and each.truth}
    result.problems = problems(runs, result.recordings, result.truths, subject.reproduce)
    result.suggested_ignores = suggested_ignores(result.truths.values())
    result.not_compared = [*_not_compared(judging.ends(), options), "sequences", "anything outside the database"]
    if player.channels_vary:
        result.not_compared += ["NOTIFYs on channels whose names change from run to run"]
    if player.clean and player.clean.left_processes:
        result.caveats += [f"Background processes were ended {LINGER:g} s after their last request."]
    if patient := sum(run.timed_out is False for run in runs):
        slow = sum(run.timed_out is not None for run in runs)
        where = "" if patient == slow else f" at {patient} of {count(slow, 'slow point')}"
        result.caveats.insert(
            0,
            f"The client never timed out in {options.hold:g} s{where}, so its timeout path was not "
            f"tried{' there' if where else ''}. If it has a longer timeout, raise --hold.",
        )
    if result.problems:
        result.verdict = "unsafe"
    elif runs and all(run.reason is None for run in runs):
        result.verdict = "safe"
    else:
        result.reason = f"{sum(run.reason is not None for run in runs)} of {count(len(runs), 'run')} not judged"


def _run(tried: Tried) -> Run:
    point, trial, truth = tried.point, tried.trial, tried.truth
    request = point.place.request
    said = request.sql[:400] if request.kind == "execute" else f"{request.kind} {request.sql[:400]}".strip()
    run = Run(point=str(point), outcome="inconclusive", fault=point.fault, request=said, reason=tried.reason)
    run.what_happens = point.strike.says
    if trial and truth and not run.reason:
        run.outcome, run.reported, run.applied = truth.outcome, truth.reported, truth.applied
        run.timed_out = trial.holder.reacted or trial.reported != "done" if point.is_slow else None
        if truth.wrong:
            run.differences = describe_differences(truth.differences, truth.intended, trial.recording.tables)
    if trial and (run.wrong or run.reason):
        run.output = str(trial.output)
    return run


def _not_compared(ends: CleanEnds, options: Options) -> Iterator[str]:
    yield from (f"{name} (ignored)" for name in options.ignore)
    for name in sorted(ends.names(INTENT)):
        table = ends.table(INTENT, name)
        yield from (f"{name}.{column} (varies)" for column in table.varying_columns())
        yield from [f"which rows of {name} change (varies)"] * table.picks_rows_by_chance
