"""The server that sweeps run on, and the databases that their set-ups build."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from functools import partial
from typing import Self

import psycopg

from indoubt.database.database import Database
from indoubt.database.shared import SharedCluster, Template
from indoubt.errors import BadInput, ServerFailed
from indoubt.inputs import read_text
from indoubt.postgres.server import Backend, Server, open_server
from indoubt.postgres.setup import Script, SetUp, run_setup
from indoubt.sweep.options import MOST_JOBS, Options
from indoubt.sweep.processes import Output, environment, start
from indoubt.text import plain
from indoubt.waiting import task_group
from indoubt.wire.proxy import PostgresProxy
from indoubt.wire.tap import Tap

CONNECTIONS = 384
"""For the programs of all runs together."""

_SETUP_DEADLINE = 300.0


class Lab:
    def __init__(self, server: Server, cluster: SharedCluster) -> None:
        self.server = server
        self.cluster = cluster
        self._templates: dict[Hashable, Template] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, backend: Backend) -> AsyncIterator[Self]:
        """Use it inside `without_pg_environment`."""
        async with open_server(backend, room=1) as server:
            try:
                async with SharedCluster.open(server, MOST_JOBS, CONNECTIONS // MOST_JOBS) as cluster:
                    yield cls(server, cluster)
            except psycopg.Error as error:
                raise ServerFailed(f"the server failed: {plain(str(error))}") from error

    async def template(self, options: Options) -> Template:
        """A file's is built once. A command's is built each time, since nothing says what the command reads."""
        deadline = max(options.deadline, _SETUP_DEADLINE)
        setup = SetUp((Script(read_text(options.setup), options.setup),) if options.setup else (), deadline)
        build = partial(self._build, setup, options.setup_command)
        if options.setup_command:
            return await self.cluster.template(build)
        if setup.identity not in self._templates:
            self._templates[setup.identity] = await self.cluster.template(build)
        return self._templates[setup.identity]

    async def _build(self, setup: SetUp, command: str | None, name: str) -> None:
        control = self.cluster.control
        await run_setup(self.server, control, name, setup)
        if command:
            async with Database.open(control, name) as database:
                await _migrate(database, command, setup.deadline)
        # The server then logs each NOTIFY's channel, even one that a trigger works out.
        await control.run(
            f"ALTER DATABASE {name} SET trace_notify = on; ALTER DATABASE {name} SET log_min_messages = debug1"
        )


async def _migrate(database: Database, command: str, deadline: float) -> None:
    """Through a proxy, which offers TLS and shows whether the command came here at all."""
    output = Output()
    async with task_group() as tasks:
        proxy = PostgresProxy(tasks, Tap(), lambda exchange: None, database)
        variables = environment(database.url(proxy.port), str(uuid.uuid4()))
        try:
            async with asyncio.timeout(deadline):
                async with start(["/bin/sh", "-c", command], variables, output) as started:
                    code = await started.exit_code()
                await proxy.wind_up()
        except TimeoutError:
            raise BadInput(f"--setup-command did not end within {deadline:g} s. Raise --deadline") from None
        finally:
            proxy.close()
    if code:
        raise BadInput(f"--setup-command exited with {code}: {plain(str(output)[-400:]) or 'it printed nothing'}")
    if not proxy.links:
        raise BadInput(
            "--setup-command never connected to the sweep's database, so it may be talking to a real one. "
            "Make it read DATABASE_URL or the PG* variables"
        )
