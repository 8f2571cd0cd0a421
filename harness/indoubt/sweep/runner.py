"""Plays one sweep's runs, side by side but never so many that they disturb each other."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import psutil

from indoubt.database.shared import Template
from indoubt.errors import CouldNotJudge, ServerFailed
from indoubt.recording import Recording
from indoubt.run.attribution import is_two_phase
from indoubt.sweep.lab import CONNECTIONS, Lab
from indoubt.sweep.options import Options
from indoubt.sweep.points import Point
from indoubt.sweep.trial import Subject, Trial
from indoubt.waiting import first, task_group

_ALIVE_AT_ONCE = 16
_MEMORY_FOR_A_RUN = 200 * 2**20
_REPLAYS = 2
_HOPELESS = 3
_LOOK_EVERY = 0.1
_MOSTLY = 0.65


@dataclass
class Played:
    trial: Trial
    recording: Recording
    unheard: set[str] = field(default_factory=set)
    """Channels that it notified and that nobody listened to."""


class Runner:
    def __init__(self, lab: Lab, template: Template, subject: Subject, options: Options) -> None:
        self.channels: set[str] = set()
        self._lab = lab
        self._template = template
        self._subject = subject
        self._options = options
        self._clean: Played | None = None
        self._learning = True
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._cores = asyncio.Semaphore(cores + 1)  # a run also waits, for its server and between its retries

    async def play_clean(self) -> Played:
        played = await self._play_listening(None)
        self._clean = self._clean or played
        return played

    async def play_all(self, points: Sequence[Point], advance: Callable[[], None]) -> list[Played | CouldNotJudge]:
        results: dict[str, Played | CouldNotJudge] = {}
        # Runs that hold a message go first, so that the others play while they wait.
        waiting = iter(sorted(points, key=lambda point: not point.is_slow))

        async def work() -> None:
            for point in waiting:
                results[str(point)] = await self._try(point)
                advance()

        async with task_group() as tasks:
            for _ in range(self._jobs()):
                tasks.create_task(work())
        # A race, or another copy of the program, may have kept a fault from firing. These runs now play alone.
        failures = 0
        for point in points:
            for _ in range(_REPLAYS):
                if _missed(results[str(point)]) and failures < _HOPELESS:
                    results[str(point)] = await self._try(point)
            failures += _missed(results[str(point)])
        return [results[str(point)] for point in points]

    def _jobs(self) -> int:
        assert self._clean
        if is_two_phase(request.sql for request in self._clean.recording.requests):
            return 1
        affordable = min(_ALIVE_AT_ONCE, psutil.virtual_memory().available // 2 // _MEMORY_FOR_A_RUN)
        connectable = CONNECTIONS // (2 * self._clean.trial.most_connections + 1)
        return max(1, min(self._options.jobs or affordable, connectable))

    async def _try(self, point: Point) -> Played | CouldNotJudge:
        try:
            return await self._play_listening(point)
        except ServerFailed:
            raise
        except CouldNotJudge as error:
            return error

    async def _play_listening(self, point: Point | None) -> Played:
        """A channel is learnt only by being notified, so a run that shows a new one is played again."""
        played = await self._play(point)
        if played.unheard and self._learning and not played.trial.hang:
            self.channels |= played.unheard
            played = await self._play(point)
            self._learning = self._learning and not played.unheard  # or else their names change from run to run
        return played

    async def _play(self, point: Point | None) -> Played:
        channels = set(self.channels)
        async with self._lab.cluster.site(self._template) as site:
            trial = Trial(site, self._options, point, self._clean.trial if self._clean else None)
            await self._cores.acquire()
            using_a_core = asyncio.create_task(self._until_it_rests(trial))
            using_a_core.add_done_callback(lambda _: self._cores.release())
            try:
                recording = await trial.play(self._subject, channels)
            finally:
                using_a_core.cancel()
        return Played(trial, recording, trial.channels - channels)

    async def _until_it_rests(self, trial: Trial) -> None:
        await first(trial.holder.began.wait(), _machine_has_room(), self._overdue(trial))

    async def _overdue(self, trial: Trial) -> None:
        """A run that goes on for this long after its fault is backing off, or hangs."""
        await trial.struck.wait()
        await asyncio.sleep(1 + 3 * self._clean.recording.seconds if self._clean else 0)


async def _machine_has_room() -> None:
    """Returns once the processors are mostly idle, as they are while programs sleep."""
    before = psutil.cpu_times()
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        now = psutil.cpu_times()
        if now.idle - before.idle > _MOSTLY * (sum(now) - sum(before)):
            return
        before = now


def _missed(result: Played | CouldNotJudge) -> bool:
    return isinstance(result, Played) and not result.trial.struck.is_set() and not result.trial.hang
