"""A sweep from start to finish: learn from a clean run, try each point, and judge each run against the clean one."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from indoubt.errors import BadInput, CouldNotJudge, ServerFailed
from indoubt.garbage import uncollected
from indoubt.inputs import unknown
from indoubt.postgres.catalog import knows
from indoubt.recording import FORMAT, Recording, Reference
from indoubt.sweep import points
from indoubt.sweep.causes import problems, suggested_ignores
from indoubt.sweep.differences import Comparison, not_compared
from indoubt.sweep.lab import Lab
from indoubt.sweep.observed import changes_of, window_of
from indoubt.sweep.options import Options
from indoubt.sweep.points import Point
from indoubt.sweep.result import CLEAN, Run, Sweep
from indoubt.sweep.runner import Played, Runner
from indoubt.sweep.subjects import LINGER
from indoubt.sweep.trial import INTENT, Subject, Trial
from indoubt.text import count
from indoubt.truth.effects import without_ignored
from indoubt.truth.judge import Meaning, Truth, judge

Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Is told how many runs there will be, and gives the function that counts one."""


async def sweep(
    lab: Lab, subject: Subject, options: Options, progress: Progress = lambda _: nullcontext(lambda: None)
) -> Sweep:
    began = time.monotonic()
    result = Sweep(format=FORMAT, verdict="inconclusive", subject=subject.title, runs=[], recordings={})
    runner = Runner(lab, await lab.template(options), subject, options)
    try:
        await _Sweeping(runner, subject, options, result).run(progress)
    except ServerFailed:
        raise
    except CouldNotJudge as obstacle:
        result.reason = str(obstacle)
    result.seconds = round(time.monotonic() - began, 1)
    return result


class _Sweeping:
    def __init__(self, runner: Runner, subject: Subject, options: Options, result: Sweep) -> None:
        self._runner = runner
        self._subject = subject
        self._options = options
        self._result = result
        self._meanings: dict[str, Meaning] = {}
        self._known: list[tuple[object, Truth]] = []

    async def run(self, progress: Progress) -> None:
        result, options = self._result, self._options
        clean = await self._learn()
        places, again = points.places_of(clean.recording), None
        if options.only is not None:
            chosen, result.caveats = [points.find(options.only, places)], ["--only tries one point."]
        else:
            if any(place.name.occurrence > 1 for place in places):
                again = await self._repeat(clean)
            chosen, result.caveats = points.choose(places, points.places_of(again) if again else places, options)
        with progress(len(chosen)) as advance:
            played = await self._runner.play_all(chosen, advance)
        runs = [self._judged(point, each, clean.recording) for point, each in zip(chosen, played, strict=True)]
        if not again and any(run.wrong for run in runs):
            await self._repeat(clean)
        self._conclude(runs, clean, [each for each in played if isinstance(each, Played)])

    async def _learn(self) -> Played:
        clean = await self._runner.play_clean()
        self._result.recordings[CLEAN] = _against(clean.recording, clean.recording)
        self._require_success(clean, "the clean run")
        self._check_ignored(clean.trial)
        changes = changes_of(clean.recording)
        if not any(map(window_of(clean.recording).counts, without_ignored(changes, self._options.ignore))):
            what = "only changes that are ignored or stamp the time" if changes else "no write"
            raise self._obstacle(clean, f"the clean run committed {what}, so there is nothing to judge")
        return clean

    async def _repeat(self, clean: Played) -> Recording:
        """A fault can be blamed for a difference only if there is none without it."""
        again = await self._runner.play_clean()
        self._require_success(again, "a second clean run")
        if self._truth(_against(again.recording, clean.recording)).outcome != "once":
            rows = "; ".join(Comparison(clean.recording).differences(again.recording)[:3])
            cause = f"two clean runs commit different changes ({rows}). Make it repeatable, or --ignore what varies"
            raise self._obstacle(again, cause)
        return again.recording

    @uncollected()
    def _truth(self, recording: Recording) -> Truth:
        """Many faults lead to the very same commits, and judging a large effect is slow."""
        tables = repr(recording.tables)  # rows are followed by their keys, which a run with DDL may leave otherwise
        facts = tables, recording.intents[0].reported, [commit.changes for commit in recording.transactions]
        for known, truth in self._known:
            if known == facts:
                return truth
        if tables not in self._meanings:
            self._meanings[tables] = Meaning(recording, INTENT)
        truth = judge(recording, lambda *_: self._meanings[tables])[INTENT]
        self._known.append((facts, truth))
        return truth

    def _require_success(self, played: Played, which: str) -> None:
        trial = played.trial
        ending = trial.attempts[-1].saw
        if stray := _stray(trial):
            raise self._obstacle(played, f"in {which}, {stray}")
        if not trial.site.tap.connections:
            raise self._obstacle(
                played,
                f"{which} never connected to the sweep's database (it {ending.removeprefix('the call ')}), so nothing "
                "more was run: it may be talking to a real one. Make it use the URL that it is given",
            )
        if trial.hang:
            raise self._obstacle(played, f"{which} hangs: {trial.hang}")
        if trial.reported != "done":
            raise self._obstacle(played, f"{which} fails with no fault: {ending}")

    def _obstacle(self, played: Played, cause: str) -> CouldNotJudge:
        self._result.output = str(played.trial.output)
        return CouldNotJudge(cause)

    def _check_ignored(self, clean: Trial) -> None:
        catalog = clean.site.catalog
        changed = {change.table for change in changes_of(self._result.recordings[CLEAN])}
        for name in self._options.ignore:
            if not knows(catalog, name) and name not in changed | self._runner.channels:
                columns = [f"{table}.{column}" for table, found in catalog.items() for column in found.columns]
                theirs = [known for known in (*catalog, *columns) if not known.startswith("indoubt.")]
                raise BadInput(f"--ignore: {unknown('table or column', name, theirs)}")

    def _judged(self, point: Point, played: Played | CouldNotJudge, clean: Recording) -> Run:
        request = point.place.request
        said = request.sql[:400] if request.kind == "execute" else f"{request.kind} {request.sql[:400]}".strip()
        run = Run(point=str(point), outcome="inconclusive", fault=point.fault, request=said)
        if isinstance(played, CouldNotJudge):
            run.reason = str(played)
            return run
        trial, recording = played.trial, _against(played.recording, clean)
        run.reason = _stray(trial) or trial.hang
        if not trial.struck.is_set():
            run.reason = run.reason or (
                "the fault never fired, because this run did not send that request. "
                "If the program cannot run twice at once, or keeps state outside the database, see --jobs 1"
            )
        try:
            truth = self._truth(recording)
        except CouldNotJudge as refusal:
            run.reason = str(refusal)
        else:
            # Whatever else went wrong, nothing undoes a second commit.
            if run.reason is None or (truth.outcome == "duplicate" and trial.struck.is_set()):
                run.outcome, run.reported, run.applied, run.reason = truth.outcome, truth.reported, truth.applied, None
                run.timed_out = trial.holder.reacted or trial.reported != "done" if point.is_slow else None
        if run.wrong or run.reason:
            run.output = str(trial.output)
        return run

    @uncollected()
    def _conclude(self, runs: list[Run], clean: Played, played: Sequence[Played]) -> None:
        result = self._result
        result.runs = runs
        result.recordings |= {each.recording.id: each.recording for each in played}
        comparison, wrong = Comparison(clean.recording), [run for run in runs if run.wrong]
        for run in wrong:
            run.differences = comparison.differences(result.recordings[run.point])
        truths = {run.point: self._truth(result.recordings[run.point]) for run in wrong}
        result.problems = problems(runs, result.recordings, truths, self._subject.reproduce)
        result.suggested_ignores = suggested_ignores((result.recordings[r.point], truths[r.point]) for r in wrong)
        result.not_compared = not_compared(clean.recording)
        if any(each.unheard for each in (clean, *played)):
            result.not_compared += ["NOTIFYs on channels whose names change from run to run"]
        if clean.trial.left_processes:
            result.caveats += [f"Background processes were ended {LINGER:g} s after their last request."]
        if values := comparison.stray_values([result.recordings[run.point] for run in runs if run.outcome == "once"]):
            result.caveats += [f"Look for yourself: the changes were as many as intended, but {values[0]}."]
        if patient := sum(run.timed_out is False for run in runs):
            slow = sum(run.timed_out is not None for run in runs)
            where = "" if patient == slow else f" at {patient} of {count(slow, 'slow point')}"
            result.caveats.insert(
                0,
                f"The client never timed out in {self._options.hold:g} s{where}, so its timeout path was not "
                f"tried{' there' if where else ''}. If it has a longer timeout, raise --hold.",
            )
        if result.problems:
            result.verdict = "unsafe"
        elif runs and all(run.reason is None for run in runs):
            result.verdict = "safe"
        else:
            result.reason = f"{sum(run.reason is not None for run in runs)} of {count(len(runs), 'run')} not judged"


def _against(recording: Recording, clean: Recording) -> Recording:
    recording.reference = Reference(started=clean.started, seconds=clean.seconds, changes={INTENT: changes_of(clean)})
    recording.tables = clean.tables | recording.tables
    return recording


def _stray(trial: Trial) -> str | None:
    if not trial.other_databases:
        return None
    name = trial.other_databases[0]
    return f'it tried to connect to the database "{name}", and only the one that it is given can be judged'
