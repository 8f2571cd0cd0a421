"""Plays scenarios given as text on a real server."""

import asyncio
import textwrap

from indoubt.bench.play.runner import play_all

from indoubt.bench.cases import load_cases
from indoubt.postgres.server import open_server, without_pg_environment
from indoubt.truth.judge import judge


def write(folder, **scenarios):
    """Underscores in a name become hyphens."""
    for name, text in scenarios.items():
        (folder / f"{name.replace('_', '-')}.yaml").write_text(textwrap.dedent(text))
    return folder


def play_cases(cases, backend="embedded", **options):
    """Recordings by case id."""

    async def play():
        async with open_server(backend) as server:
            return {recording.id: recording async for recording in play_all(cases, server, **options)}

    with without_pg_environment():
        return asyncio.run(play())


def play(folder, backend="embedded", **scenarios):
    return play_cases(load_cases([write(folder, **scenarios)]), backend)


def outcomes(recording):
    assert recording.status == "played", recording.reason
    return {name: truth.outcome for name, truth in judge(recording).items()}
