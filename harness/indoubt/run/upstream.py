"""The server as the proxy is handed it. Each client's backend is marked in the WAL, and so is each request."""

import asyncio
import secrets
import socket
from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg import sql

from indoubt.durations import parse_duration
from indoubt.postgres.activity import Backend
from indoubt.postgres.database import Database
from indoubt.postgres.images import Origin
from indoubt.postgres.node import Node
from indoubt.recording import Change
from indoubt.run.attribution import Fence, Notification
from indoubt.run.changelog import position
from indoubt.wire.postgres_link import PostgresLink
from indoubt.wire.upstream import Ask

# These run in backends with cold caches, where each cast or operator costs a catalog read, so Python converts them.
_LSN = "pg_current_wal_insert_lsn()"
_ABOUT_CLIENT = "inet_client_port(), current_setting('statement_timeout')"


class TracedDatabase(Database):
    def __init__(self, node: Node, name: str, admin: psycopg.AsyncConnection[tuple[Any, ...]]) -> None:
        super().__init__(node, name, admin)
        self.port = node.port
        self.fences: list[Fence] = []
        self.notifications: list[Notification] = []
        self.channels: Sequence[str] = ()
        self.links: dict[int, PostgresLink] = {}
        """By pid, those whose backends may still be alive."""
        self.other_databases: set[str] = set()
        """Those that clients connected to."""
        self.traces_commits = False
        """Not on a server that is only read."""
        self.free_origins: list[Origin] = []
        self._unused: dict[int, int] = {}
        self._origins: dict[int, Origin] = {}
        admin.add_notify_handler(self._hear)

    async def trace(self, channels: Sequence[str]) -> None:
        self.traces_commits, self.channels = True, channels
        for channel in channels:
            await self.run(f"LISTEN {sql.Identifier(channel).as_string()}")

    async def end_clients(self) -> None:
        links = list(self.links.values())
        for link in links:
            link.cut_client()
            link.hang_up()
        await asyncio.gather(*(self.terminate(link.pid) for link in links))

    async def enrol(self, link: PostgresLink, database: str, ask: Ask) -> None:
        """Gives a new connection an origin, unseen by its client."""
        self.other_databases |= {database} - {self.name}
        origin = await self._lease_origin() if self.traces_commits and database == self.name else None
        marking = f", {_LSN}, pg_replication_origin_session_setup('{origin.name}')" if origin else ""
        port, timeout, *marked = await ask(f"SELECT {_ABOUT_CLIENT}{marking}")
        link.client_port, link.statement_timeout = int(port or 0), 0 if timeout == "0" else parse_duration(timeout)
        self.links[link.pid] = link
        if origin:
            self._origins[link.pid] = origin
            self._unused[link.pid] = position(marked[0] or "")
            self._add_fence(link.pid, self._unused[link.pid], None)

    async def fence(self, pid: int, request: int) -> None:
        if pid not in self._origins:
            return
        if (enrolled_at := self._unused.pop(pid, None)) is not None:  # it has written nothing since
            self._add_fence(pid, enrolled_at, request)
            return
        try:
            [(lsn,)] = await self.run(f"SELECT {_LSN}")
        except psycopg.OperationalError:
            if self.activity.expects_loss:
                return
            raise
        self._add_fence(pid, position(lsn), request)

    def dismiss(self, pid: int) -> None:
        self.links.pop(pid, None)
        self._unused.pop(pid, None)
        if origin := self._origins.pop(pid, None):
            self.free_origins.append(origin)

    def when(
        self, pid: int, condition: Callable[[Backend], bool], unless: asyncio.Event | None = None
    ) -> asyncio.Future[Backend | None]:
        return self.activity.when(pid, condition, unless)

    def exit(self, pid: int) -> asyncio.Future[Backend | None]:
        return self.activity.exit(pid)

    async def silence(self, end: socket.socket, client_port: int) -> None:
        await self.node.silence(end, client_port)

    async def unsilence(self, client_port: int) -> None:
        await self.node.unsilence(client_port)

    async def _lease_origin(self) -> Origin:
        if self.free_origins:
            return self.free_origins.pop()
        name = f"indoubt_{secrets.token_hex(8)}"
        [(number,)] = await self.run(f"SELECT pg_replication_origin_create('{name}')")
        return Origin(name, number)

    def _add_fence(self, pid: int, lsn: int, request: int | None) -> None:
        fence = Fence(self._origins[pid].id, lsn, self.links[pid].number, pid, request, len(self.notifications))
        self.fences.append(fence)

    def _hear(self, notify: psycopg.Notify) -> None:
        change = Change(table=notify.channel, op="notify", new={"payload": notify.payload})
        self.notifications.append(Notification(notify.pid, change))


def database_of(link: PostgresLink) -> TracedDatabase:
    assert isinstance(link.upstream, TracedDatabase)
    return link.upstream
