"""Plays scenarios given as text on a real server."""

import asyncio
import json
import textwrap

from indoubt.bench.cases import load_cases
from indoubt.bench.runner import play_all
from indoubt.postgres.server import without_pg_environment
from indoubt.run.engine import Engine
from indoubt.truth.judge import judge


def write(folder, **scenarios):
    """Underscores in a name become hyphens."""
    for name, text in scenarios.items():
        (folder / f"{name.replace('_', '-')}.yaml").write_text(textwrap.dedent(text))
    return folder


def play_cases(cases, backend="embedded", **options):
    """Recordings by case id."""
    recordings = {}

    async def keep(recording):
        recordings[recording.id] = recording

    async def play():
        async with Engine.open(backend) as engine:
            await play_all(cases, engine, keep, **options)

    with without_pg_environment():
        asyncio.run(play())
    return recordings


def play(folder, backend="embedded", **scenarios):
    return play_cases(load_cases([write(folder, **scenarios)]), backend)


def outcomes(recording):
    assert recording.status == "played", recording.reason
    return {name: truth.outcome for name, truth in judge(recording).items()}


def one_write(setup, sql, faults=("drop-reply",), keys=None, **intent):
    """The text of a scenario whose one intent is called `it`. `keys` are further keys of the scenario."""
    intents = {"it": {"sql": sql, "faults": list(faults), **intent}}
    return json.dumps({"title": "t", "setup": setup, "configs": ["default"], "intents": intents} | (keys or {}))


def play_each(folder, scenarios):
    """Recordings by scenario name, for scenarios of one case each."""
    return {id.partition("/")[0]: recording for id, recording in play(folder, **scenarios).items()}
