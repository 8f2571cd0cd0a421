"""Turns the judged runs into the sweep's result. All that it holds has been masked."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from itertools import pairwise

from indoubt.garbage import uncollected
from indoubt.recording import Recording
from indoubt.sweep.causes import cause_of
from indoubt.sweep.findings import findings_of
from indoubt.sweep.ignoring import names_to_ignore, records_attempts
from indoubt.sweep.judging import Tried
from indoubt.sweep.masking import Masker
from indoubt.sweep.options import Options
from indoubt.sweep.result import CLEAN, Problem, Run, Sweep
from indoubt.sweep.subjects import LINGER
from indoubt.sweep.trial import INTENT, Subject
from indoubt.sweep.trying import Trying
from indoubt.text import count
from indoubt.truth.clean import CleanEnds, CleanTable
from indoubt.truth.describing import describe_counts, describe_differences
from indoubt.truth.judge import counts_of


class _Masked(Mapping[str, Recording]):
    """Masking a large effect is slow, and most recordings are never asked for."""

    def __init__(self, recordings: Mapping[str, Recording], masker: Masker) -> None:
        self._recordings, self._masker = recordings, masker

    def __getitem__(self, point: str) -> Recording:
        return self._masker.recording(self._recordings[point])

    def __iter__(self) -> Iterator[str]:
        return iter(self._recordings)

    def __len__(self) -> int:
        return len(self._recordings)


@uncollected()
def conclude(result: Sweep, trying: Trying, subject: Subject, options: Options, variables: Mapping[str, str]) -> None:
    """`result.reason` says what stopped the sweep, if anything did. A finding from before that still stands."""
    player, stopped_by = trying.player, result.reason
    tried = list(trying.runs.values()) if trying.confirmed or not stopped_by else []
    recordings = {CLEAN: player.clean.recording} if player.clean else {}
    recordings |= {str(each.point): each.trial.recording for each in tried if each.trial}
    masker = Masker(variables, list(recordings.values()))
    result.recordings, result.subject = _Masked(recordings, masker), masker.text(subject.title)
    if not tried:
        result.reason = masker.text(stopped_by or "")
        result.output = player.latest.output.shown(masker.text) if player.latest else ""
        return
    cleans = trying.judging.cleans
    ends = trying.judging.agreed
    result.runs = runs = [_run(each, masker) for each in tried]
    result.truths = {str(e.point): dataclasses.replace(e.truth, differences=[]) for e in tried if e.wrong and e.truth}
    for finding in findings_of(tried):
        points, cause = [str(each.point) for each in finding.runs], cause_of(finding.runs[0], ends, trying.runs)
        again, ignore = masker.text(subject.reproduce(points[0])), names_to_ignore(finding, cleans, options)
        result.problems += [
            Problem(outcome=finding.outcome, **cause._asdict(), points=points, reproduce=again, ignore=ignore)
        ]
    logs = (problem.ignore for problem in result.problems if all(map(records_attempts, problem.ignore)))
    result.suggested_ignores = sorted({name for names in logs for name in names})
    tables = [ends.table(INTENT, name) for name in sorted(ends.names(INTENT))]
    result.requests = len(recordings[CLEAN].requests)
    result.committed = describe_counts({table.name: dict(counts_of(table.first, INTENT)) for table in tables})
    result.written_twice = [table.name for table in tables if _written_twice(table)]
    result.not_compared = [*_not_compared(ends, options), "sequences", "anything outside the database"]
    result.not_compared += ["NOTIFYs on channels whose names change from run to run"] * player.channels_vary
    result.caveats = [*_caveats(runs, trying, options), *result.caveats]
    result.caveats += [masker.text(f"It was stopped early: {stopped_by}.")] if stopped_by else []
    unjudged = sum(run.reason is not None for run in runs)
    result.verdict = "unsafe" if result.problems else "inconclusive" if unjudged else "safe"
    result.reason = f"{unjudged} of {count(len(runs), 'run')} not judged" if result.verdict == "inconclusive" else None


def _run(tried: Tried, masker: Masker) -> Run:
    point, trial, truth = tried.point, tried.trial, tried.truth
    run = Run(point=str(point), outcome="inconclusive", fault=point.fault, request="the end of the program")
    run.what_happens, run.reason = point.strike.says, tried.reason and masker.text(tried.reason)
    if request := point.place and point.place.request:
        said = masker.sql(request.sql)[:400]
        run.request = said if request.kind == "execute" else f"{request.kind} {said}".strip()
    if trial and truth and not run.reason:
        run.outcome, run.reported, run.applied = truth.outcome, truth.reported, truth.applied
        gave_up = trial.holder.reacted or trial.holder.is_called_again or trial.reported != "done"
        run.timed_out = gave_up if point.is_slow else None
        if truth.wrong:
            tables = trial.recording.tables
            run.differences = describe_differences(truth.differences, truth.intended, tables, masker.value)
    if trial and (run.wrong or run.reason):
        run.output = trial.output.shown(masker.text)
    return run


def _caveats(runs: list[Run], trying: Trying, options: Options) -> Iterator[str]:
    if trying.disturbed:
        yield (
            "Runs disturbed each other, as through a port, a file or the load that they share, so they were played "
            "one at a time. --jobs 1 does that from the start."
        )
    if hurried := len(trying.hurried()):
        yield f"The verdict was known, so {count(hurried, 'hold')} ended early. Sweep again once it is mended."
    elif patient := sum(run.timed_out is False for run in runs):
        slow = sum(run.timed_out is not None for run in runs)
        where = "" if patient == slow else f" at {patient} of {count(slow, 'slow point')}"
        yield (
            f"The client never timed out in {options.hold:g} s{where}, so its timeout path was not "
            f"tried{' there' if where else ''}. If it has a longer timeout, raise --hold."
        )
    if trying.player.clean and trying.player.clean.left_processes:
        yield f"Background processes were ended {LINGER:g} s after their last request."


def _not_compared(ends: CleanEnds, options: Options) -> Iterator[str]:
    yield from (f"{name} (ignored)" for name in options.ignore)
    yield from [f"all but {' and '.join(options.watch)} (not watched)"] * bool(options.watch)
    for name in sorted(ends.names(INTENT)):
        table = ends.table(INTENT, name)
        yield from (f"{name}.{column} (varies)" for column in table.varying_columns())
        yield from [f"which rows of {name} change (varies)"] * table.picks_rows_by_chance


def _written_twice(table: CleanTable) -> bool:
    """Whether two commits of a clean run add rows that differ only in what varies, or move one number equally."""
    commits: dict[Hashable, set[int]] = defaultdict(set)
    for (row, *_), steady in zip(table.new, table.steady_cells, strict=True):
        own = frozenset(cell for cell in steady.items() if cell[0][0] not in table.table.generated)
        commits[own] |= {row.edits[0][1].commit} if own else set()
    for row in (row for row in table.first if len(row.edits) > 1):
        for column in table.table.numbers:
            authors = (author for change, author in row.edits if change.new)
            for (old, new), author in zip(pairwise(row.trace(column)), authors, strict=True):
                if step := _step(old, new):
                    commits[row, column, step].add(author.commit)
    return any(len(each) > 1 for each in commits.values())


def _step(old: str | None, new: str | None) -> Decimal | None:
    try:
        return Decimal(new or "") - Decimal(old or "")
    except InvalidOperation:
        return None
