"""Plays cases on the engine, and gives each the clean runs that judging it takes."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from random import SystemRandom

import psycopg

from indoubt.bench import reference
from indoubt.bench.play.case import play_case, unplayed
from indoubt.bench.play.observer import Observer
from indoubt.bench.scenario.case import Case
from indoubt.errors import CouldNotJudge, ServerFailed, Unsupported
from indoubt.postgres.database import options
from indoubt.postgres.images import Image
from indoubt.recording import LiveAnswer, Recording
from indoubt.run.clean import CleanRunFailed, CleanRuns
from indoubt.run.engine import Engine
from indoubt.run.run import Run
from indoubt.truth.judge import MANY_CLEAN_RUNS, judge
from indoubt.waiting import task_group

_GROUPS_AT_ONCE = 40
_LARGEST_GROUP = 200  # its recordings stay in memory until all have been played


async def play_all(
    cases: Sequence[Case],
    engine: Engine,
    keep: Callable[[Recording], Awaitable[None]],
    *,
    jobs: int | None = None,
    observers: Sequence[Observer] = (),
) -> None:
    """`keep` gets each case's recording."""
    await _check_configs(cases, engine)
    files = {case.file.name: case.file for case in cases}
    identities = {name: reference.clean_identity(file) for name, file in files.items()}
    alike: dict[Hashable, list[Case]] = defaultdict(list)
    # A live checker must not be able to tell a case by its place in the order.
    for case in SystemRandom().sample(cases, len(cases)) if observers else cases:
        alike[identities[case.file.name], reference.value_settings(case)].append(case)
    groups = [same[at : at + _LARGEST_GROUP] for same in alike.values() for at in range(0, len(same), _LARGEST_GROUP)]
    if not observers:
        groups.sort(key=_place)
    users = Counter(group[0].file.setup.identity for group in groups)
    waiting = iter(groups)

    async def work() -> None:
        for group in waiting:
            setup = group[0].file.setup
            for recording in await _Group(group, engine, await engine.image(setup), jobs, observers).play():
                await keep(recording)
            users[setup.identity] -= 1
            if not users[setup.identity]:
                await engine.forget(setup)

    async with task_group() as tasks:
        for _ in range(min(jobs or _GROUPS_AT_ONCE, _GROUPS_AT_ONCE)):
            tasks.create_task(work())


class _Group:
    """Cases that share their clean runs."""

    def __init__(
        self, cases: list[Case], engine: Engine, image: Image, jobs: int | None, observers: Sequence[Observer]
    ) -> None:
        self._cases = cases
        self._engine = engine
        self._play = partial(engine.play, image, jobs=jobs)
        self._observers = observers
        self._cleans = CleanRuns(lambda moves: self._play(self._clean_run, move_sequences=moves))

    async def play(self) -> list[Recording]:
        try:
            async with task_group() as tasks:
                tasks.create_task(self._cleans.play_first())
                playing = [tasks.create_task(self._play_case(case)) for case in self._cases]
            recordings = [task.result() for task in playing]
            await self._vouch_for(recordings)
            recordings = [await self._confirmed(case, each) for case, each in zip(self._cases, recordings, strict=True)]
            for observer in self._observers:
                await self._add_answers(observer, recordings)
            return recordings
        except ServerFailed:
            raise
        except CouldNotJudge as error:
            return [_not_played(case, type(error)(f"in a clean run, {error}")) for case in self._cases]

    async def _clean_run(self, run: Run) -> Recording:
        case = self._cases[0]
        clean = await play_case(reference.clean_case(case), self._engine.server, run)
        if not self._cleans.recordings:
            reference.check(case.file, clean, run.catalog)
        for name, why in reference.failures(case.file, clean).items():
            raise CleanRunFailed(f'"{name}" failed, though it did not in the first: {why}')
        return clean

    async def _play_case(self, case: Case, *observers: Observer) -> Recording:
        def subject(run: Run) -> Awaitable[Recording]:
            return play_case(case, self._engine.server, run, observers, self._cleans.references[:1])

        try:
            return await self._play(subject, layout=case.file.scenario.layout)
        except CouldNotJudge as error:
            if isinstance(error, ServerFailed) and not observers:  # a live checker can wreck its own cluster
                raise
            return _not_played(case, error)

    async def _add_answers(self, observer: Observer, recordings: Sequence[Recording]) -> None:
        """It watches plays of its own, so that whatever it does changes no truth and nobody else's evidence."""
        played = [(case, each) for case, each in zip(self._cases, recordings, strict=True) if each.status == "played"]
        async with task_group() as tasks:
            watching = [tasks.create_task(self._play_case(case, observer)) for case, _ in played]
        await self._vouch_for(plays := [task.result() for task in watching])
        for (_, recording), own in zip(played, plays, strict=True):
            recording.live[observer.name] = own.live.pop(observer.name, LiveAnswer())
            recording.live[observer.name].play = own

    async def _vouch_for(self, recordings: Sequence[Recording]) -> None:
        await self._cleans.vouch_for([each for each in recordings if each.status == "played"], _clean_runs_needed)

    async def _confirmed(self, case: Case, recording: Recording) -> Recording:
        """A difference in value alone must come again before a fault is blamed for it."""
        if len(recording.references) < MANY_CLEAN_RUNS or _clean_runs_needed(recording) < MANY_CLEAN_RUNS:
            return recording
        again = await self._play_case(case)
        await self._vouch_for([again])
        with suppress(CouldNotJudge):
            outcomes = [[truth.outcome for truth in judge(each).values()] for each in (recording, again)]
            if again.status == "played" and outcomes[0] == outcomes[1]:
                return recording
        first = recording.references[0]
        if again.status == "played" and recording.started < first.started + first.seconds:
            # A coarse clock may have ticked between this run and all the clean runs. The replay lies among them.
            return await self._confirmed(case, again)
        cause = "a value differed from the clean runs' once and not when it was played again. Ignore what is random"
        return _not_played(case, CouldNotJudge(cause))


def _clean_runs_needed(recording: Recording) -> int:
    try:
        return max(truth.clean_runs_needed for truth in judge(recording).values())
    except CouldNotJudge:  # scoring will say why
        return 1


def _not_played(case: Case, obstacle: CouldNotJudge) -> Recording:
    recording = unplayed(case)
    recording.status, recording.reason = "skipped" if isinstance(obstacle, Unsupported) else "broken", str(obstacle)
    return recording


def _place(group: list[Case]) -> tuple[bool, int]:
    """Scenarios that wait on real timers go first, so that the quick ones play while they sleep.

    Those with one set-up go together, so that they use the same few copies of its image.
    """
    intents = (intent for case in group for intent in case.file.scenario.intents.values())
    reactions = {
        fault.strike.fault.at_timeout for each in intents if each.timeout != "blocked" for fault in each.faults
    }
    return not any(reactions), hash(group[0].file.setup.identity)


async def _check_configs(cases: Sequence[Case], engine: Engine) -> None:
    if not (configured := {options(case.settings): case for case in cases if case.settings}):
        return
    async with engine.server.cluster({}) as node:
        for settings, case in configured.items():
            try:
                await (await psycopg.AsyncConnection.connect(node.conninfo(), options=settings)).close()
            except psycopg.OperationalError as error:
                if "FATAL:" not in str(error):
                    raise ServerFailed(f"the server failed: {' '.join(str(error).split())}") from error
                cause = " ".join(str(error).rpartition("FATAL:")[2].split())
                said = f'the server refuses config "{case.config}": {cause}'
                raise case.file.document.error(("configs",), said) from None
