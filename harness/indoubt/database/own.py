"""A cluster for one case alone, which can have a standby and can crash, fail over or be restored.

Each of those begins a new history. The commits of the old one are read before it ends, and those that the new one
lacks are kept as destroyed.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Literal, Self

from indoubt.database.control import Control
from indoubt.database.database import Database
from indoubt.database.site import Site
from indoubt.errors import CouldNotJudge, OutOfOrder
from indoubt.postgres.catalog import Catalog
from indoubt.postgres.server import Node, Server
from indoubt.postgres.setup import MissingRoles, SetUp, create_roles, install_helpers, run_setup, watch
from indoubt.recording import Transaction

StandbyState = Literal["streaming", "paused", "cut-off", "synchronous"]
Lookups = Literal["authority", "standby", "superseded", "older-copy", "other-database"]

_NAME, _OTHER = "postgres", "other"
_SETTINGS = {
    "shared_buffers": "8MB",
    "max_connections": "80",
    "max_active_replication_origins": "100",
    "max_prepared_transactions": "20",
    # An asynchronous commit stays in memory for as long as the server allows, so that a crash finds it there.
    "wal_writer_delay": "10s",
    "synchronous_commit": "local",
}
_ALONE = {"synchronous_standby_names": ""}
_NEXT_XID = "pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
_FLUSHED = "SELECT pg_current_wal_flush_lsn()::text"
_REPLAYED = "SELECT (pg_last_wal_replay_lsn() - '0/0')::bigint"


@dataclass(frozen=True)
class Layout:
    standby: Sequence[StandbyState] = ()
    upsets: Sequence[str] = ()
    lookups: Lookups = "authority"
    other_database: str = ""
    """SQL that runs after the set-up in the other database alone."""
    rehearsed: bool = False
    """Whether there is to be a `rehearsal`."""

    @property
    def nodes(self) -> int:
        spare = bool(self.standby) and ("failover" not in self.upsets or "restore" in self.upsets)
        copies = (self.lookups == "older-copy") + self.rehearsed
        return 1 + spare + sum(upset != "crash" for upset in self.upsets) + copies


class OwnSite(Site):
    def __init__(self, database: Database, catalog: Catalog, layout: Layout, stack: AsyncExitStack) -> None:
        super().__init__(database, "truth", catalog)
        self._layout = layout
        self._stack = stack
        self._switching = asyncio.Lock()
        self._standby: Database | None = None
        self._standby_state = set(layout.standby)
        self._elsewhere: Database | None = None
        self._backups: list[Node] = []
        self._first_xid = 0
        self.rehearsal: OwnSite | None = None
        """A copy of the whole cluster as the set-up left it, for the reference run."""

    @classmethod
    @asynccontextmanager
    async def open(cls, server: Server, setup: SetUp, layout: Layout) -> AsyncIterator[Self]:
        settings = _SETTINGS | ({"synchronous_standby_names": "*"} if "synchronous" in layout.standby else {})
        async with AsyncExitStack() as stack:
            node = await stack.enter_async_context(server.cluster(settings, layout.nodes))
            control = await stack.enter_async_context(Control.open(node))
            await create_roles(server, control)
            name, catalog = await _set_up(server, control, _NAME, setup)
            site = cls(await stack.enter_async_context(Database.open(control, name)), catalog, layout, stack)
            if layout.lookups == "other-database":
                extra = replace(setup.scripts[-1], text=layout.other_database)
                other, _ = await _set_up(server, control, _OTHER, replace(setup, scripts=(*setup.scripts, extra)))
                site._elsewhere = await stack.enter_async_context(Database.open(control, other))
            await site._lay_out()
            yield site

    async def authority(self) -> Database:
        async with self._switching:
            return self.database

    async def lookups(self) -> Database:
        async with self._switching:
            if self._layout.lookups == "standby" and self._standby:
                await self._catch_up(self._standby)
                return self._standby
            return self._elsewhere or self.database

    async def upset(self, kind: str) -> None:
        async with self._switching:
            self.tap.note("server", {"crash": "crashes", "failover": "fails over", "restore": "is restored"}[kind])
            await {"crash": self._crash, "failover": self._fail_over, "restore": self._restore}[kind]()
            await self._trace()

    async def end_hopeless_commits(self, links: Collection[object], settling: asyncio.Future[None]) -> None:
        """A commit that waits for a cut-off standby would never settle. Ending its backend leaves it committed here."""
        while not settling.done() and self._standby_state >= {"synchronous", "cut-off"}:
            async with self._switching:
                waiting = await self.database.run("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
                for link in [link for link in self.database.links if link in links and (link.pid,) in waiting]:
                    self.tap.note("server", "the harness ends a backend that waits for a lost standby", link.number)
                    await self.database.terminate(link.pid)
            await asyncio.wait([settling], timeout=0.02)

    async def _lay_out(self) -> None:
        node = self.database.node
        if self._layout.rehearsed:
            self.rehearsal = OwnSite(await self._run_copy(), self.catalog, Layout(), self._stack)
            await self.rehearsal._lay_out()
        if "synchronous" in self._standby_state:
            await self.database.run(f"ALTER DATABASE {self.database.name} SET synchronous_commit = on")
        for _ in range(self._layout.upsets.count("restore")):
            self._backups.append(await node.copy(standby=False, settings=_ALONE))
        if self._layout.lookups == "older-copy":
            self._elsewhere = await self._run_copy()
        if self._standby_state:
            self._standby = await self._attach(await node.copy(standby=True, settings=_ALONE))
            await self._hinder(self._standby.control)
        await self._new_slot()

    async def _run_copy(self) -> Database:
        copy = await self.database.node.copy(standby=False, settings=_ALONE)
        await copy.start()
        return await self._attach(copy)

    async def _hinder(self, standby: Control) -> None:
        if "paused" in self._standby_state:
            await standby.run("SELECT pg_wal_replay_pause()")
            await standby.until("pg_get_wal_replay_pause_state() = 'paused'")
        if "cut-off" in self._standby_state:
            await standby.run("ALTER SYSTEM SET primary_conninfo = ''")
            await standby.run("SELECT pg_reload_conf()")
            await self.database.control.until("NOT EXISTS (SELECT FROM pg_stat_replication)")

    async def _crash(self) -> None:
        old = self.database
        if self._standby and "paused" in self._standby_state:
            await self._catch_up(self._standby)
            self._standby_state.add("cut-off")  # it is replay that reconnects, so this one never will
        # Reading the change log would flush it, and so save the very commits that a crash should lose.
        # Origins are read now, because recovery does not bring them back.
        origins: dict[int, int | None] = dict(
            await old.run(
                "SELECT n, (pg_xact_commit_timestamp_origin(n::text::xid)).roident::int "
                f"FROM generate_series({self._first_xid}, {_NEXT_XID} - 1) AS n"
            )
        )
        await self._retire(old)
        await old.node.start()
        self.database = await self._attach(old.node)
        survivors = await self._decode(self.database)
        for commit in survivors:
            if (origin := origins.pop(commit.xid, None)) is None:
                raise OutOfOrder("a transaction committed just as the server crashed, so its sender is unknown")
            commit.origin = origin
        self._keep(survivors, old)
        [(recovered,)] = await self.database.run("SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint")
        for origin in filter(None, origins.values()):
            self._note_vanished(old, origin, recovered)
        await self.database.run(f"SELECT pg_drop_replication_slot('{self._slot}')")
        await self._new_slot()

    def _note_vanished(self, old: Database, origin: int, recovered: int) -> None:
        """A commit that never reached the disk can only be put down to the last request of its connection."""
        fences = [fence for fence in old.fences if fence.origin == origin and fence.request is not None]
        if fences:
            fence = fences[-1]
            request = self.tap.requests[fence.request or 0]
            vanished = Transaction(
                changes=[],
                connection=fence.connection,
                intent=request.intent,
                attempt=request.attempt,
                request=fence.request,
                at=request.finished or request.sent,
            )
            self._found.append((recovered, vanished))
            self._destroy(vanished)

    async def _fail_over(self) -> None:
        old = self.database
        await self._read_out(old)
        standby = self._standby or await self._attach(await old.node.copy(standby=True, settings=_ALONE))
        await self._catch_up(standby)
        self._standby, self._standby_state = None, set()
        if self._layout.lookups == "superseded":
            self._elsewhere, old.traces_commits = old, False
        else:
            await self._retire(old)
        await standby.node.promote()
        await standby.run("ALTER SYSTEM RESET primary_conninfo")  # its own standbys would inherit that
        [(fork,)] = await standby.run(_REPLAYED)
        await self._take_over(standby, fork)

    async def _restore(self) -> None:
        await self._read_out(self.database)
        await self._retire(self.database)
        if self._standby:
            await self._retire(self._standby)
        self._standby, self._standby_state = None, set()
        backup = self._backups.pop()
        await backup.start()
        await self._take_over(await self._attach(backup), fork=0)  # the copy was taken before any intent

    async def _read_out(self, old: Database) -> None:
        await old.end_clients()
        await self._flush()
        self._keep(await self._decode(old), old)

    async def _take_over(self, database: Database, fork: int) -> None:
        for end_lsn, transaction in self._found:
            if transaction.survived and end_lsn > fork:
                self._destroy(transaction)
        self.database = database
        await self._new_slot()

    def _destroy(self, transaction: Transaction) -> None:
        transaction.survived, transaction.destroyed = False, self.tap.now()

    async def _catch_up(self, standby: Database) -> None:
        """Let the standby get all that it is going to get, so that only a planned lag decides a case."""
        if "cut-off" not in self._standby_state:
            [(flushed,)] = await self.database.run(_FLUSHED)
            progress = "pg_last_wal_receive_lsn" if "paused" in self._standby_state else "pg_last_wal_replay_lsn"
            await standby.control.until(f"{progress}() >= '{flushed}'")

    async def _retire(self, database: Database) -> None:
        database.activity.expects_loss = True
        await database.node.crash()
        await database.activity.close()
        for link in database.links:
            link.cut_client()
            link.hang_up()

    async def _attach(self, node: Node) -> Database:
        control = await self._stack.enter_async_context(Control.open(node))
        return await self._stack.enter_async_context(Database.open(control, self.database.name))

    async def _new_slot(self) -> None:
        if prepared := await self.database.run("SELECT gid FROM pg_prepared_xacts"):  # the slot would wait for it
            raise CouldNotJudge(f"the prepared transaction {prepared[0][0]} outlived its server, and cannot be traced")
        slot = f"pg_create_logical_replication_slot('{self._slot}', 'test_decoding')"
        [(self._first_xid,)] = await self.database.run(f"SELECT {_NEXT_XID} FROM {slot}")


async def _set_up(server: Server, control: Control, name: str, setup: SetUp) -> tuple[str, Catalog]:
    """The name of the database that holds the set-up, and its tables."""
    if name != _NAME:  # that one is there already, and one database fewer makes every copy of the node quicker
        await control.run(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
    await install_helpers(control, name)
    try:
        await run_setup(server, control, name, setup)
    except MissingRoles:
        return await _set_up(server, control, f"{name}_again", setup)
    async with control.visit(name) as connection:
        return name, await watch(connection)
