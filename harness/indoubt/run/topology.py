"""The servers of one run: a primary, and whatever standby or copies it needs to crash, fail over or be restored.

Each of those begins a new history. The commits of the old one are read before it ends, and those that the new one
lacks are kept as destroyed.
"""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Literal

from indoubt.errors import CouldNotJudge, OutOfOrder
from indoubt.postgres.images import SLOT, Image
from indoubt.postgres.server import Node
from indoubt.run.commits import CommitLog, decode
from indoubt.run.upstream import TracedDatabase
from indoubt.wire.faults import Successor
from indoubt.wire.tap import Tap

StandbyState = Literal["streaming", "paused", "cut-off", "synchronous"]
Lookups = Literal["authority", "standby", "superseded", "older-copy", "other-database"]

OTHER_DATABASE = "other"

_ALONE = {"synchronous_standby_names": ""}
_NEXT_XID = "pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
_FLUSHED = "SELECT pg_current_wal_flush_lsn()::text"
_REPLAYED = "SELECT (pg_last_wal_replay_lsn() - '0/0')::bigint"


@dataclass(frozen=True)
class Layout:
    standby: Sequence[StandbyState] = ()
    successors: Sequence[Successor] = ()
    """What takes over, each time that the primary is lost."""
    lookups: Lookups = "authority"

    @property
    def nodes(self) -> int:
        spare = bool(self.standby) and ("standby" not in self.successors or "backup" in self.successors)
        return 1 + spare + sum(each != "recovery" for each in self.successors) + (self.lookups == "older-copy")

    @property
    def settings(self) -> dict[str, str]:
        return (
            {"synchronous_standby_names": "*", "synchronous_commit": "local"} if "synchronous" in self.standby else {}
        )


class Topology:
    def __init__(self, image: Image, layout: Layout, log: CommitLog, tap: Tap, stack: AsyncExitStack) -> None:
        self.database: TracedDatabase
        """On the server that is authoritative now."""
        self._image = image
        self._layout = layout
        self._log = log
        self._tap = tap
        self._stack = stack
        self._switching = asyncio.Lock()
        self._standby: TracedDatabase | None = None
        self._standby_state = set(layout.standby)
        self._elsewhere: TracedDatabase | None = None
        self._backups: list[Node] = []
        self._first_xid = 0

    async def authority(self) -> TracedDatabase:
        async with self._switching:
            return self.database

    async def lookups(self) -> TracedDatabase:
        async with self._switching:
            if self._layout.lookups == "standby" and self._standby:
                await self._catch_up(self._standby)
                return self._standby
            return self._elsewhere or self.database

    async def lose_primary(self, successor: Successor) -> None:
        verb, act = {
            "recovery": ("crashes", self._crash),
            "standby": ("fails over", self._fail_over),
            "backup": ("is restored", self._restore),
        }[successor]
        async with self._switching:
            self._tap.note("server", "outage", verb)
            channels = self.database.channels
            await act()
            await self.database.trace(channels)

    async def end_hopeless_commits(self, links: Collection[object], settling: asyncio.Future[None]) -> None:
        """A commit that waits for a cut-off standby would never settle. Ending its backend leaves it committed here."""
        while not settling.done() and self._standby_state >= {"synchronous", "cut-off"}:
            async with self._switching:
                waiting = await self.database.run("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
                for link in [link for link in self.database.links.values() if link in links and (link.pid,) in waiting]:
                    self._tap.note(
                        "server",
                        "intervention",
                        "the harness ends a backend that waits for a lost standby",
                        link.number,
                    )
                    await self.database.terminate(link.pid)
            await asyncio.wait([settling], timeout=0.02)

    async def lay_out(self, node: Node) -> None:
        self.database = await self._attach(node)
        if self._layout.lookups == "other-database":
            self._elsewhere = await self._attach(node, OTHER_DATABASE)
        if "synchronous" in self._standby_state:
            await self.database.run(f"ALTER DATABASE {self.database.name} SET synchronous_commit = on")
        for _ in range(self._layout.successors.count("backup")):
            self._backups.append(await node.copy(standby=False, settings=_ALONE))
        if self._layout.lookups == "older-copy":
            await (copy := await node.copy(standby=False, settings=_ALONE)).start()
            self._elsewhere = await self._attach(copy)
        if self._standby_state:
            self._standby = await self._attach(await node.copy(standby=True, settings=_ALONE))
            await self._hinder(self._standby)
        if "recovery" in self._layout.successors:
            [(self._first_xid,)] = await self.database.run(f"SELECT {_NEXT_XID}")

    async def _hinder(self, standby: TracedDatabase) -> None:
        if "paused" in self._standby_state:
            await standby.run("SELECT pg_wal_replay_pause()")
            await standby.until("pg_get_wal_replay_pause_state() = 'paused'")
        if "cut-off" in self._standby_state:
            await standby.run("ALTER SYSTEM SET primary_conninfo = ''")
            await standby.run("SELECT pg_reload_conf()")
            await self.database.until("NOT EXISTS (SELECT FROM pg_stat_replication)")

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
        survivors = await decode(self.database, {})
        for commit in survivors:
            if (origin := origins.pop(commit.xid, None)) is None:
                raise OutOfOrder("a transaction committed just as the server crashed, so its sender is unknown")
            commit.origin = origin
        self._log.keep(survivors, old)
        [(recovered,)] = await self.database.run("SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint")
        for origin in filter(None, origins.values()):
            self._log.keep_vanished(old, origin, recovered)
        await self.database.run(f"SELECT pg_drop_replication_slot('{SLOT}')")
        await self._new_slot()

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

    async def _read_out(self, old: TracedDatabase) -> None:
        await old.end_clients()
        await self._log.read(old)

    async def _take_over(self, database: TracedDatabase, fork: int) -> None:
        self._log.destroy_after(fork)
        self.database = database
        await self._new_slot()

    async def _catch_up(self, standby: TracedDatabase) -> None:
        """Let the standby get all that it is going to get, so that only a planned lag decides a case."""
        if "cut-off" not in self._standby_state:
            [(flushed,)] = await self.database.run(_FLUSHED)
            progress = "pg_last_wal_receive_lsn" if "paused" in self._standby_state else "pg_last_wal_replay_lsn"
            await standby.until(f"{progress}() >= '{flushed}'")

    async def _retire(self, database: TracedDatabase) -> None:
        database.activity.expects_loss = True
        await database.node.crash()
        await database.activity.close()
        for link in database.links.values():
            link.cut_client()
            link.hang_up()

    async def _attach(self, node: Node, name: str | None = None) -> TracedDatabase:
        database = await TracedDatabase.connect(node, name or self._image.database)
        self._stack.push_async_callback(database.aclose)
        database.free_origins += self._image.origins
        return database

    async def _new_slot(self) -> None:
        if prepared := await self.database.run("SELECT gid FROM pg_prepared_xacts"):  # the slot would wait for it
            raise CouldNotJudge(f"the prepared transaction {prepared[0][0]} outlived its server, and cannot be traced")
        slot = f"pg_create_logical_replication_slot('{SLOT}', 'test_decoding')"
        [(self._first_xid,)] = await self.database.run(f"SELECT {_NEXT_XID} FROM {slot}")
