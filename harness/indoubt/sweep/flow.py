"""A sweep from start to finish: learn from a clean run, try each point, and judge each run against the clean ones."""

import time
from collections.abc import Collection

from indoubt.errors import CouldNotJudge, ServerFailed
from indoubt.run.engine import Engine
from indoubt.sweep import points
from indoubt.sweep.conclusion import conclude
from indoubt.sweep.judging import Judging
from indoubt.sweep.masking import Masker
from indoubt.sweep.options import Options
from indoubt.sweep.player import Player
from indoubt.sweep.points import Point
from indoubt.sweep.result import SWEEP_FORMAT, Sweep
from indoubt.sweep.setup import image_for
from indoubt.sweep.surroundings import Strayed, Surroundings
from indoubt.sweep.trial import Subject
from indoubt.sweep.trying import Progress, Trying
from indoubt.wire.faults import Above


async def sweep(engine: Engine, subject: Subject, options: Options, progress: Progress | None = None) -> Sweep:
    began = time.monotonic()
    result = Sweep(format=SWEEP_FORMAT, verdict="inconclusive", subject="", runs=[])
    with Surroundings.open(options) as surroundings:
        variables = surroundings.variables("postgresql://", "") | {"PGPASSWORD": engine.server.password}
        result.subject = Masker(variables).text(subject.title)
        try:
            async with image_for(engine, options, surroundings) as image:
                player = Player(engine, image, subject, surroundings, options)
                trying = Trying(player, Judging(player, options), options)
                try:
                    chosen, result.caveats = await _choose(trying.judging, options, _above(subject, options))
                    await trying.try_all(chosen, progress)
                except ServerFailed:
                    raise
                except CouldNotJudge as obstacle:
                    result.reason = str(obstacle)
                conclude(result, trying, subject, options, variables)
        except Strayed as in_the_set_up:
            result.reason = str(in_the_set_up)
        if result.runs:
            result.limits = _limits(_above(subject, options), surroundings.unwatched())
    result.seconds = round(time.monotonic() - began, 1)
    return result


def _above(subject: Subject, options: Options) -> Collection[Above]:
    if not options.rerun and not subject.is_called_again:
        return ()
    return ("runs-again", "overlaps", "kills") if subject.can_be_killed else ("runs-again", "overlaps")


def _limits(above: Collection[Above], unwatched: str | None) -> list[str]:
    limits = [] if above else ["only the program's own retries were tried (--rerun tries more)"]
    limits += [f"its other connections could not be watched ({unwatched})"] if unwatched else []
    return limits + ["it was not killed, since a function cannot be"] * (bool(above) and "kills" not in above)


async def _choose(judging: Judging, options: Options, above: Collection[Above]) -> tuple[list[Point], list[str]]:
    places = again = points.places_of(await judging.learn())
    if options.only is not None:
        return [points.find(options.only, places, above)], ["--only tries one point."]
    if any(place.name.occurrence > 1 for place in places):
        await judging.cleans.play_more()
        judging.ends()
        again = points.places_of(judging.cleans.recordings[-1])
    return points.choose(places, again, options, above)
