"""A sweep from start to finish: learn from a clean run, try each point, and judge each run against the clean ones."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from indoubt.errors import CouldNotJudge, ServerFailed
from indoubt.run.engine import Engine
from indoubt.sweep import points
from indoubt.sweep.conclusion import conclude
from indoubt.sweep.judging import Judging, Tried
from indoubt.sweep.options import Options
from indoubt.sweep.player import Player
from indoubt.sweep.points import Point
from indoubt.sweep.result import CLEAN, SWEEP_FORMAT, Sweep
from indoubt.sweep.setup import image_for
from indoubt.sweep.trial import Subject
from indoubt.truth.judge import MANY_CLEAN_RUNS
from indoubt.waiting import task_group

Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Is told how many runs there will be, and gives the function that counts one."""

_REPLAYS = 2
_HOPELESS = 3


async def sweep(
    engine: Engine, subject: Subject, options: Options, progress: Progress = lambda _: nullcontext(lambda: None)
) -> Sweep:
    began = time.monotonic()
    result = Sweep(format=SWEEP_FORMAT, verdict="inconclusive", subject=subject.title, runs=[])
    async with image_for(engine, options) as image:
        player = Player(engine, image, subject, options)
        judging = Judging(player, options)
        try:
            chosen, result.caveats = await _choose(judging, options)
            with progress(len(chosen)) as advance:
                runs = await _try_all(chosen, player, judging, advance)
            conclude(result, runs, judging, player, subject, options)
        except ServerFailed:
            raise
        except CouldNotJudge as obstacle:
            result.reason, result.output = str(obstacle), judging.output
        if player.clean:
            result.recordings = {CLEAN: player.clean.recording} | result.recordings
    result.seconds = round(time.monotonic() - began, 1)
    return result


async def _choose(judging: Judging, options: Options) -> tuple[list[Point], list[str]]:
    places = again = points.places_of(await judging.learn())
    if options.only is not None:
        return [points.find(options.only, places)], ["--only tries one point."]
    if any(place.name.occurrence > 1 for place in places):
        await judging.cleans.play_more()
        judging.ends()
        again = points.places_of(judging.cleans.recordings[-1])
    return points.choose(places, again, options)


async def _try_all(chosen: list[Point], player: Player, judging: Judging, advance: Callable[[], None]) -> list[Tried]:
    runs = {str(point): Tried(point) for point in chosen}

    async def play(point: Point, *, alone: bool = False) -> Tried:
        try:
            runs[str(point)] = Tried(point, await player.play(point, alone=alone))
        except ServerFailed:
            raise
        except CouldNotJudge as obstacle:
            runs[str(point)] = Tried(point, obstacle=str(obstacle))
        return runs[str(point)]

    async with task_group() as tasks:
        # Runs that hold a message go first, so that the others play while they wait.
        for point in sorted(chosen, key=lambda point: not point.is_slow):
            tasks.create_task(play(point)).add_done_callback(lambda _: advance())
    # A race, or another copy of the program, may have kept a fault from firing. These runs now play alone.
    failures = 0
    for point in chosen:
        for _ in range(_REPLAYS):
            if _missed(runs[str(point)]) and failures < _HOPELESS:
                await play(point, alone=True)
        failures += _missed(runs[str(point)])
    await judging.settle(list(runs.values()))
    # A difference in value alone must come again before a fault is blamed for it.
    for tried in [each for each in runs.values() if each.truth and each.truth.clean_runs_needed == MANY_CLEAN_RUNS]:
        judging.judge(again := await play(tried.point, alone=True))
        if again.wrong:
            break
        again.obstacle = "a value differed from the clean runs' once, and not when the run was played again"
    return list(runs.values())


def _missed(tried: Tried) -> bool:
    return tried.trial is not None and not tried.trial.struck.is_set() and not tried.trial.hang
