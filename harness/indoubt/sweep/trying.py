"""Tries the points, and plays runs again until each outcome stands on evidence.

Runs play side by side, so one may go wrong because of another, through a port or a file that they share. A run that
went wrong or could not be judged is therefore played again alone. If that puts several right, the runs disturb each
other, and from then on they all play alone.
"""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from indoubt.errors import CouldNotJudge, ServerFailed
from indoubt.sweep.findings import Finding, findings_of, shows
from indoubt.sweep.holding import Patience
from indoubt.sweep.judging import Judging, Tried
from indoubt.sweep.options import Options
from indoubt.sweep.player import Player
from indoubt.sweep.points import Point
from indoubt.sweep.surroundings import Strayed
from indoubt.truth.judge import MANY_CLEAN_RUNS
from indoubt.waiting import task_group

BRIEF_HOLD = 1.0
"""Once the verdict is `unsafe`, waiting cannot change it."""

_REPLAYS = 2
_HOPELESS = 3
_PROOF_OF_DISTURBANCE = 2
_COPIES = 6
_CLEAN_RUNS_FOR_A_RARE_VALUE = 40
_WORTH_A_WORD = 3.0


class Progress(Protocol):
    def runs(self, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Gives the function that counts one."""

    def waiting(self, seconds: float) -> None:
        """Called once, if runs sit idle for up to this long."""


class Trying:
    def __init__(self, player: Player, judging: Judging, options: Options) -> None:
        self.player, self.judging = player, judging
        self.runs: dict[str, Tried] = {}
        self.confirmed: set[Hashable] = set()
        """The signatures of the findings that came again."""
        self.disturbed = False
        self._hold = options.hold
        self._patience = Patience(options.hold)
        self._put_right: list[Tried] = []
        """Runs that went wrong beside others and not alone."""

    async def try_all(self, chosen: Sequence[Point], progress: Progress | None) -> None:
        """Faults that hold nothing go first, since their findings spare the others their wait."""
        holding = sorted((point for point in chosen if point.strike.fault.holds), key=lambda point: not point.is_slow)
        waves = [wave for wave in ([point for point in chosen if not point.strike.fault.holds], holding) if wave]
        telling = asyncio.create_task(self._tell_of_waiting(progress))
        try:
            with progress.runs(len(chosen)) if progress else nullcontext(lambda: None) as advance:
                for wave in waves:
                    await self._try(wave, advance, is_last=wave is waves[-1])
            while not self.confirmed and (hurried := self.hurried()):
                self._patience = Patience(self._hold)
                await self._try([each.point for each in hurried], lambda: None, is_last=True, may_hurry=False)
            await self._account_for_a_lone_misfit()
        finally:
            telling.cancel()
        self.runs = {str(point): self.runs[str(point)] for point in chosen}

    def hurried(self) -> list[Tried]:
        """The runs whose hold was cut short."""
        limits = ((each, each.trial.holder.ran_out_at) for each in self.runs.values() if each.trial)
        return [each for each, limit in limits if limit is not None and limit < self._hold]

    async def _try(
        self, wave: Sequence[Point], advance: Callable[[], None], *, is_last: bool, may_hurry: bool = True
    ) -> None:
        async def play(point: Point) -> Tried:
            tried = await self._play(point, self._patience)
            advance()
            if may_hurry and point.strike.fault.holds and self._patience.seconds > BRIEF_HOLD:
                needed = await asyncio.to_thread(self.judging.judge, tried)
                if tried.wrong and needed < MANY_CLEAN_RUNS:
                    self._patience.seconds = BRIEF_HOLD
            return tried

        async with task_group() as tasks:
            playing = [tasks.create_task(play(point)) for point in wave]
        await self._keep([task.result() for task in playing], must_agree=is_last and not self.confirmed)
        await self._replay_the_flawed()
        await self._confirm_findings()
        if self.disturbed:
            await self._replay_alone(each for each in self.runs.values() if each.had_company)
            await self._confirm_findings()
        self._patience.seconds = min(self._hold, BRIEF_HOLD) if self.confirmed else self._hold

    async def _play(self, point: Point, patience: Patience, *, alone: bool = False) -> Tried:
        try:
            return Tried(point, await self.player.play(point, patience, alone=alone))
        except (ServerFailed, Strayed):
            raise
        except CouldNotJudge as obstacle:
            return Tried(point, obstacle=str(obstacle))

    async def _again(self, tried: Tried, *, alone: bool = True) -> Tried:
        """With the patience that it had."""
        limit = tried.trial.holder.ran_out_at if tried.trial else None
        self.judging.judge(again := await self._play(tried.point, Patience(limit or self._hold), alone=alone))
        return again

    async def _keep(self, runs: Sequence[Tried], *, must_agree: bool = False) -> None:
        await self.judging.settle(runs, must_agree=must_agree)
        self.runs |= {str(each.point): each for each in runs}

    async def _replay_alone(self, runs: Iterable[Tried]) -> None:
        await self._keep([await self._again(each) for each in list(runs)], must_agree=True)

    def _note_put_right(self, tried: Tried) -> None:
        self._put_right.append(tried)
        if len(self._put_right) >= _PROOF_OF_DISTURBANCE or (tried.trial and tried.trial.hang):
            self.disturbed = self.player.alone = True

    async def _replay_the_flawed(self) -> None:
        failures = 0
        for tried in [each for each in self.runs.values() if each.trial and each.reason and not each.obstacle]:
            if self.disturbed or failures >= _HOPELESS:
                return
            assert tried.trial
            latest = tried
            for _ in range(tried.had_company if tried.trial.hang else _REPLAYS):
                if latest.reason:
                    latest = await self._again(latest)
            if latest is not tried:
                await self._keep([latest])
            failures += latest.reason is not None
            # A run that succeeded without sending the request lost a race of its own.
            if (
                not latest.reason
                and tried.had_company
                and (tried.trial.struck.is_set() or tried.trial.reported != "done")
            ):
                self._note_put_right(tried)

    async def _confirm_findings(self) -> None:
        was_disturbed = self.disturbed
        while self.disturbed == was_disturbed and (finding := self._unconfirmed()):
            example = finding.runs[0]
            if self.disturbed and example.had_company:
                return
            # A difference in value alone may be a random value that is rare, so it must come twice more.
            for _ in range(_REPLAYS if finding.by_chance else example.had_company):
                if not shows(again := await self._again(example), finding):
                    await self._withdraw(example, again, by_chance=finding.by_chance)
                    break
            else:
                self.confirmed.add(finding.signature)

    def _unconfirmed(self) -> Finding | None:
        return next((each for each in findings_of(self.runs.values()) if each.signature not in self.confirmed), None)

    async def _withdraw(self, example: Tried, again: Tried, *, by_chance: bool) -> None:
        """The example did not come again."""
        if by_chance and len(self.judging.cleans.references) < _CLEAN_RUNS_FOR_A_RARE_VALUE:
            await self.judging.cleans.play_more(_CLEAN_RUNS_FOR_A_RARE_VALUE)
            await self._keep([each for each in self.runs.values() if each.wrong])
        if example.wrong and example.had_company:
            await self._keep([again])
            if not again.wrong:
                self._note_put_right(example)
        elif example.wrong:
            example.obstacle = _came_once(example)

    async def _account_for_a_lone_misfit(self) -> None:
        """One wrong run that was fine alone shows no disturbance yet. Unless copies of it do, it stays in doubt."""
        for tried in (each for each in self._put_right if each.wrong and not self.disturbed):
            async with task_group() as tasks:
                playing = [tasks.create_task(self._again(tried, alone=False)) for _ in range(_COPIES)]
            await self.judging.settle(copies := [task.result() for task in playing], must_agree=False)
            if not self.confirmed and any(each.wrong for each in copies):
                self.disturbed = self.player.alone = True
                await self._replay_alone(each for each in self.runs.values() if each.had_company)
                await self._confirm_findings()
                return
            tried.obstacle = _came_once(tried)
            self.runs[str(tried.point)] = tried

    async def _tell_of_waiting(self, progress: Progress | None) -> None:
        while progress:
            await asyncio.sleep(_WORTH_A_WORD / 6)
            if any(trial.holder.waited > _WORTH_A_WORD for trial in self.player.playing):
                progress.waiting(self._hold)
                return


def _came_once(tried: Tried) -> str:
    assert tried.truth
    return (
        f"it ended as {tried.truth.outcome} once, and not when it was played again. "
        "Look for a race in the program, or --ignore what is random"
    )
