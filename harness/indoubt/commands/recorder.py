"""The part of `bench` that needs a server."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from indoubt.bench.runner import play_all
from indoubt.bench.scenario.case import Case
from indoubt.errors import Unsupported
from indoubt.postgres.server import Backend
from indoubt.recording import Recording
from indoubt.report.folder import OutputFolder
from indoubt.report.saved import recording_name
from indoubt.report.terminal import progress
from indoubt.run.engine import Engine
from indoubt.scoring.live import LiveChecker
from indoubt.scoring.results import Run
from indoubt.text import emit, plain
from indoubt.waiting import task_group

_BATCHES_AT_ONCE = 2  # one builds its image or ends its last runs while the other keeps the cores busy


async def record(
    batches: Iterator[Sequence[Case]],
    total: int,
    backend: Backend,
    jobs: int | None,
    live: Sequence[LiveChecker],
    folder: OutputFolder,
) -> Run:
    """Plays the cases and stages each recording as it arrives."""
    async with Engine.open(backend) as engine:
        server = engine.server
        emit(plain(f"PostgreSQL {server.version}, {server.backend} back end: {server.why}"))
        for checker in live:
            with suppress(Unsupported):
                checker.tools = server.psql.parent
        with progress("Playing", total) as advance:

            async def keep(recording: Recording) -> None:
                await asyncio.to_thread(folder.write, recording_name(recording.id), msgspec.json.encode(recording))
                advance()

            async def work() -> None:
                for cases in batches:
                    await play_all(cases, engine, keep, jobs=jobs, observers=live)

            async with task_group() as tasks:
                for _ in range(_BATCHES_AT_ONCE):
                    tasks.create_task(work())
        return Run(backend=server.backend, postgres=server.version)
