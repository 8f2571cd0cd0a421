"""Plays the subject once on the engine, with a fault or with none."""

import asyncio
from functools import partial

import psutil

from indoubt.postgres.images import Image
from indoubt.run.engine import Engine
from indoubt.run.run import Run
from indoubt.sweep.holding import Patience
from indoubt.sweep.options import Options
from indoubt.sweep.points import Point
from indoubt.sweep.surroundings import Strayed, Surroundings
from indoubt.sweep.trial import Subject, Trial
from indoubt.waiting import first

_LOOK_EVERY = 0.1
_MOSTLY = 0.65


class Player:
    def __init__(
        self, engine: Engine, image: Image, subject: Subject, surroundings: Surroundings, options: Options
    ) -> None:
        self.channels: set[str] = set()
        self.channels_vary = False
        """Whether the names of some change from run to run, so that they cannot be listened to."""
        self.clean: Trial | None = None
        """The first clean run."""
        self.latest: Trial | None = None
        """The run whose output explains why the sweep stopped, if it does: one that strayed, or else a clean one."""
        self._has_strayed = False
        self.playing: set[Trial] = set()
        self.alone = False
        """Whether every run is to play alone."""
        self._surroundings = surroundings
        self._engine = engine
        self._image = image
        self._subject = subject
        self._options = options

    async def play(
        self, point: Point | None, patience: Patience, *, alone: bool = False, move_sequences: int = 0
    ) -> Trial:
        """A channel is learnt only by being notified, so a run that shows a new one is played again."""
        jobs = 1 if alone or self.alone else self._options.jobs
        once = partial(
            self._engine.play,
            self._image,
            partial(self._trial, point, patience),
            move_sequences=move_sequences,
            jobs=jobs,
        )
        trial = await once()
        if trial.unheard and not self.channels_vary and not trial.hang:
            self.channels |= trial.unheard
            trial = await once()
            self.channels_vary |= bool(trial.unheard)
        self.clean = self.clean or trial
        return trial

    async def _trial(self, point: Point | None, patience: Patience, run: Run) -> Trial:
        trial = Trial(run, self._subject, self._surroundings, self._options, point, patience, self.clean)
        self.playing.add(trial)
        resting = asyncio.create_task(self._rest_when_idle(trial))
        try:
            await trial.play(sorted(self.channels))
        except Strayed:
            self.latest = self.latest if self._has_strayed else trial
            self._has_strayed = True
            raise
        finally:
            resting.cancel()
            self.playing.remove(trial)
        self.latest = self.latest if point or self._has_strayed else trial
        return trial

    async def _rest_when_idle(self, trial: Trial) -> None:
        await first(trial.holder.began.wait(), _machine_has_room(), self._overdue(trial))
        trial.run.turn.rest()

    async def _overdue(self, trial: Trial) -> None:
        """A run that goes on for this long after its fault is backing off, or hangs."""
        await trial.struck.wait()
        await asyncio.sleep(1 + 3 * self.clean.recording.seconds if self.clean else 0)


async def _machine_has_room() -> None:
    """Returns once the processors are mostly idle, as they are while programs sleep."""
    before = psutil.cpu_times()
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        now = psutil.cpu_times()
        if now.idle - before.idle > _MOSTLY * (sum(now) - sum(before)):
            return
        before = now
