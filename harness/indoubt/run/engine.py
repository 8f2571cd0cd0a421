"""The one engine. A benchmark case, a clean run and a sweep's run are all played here."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from typing import Self, TypeVar

import psycopg

from indoubt.errors import CouldNotJudge, OutOfOrder, ServerFailed
from indoubt.postgres.database import Database
from indoubt.postgres.images import Image, build_image
from indoubt.postgres.server import Backend, Server, open_server
from indoubt.postgres.setup import SetUp
from indoubt.recording import Row
from indoubt.run.emptied import read_rows
from indoubt.run.run import Run
from indoubt.run.scheduler import Scheduler
from indoubt.run.topology import Layout
from indoubt.run.upstream import TracedDatabase

REPLAYS = 3
DOCKER_ROOM = 32

_ONE_NODE = Layout()
# The setting is for the sequences that the run itself makes.
_MOVE_SEQUENCES = """
SELECT indoubt.move_sequence(seqrelid, {0}) FROM pg_sequence;
DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET indoubt.move_sequences = {0}', current_database()); END$$
"""

T = TypeVar("T")


class Engine:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._scheduler = Scheduler(server.room - 1)  # one is kept for reading an image, which a run may wait for
        self._images: dict[Hashable, Image] = {}
        self._building: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._rows: dict[Image, dict[str, list[Row]]] = defaultdict(dict)
        self._reading = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(cls, backend: Backend) -> AsyncIterator[Self]:
        """Use it inside `without_pg_environment`."""
        async with open_server(backend, DOCKER_ROOM) as server:
            yield cls(server)

    async def image(self, setup: SetUp) -> Image:
        """Equal set-ups share one build, since a second might hold other ids and times."""
        async with self._building[key := setup.identity]:
            if key not in self._images:
                self._images[key] = await self.build(setup)
            return self._images[key]

    async def build(self, setup: SetUp, then: Callable[[TracedDatabase], Awaitable[None]] | None = None) -> Image:
        async def go_on(database: Database) -> None:
            if then:
                await then(TracedDatabase(database.node, database.name, database.admin))

        async with self._scheduler.turn():
            try:
                return await build_image(self.server, setup, go_on)
            except psycopg.Error as error:
                raise ServerFailed(f"the server failed during the set-up: {_one_line(error)}") from error

    async def forget(self, setup: SetUp) -> None:
        """Nothing more is played from it."""
        self._building.pop(setup.identity, None)
        if image := self._images.pop(setup.identity, None):
            await self.discard(image)

    async def discard(self, image: Image) -> None:
        self._rows.pop(image, None)
        await self.server.remove(image.folder)

    async def play(
        self,
        image: Image,
        subject: Callable[[Run], Awaitable[T]],
        *,
        layout: Layout = _ONE_NODE,
        move_sequences: int = 0,
        jobs: int | None = None,
    ) -> T:
        """Gives the subject a run, and another if events came out of order. With `jobs=1` it plays alone."""
        for replay in range(REPLAYS + 1):
            try:
                async with self._start(image, layout, 1 if replay > 1 else jobs) as run:
                    if move_sequences:
                        await run.database.run(_MOVE_SEQUENCES.format(move_sequences))
                    return await subject(run)
            except (OutOfOrder, psycopg.OperationalError) as error:
                cause = _one_line(error)
                # A lost connection is one run's trouble, and a full disk is not.
                if (getattr(error, "sqlstate", None) or "").startswith(("53", "58")):
                    raise ServerFailed(f"the server failed: {cause}") from error
            except psycopg.Error as error:
                raise CouldNotJudge(f"the harness could not read the run: {_one_line(error)}") from error
        raise CouldNotJudge(f"{cause} (played {REPLAYS + 1} times)")

    @asynccontextmanager
    async def _start(self, image: Image, layout: Layout, jobs: int | None) -> AsyncIterator[Run]:
        folder = image.folder
        async with (
            self._scheduler.turn(layout.nodes, folder.size, folder.room, jobs) as turn,
            self.server.cluster(image.settings | layout.settings, layout.nodes, folder) as node,
            AsyncExitStack() as connections,
        ):
            run = Run(image, layout, turn, partial(self._rows_in, image), connections)
            await run.servers.lay_out(node)
            yield run

    async def _rows_in(self, image: Image, table: str) -> list[Row]:
        async with self._reading:
            if table not in self._rows[image]:
                async with (
                    self.server.cluster(image.settings, 1, image.folder) as node,
                    aclosing(await Database.connect(node, image.database)) as database,
                ):
                    self._rows[image][table] = await read_rows(database, table, image.catalog[table].oid)
            return self._rows[image][table]


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
