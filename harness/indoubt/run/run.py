"""One run: a cluster of its own, proxies in front of it, and a subject that talks to them. It ends as a recording."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress

from psycopg import sql

from indoubt.errors import CouldNotJudge, ServerFailed
from indoubt.postgres.catalog import read_catalog
from indoubt.postgres.images import Image
from indoubt.recording import DDL, Intent, Recording, Row, Table
from indoubt.run import unseen
from indoubt.run.commits import CommitLog, as_recorded
from indoubt.run.emptied import add_implied_deletes
from indoubt.run.scheduler import Turn
from indoubt.run.topology import Layout, Topology
from indoubt.run.upstream import TracedDatabase
from indoubt.waiting import task_group
from indoubt.wire.link import Plan
from indoubt.wire.proxy import PostgresProxy
from indoubt.wire.tap import Tap


class Run:
    def __init__(
        self,
        image: Image,
        layout: Layout,
        turn: Turn,
        rows_in_image: Callable[[str], Awaitable[list[Row]]],
        stack: AsyncExitStack,
    ) -> None:
        self.image = image
        self.turn = turn
        self.catalog = image.catalog
        self.tap = Tap()
        self.tasks: asyncio.TaskGroup
        self.unsettled: str | None = None
        """Says so if the server had to be stopped in the middle of the subject's SQL."""
        self.commits = CommitLog(self.tap)
        self.servers = Topology(image, layout, self.commits, self.tap, stack)
        self._rows_in_image = rows_in_image
        self._proxies: list[PostgresProxy] = []

    @property
    def database(self) -> TracedDatabase:
        return self.servers.database

    def proxy(self, plan: Plan, database: TracedDatabase | None = None) -> PostgresProxy:
        self._proxies.append(PostgresProxy(self.tasks, self.tap, plan, database or self.database))
        return self._proxies[-1]

    async def disown_new_tables(self) -> None:
        """Call it once a live checker has made what it needs."""
        self.commits.watchers_tables = (await read_catalog(self.database)).keys() - self.catalog.keys()

    async def record(
        self,
        recording: Recording,
        subject: Callable[[], Awaitable[list[Intent]]],
        *,
        listen: Sequence[str],
        counts: Callable[[str], bool],
        patience: float,
    ) -> None:
        """Fills in the recording. `counts` says whether a table or database does.

        Once the subject has returned, the server has `patience` seconds to finish what it was sent.
        """
        unseen.refuse_foreign_tables(self.image, counts)
        await self.database.trace(listen)
        before = await unseen.read_state(self.database)
        recording.started = before.clock
        self.tap.start_clock()
        async with task_group() as self.tasks:
            try:
                recording.intents = await subject()
                await self._settle(patience)
            finally:
                for proxy in self._proxies:
                    proxy.close()
        self._require_room()
        after = await unseen.read_state(self.database)
        await self._roll_back(after.prepared)
        await self.commits.read(self.database)
        recording.seconds, recording.requests, recording.events = self.tap.now(), self.tap.requests, self.tap.events
        recording.transactions = transactions = self.commits.transactions()
        if has_ddl := any(change.op in DDL for transaction in transactions for change in transaction.changes):
            self.catalog = self.catalog | await read_catalog(self.database)
        await unseen.refuse_unseen_writes(self.database, before, after, has_ddl or self.image.has_dblink, counts)
        await add_implied_deletes(transactions, self.image.catalog, self._rows_that_count(counts))
        for transaction in transactions:
            transaction.changes = [as_recorded(change, self.catalog) for change in transaction.changes]
        for name in sorted({change.table for each in transactions for change in each.changes} & self.catalog.keys()):
            found = self.catalog[name]
            recording.tables[name] = Table(key=found.key, generated=found.generated, numbers=found.numbers)

    def _rows_that_count(self, counts: Callable[[str], bool]) -> Callable[[str], Awaitable[list[Row]]]:
        async def rows_of(name: str) -> list[Row]:
            return await self._rows_in_image(name) if counts(self.image.catalog[name].root) else []

        return rows_of

    async def _settle(self, patience: float) -> None:
        """The server may still be running, or have yet to receive, what the subject sent before it ended."""
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._wind_up(), patience)
        self.unsettled = f"the server was still running its SQL {patience:g} s after it ended"
        try:
            async with asyncio.timeout(patience):
                await self.database.end_clients()
                await self._wind_up()
        except TimeoutError:
            raise CouldNotJudge(self.unsettled) from None

    async def _wind_up(self) -> None:
        await asyncio.gather(*(proxy.wind_up() for proxy in self._proxies))

    def _require_room(self) -> None:
        """A full disk is no doing of the client's. The message tells it from an `error` fault with that SQLSTATE."""
        for answer in (request.answer for request in self.tap.requests):
            if answer and answer.error == "53100" and "No space left on device" in (answer.message or ""):
                raise ServerFailed(f"the server failed: {answer.message}")

    async def _roll_back(self, prepared: list[str]) -> None:
        """A prepared transaction can still commit, so a run has not settled while it has one."""
        for name in prepared:
            said = f"the harness rolls back the forgotten prepared transaction {name}"
            self.tap.note("server", "intervention", said)
            await self.database.run(f"ROLLBACK PREPARED {sql.quote(name)}")
