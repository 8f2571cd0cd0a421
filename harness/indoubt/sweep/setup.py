"""Builds the image that a sweep's runs start from."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from indoubt.errors import BadInput
from indoubt.inputs import read_text
from indoubt.postgres.images import Image
from indoubt.postgres.setup import Script, SetUp
from indoubt.run.engine import Engine
from indoubt.run.upstream import TracedDatabase
from indoubt.sweep.masking import Masker
from indoubt.sweep.options import Options
from indoubt.sweep.processes import Output, start
from indoubt.sweep.surroundings import Surroundings
from indoubt.text import plain
from indoubt.waiting import first, task_group
from indoubt.wire.proxy import PostgresProxy
from indoubt.wire.tap import Tap

_DATABASE = "swept"  # not `postgres`, where programs go to make or drop their own
_CONNECTIONS = 400
_DEADLINE = 300.0
# The server then logs each NOTIFY's channel, even one that a trigger works out.
_LOG_NOTIFIES = Script(
    f"ALTER DATABASE {_DATABASE} SET trace_notify = on; ALTER DATABASE {_DATABASE} SET log_min_messages = debug1",
    Path(),
)


@asynccontextmanager
async def image_for(engine: Engine, options: Options, surroundings: Surroundings) -> AsyncIterator[Image]:
    """A file's is built once. A command's is built each time, since nothing says what the command reads."""
    scripts = [Script(read_text(options.setup), options.setup)] if options.setup else []
    setup = SetUp({_DATABASE: (*scripts, _LOG_NOTIFIES)}, max(options.deadline, _DEADLINE), _CONNECTIONS)
    if not options.setup_command:
        yield await engine.image(setup)
        return
    image = await engine.build(setup, partial(_migrate, options.setup_command, setup.deadline, surroundings))
    try:
        yield image
    finally:
        await engine.discard(image)


async def _migrate(command: str, deadline: float, surroundings: Surroundings, database: TracedDatabase) -> None:
    """Through a proxy, which offers TLS and shows whether the command came here at all."""
    output, tag = Output(), str(uuid.uuid4())
    async with task_group() as tasks:
        with closing(PostgresProxy(tasks, Tap(), lambda exchange: None, database)) as proxy:
            surroundings.give(proxy.port)
            variables = surroundings.variables(database.url(proxy.port), tag)
            try:
                async with asyncio.timeout(deadline):
                    async with start(["/bin/sh", "-c", command], variables, surroundings.ledger, output) as started:
                        await first(ending := asyncio.ensure_future(started.exit_code()), surroundings.refusal())
                    await proxy.wind_up()
            except TimeoutError:
                raise BadInput(f"--setup-command did not end within {deadline:g} s. Raise --deadline") from None
            finally:
                surroundings.require_no_stray(tag, "--setup-command")
    if code := ending.result():
        said = plain(output.shown(Masker(variables, (), command).text)[-400:])
        raise BadInput(f"--setup-command exited with {code}: {said or 'it printed nothing'}")
    if not proxy.links:
        raise BadInput(
            "--setup-command never connected to the sweep's database, so it may be talking to a real one. "
            "Make it read DATABASE_URL or the PG* variables"
        )
