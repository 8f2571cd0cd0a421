"""The part of `bench` that needs a server."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress

import msgspec

from indoubt.bench.cases import Case
from indoubt.bench.play.runner import play_all
from indoubt.errors import Unsupported
from indoubt.postgres.server import Backend, open_server
from indoubt.report.folder import OutputFolder
from indoubt.report.saved import recording_name
from indoubt.report.terminal import progress
from indoubt.scoring.live import LiveChecker
from indoubt.scoring.results import Run
from indoubt.text import emit, plain


async def record(
    cases: Sequence[Case], backend: Backend, jobs: int | None, live: Sequence[LiveChecker], folder: OutputFolder
) -> Run:
    """Plays the cases and stages each recording as it arrives."""
    async with open_server(backend) as server:
        emit(plain(f"PostgreSQL {server.version}, {server.backend} back end: {server.why}"))
        for checker in live:
            with suppress(Unsupported):
                checker.tools = server.psql.parent
        with progress("Playing", len(cases)) as advance:
            async with aclosing(play_all(cases, server, jobs=jobs, observers=live)) as recordings:
                async for recording in recordings:
                    name, content = recording_name(recording.id), msgspec.json.encode(recording)
                    await asyncio.to_thread(folder.write, name, content)
                    advance()
        return Run(backend=server.backend, postgres=server.version)
