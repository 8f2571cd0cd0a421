"""One database on one running server, as the harness holds it while a case plays."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self

import psycopg
from psycopg import sql

from indoubt.database.control import Connection, Control, Origin, connect, fetch
from indoubt.durations import parse_duration
from indoubt.postgres.activity import has_exited
from indoubt.recording import Change
from indoubt.run.attribution import Fence, Notification
from indoubt.run.changelog import position
from indoubt.wire.postgres_link import PostgresLink

_GATES = 1768842351  # the first key of the advisory locks that indoubt.gate() waits on
# These run in backends with cold caches, where each cast or operator costs a catalog read, so Python converts them.
_LSN = "pg_current_wal_insert_lsn()"
_ABOUT_CLIENT = "inet_client_port(), current_setting('statement_timeout')"


class Database:
    def __init__(self, control: Control, name: str, admin: Connection) -> None:
        self.control = control
        self.node = control.node
        self.activity = control.activity
        self.name = name
        self.fences: list[Fence] = []
        self.notifications: list[Notification] = []
        self.links: set[PostgresLink] = set()
        """Those whose backends may still be alive."""
        self.traces_commits = False
        """Whether connections are marked in the WAL. Not on a server that is only read."""
        self.traces_requests = True
        """Whether each request is too. It costs a round trip, and without it a commit names only its connection."""
        self.admin = admin
        self._identity = ""
        self._unused: dict[PostgresLink, int] = {}
        self._origins: dict[PostgresLink, Origin] = {}
        admin.add_notify_handler(self._hear)

    @classmethod
    @asynccontextmanager
    async def open(cls, control: Control, name: str) -> AsyncIterator[Self]:
        admin = await connect(control.node, name)
        try:
            yield cls(control, name, admin)
        finally:
            await admin.close()

    def url(self, port: int | None = None) -> str:
        """Straight to the server, or through the proxy at that port."""
        return f"postgresql://postgres:{self.node.password}@127.0.0.1:{port or self.node.port}/{self.name}"

    async def run(self, statement: str) -> list[tuple[Any, ...]]:
        return await fetch(self.admin, statement)

    async def identity(self) -> str:
        """Names this database's history, and this run of its server."""
        self._identity = self._identity or (await self.run("SELECT indoubt.identity()"))[0][0]
        return self._identity

    async def listen(self, channels: Iterable[str]) -> None:
        for channel in channels:
            await self.run(f"LISTEN {sql.Identifier(channel).as_string()}")

    async def shut_gate(self, name: str) -> None:
        await self.run(f"SELECT pg_advisory_lock({_GATES}, hashtext({sql.quote(name)}))")

    async def open_gate(self, name: str) -> None:
        await self.run(f"SELECT pg_advisory_unlock({_GATES}, hashtext({sql.quote(name)}))")

    async def probe(self, query: str, deadline: float) -> str:
        """The result as text: columns joined by commas, and rows by semicolons."""
        guard = f"SET LOCAL transaction_read_only = on; SET LOCAL statement_timeout = {deadline * 1000:.0f}; "
        cursor = await self.admin.execute((guard + query).encode())
        while cursor.nextset():
            pass
        result = cursor.pgresult
        assert result
        rows = ([result.get_value(row, column) for column in range(result.nfields)] for row in range(result.ntuples))
        return "; ".join(", ".join("NULL" if value is None else value.decode() for value in row) for row in rows)

    async def terminate(self, pid: int) -> None:
        try:
            await self.control.run(f"SELECT pg_terminate_backend({pid})")
        except psycopg.OperationalError:
            if not self.activity.expects_loss:
                raise
        await self.activity.when(pid, has_exited)

    async def end_clients(self) -> None:
        links = list(self.links)
        for link in links:
            link.cut_client()
            link.hang_up()
        await asyncio.gather(*(self.terminate(link.pid) for link in links))

    async def enrol(self, link: PostgresLink, ask: Callable[[str], Awaitable[Sequence[str | None]]]) -> None:
        """Give a new connection an origin, unseen by its client."""
        origin = await self.control.lease_origin() if self.traces_commits else None
        marking = f", {_LSN}, pg_replication_origin_session_setup('{origin.name}')" if origin else ""
        port, timeout, *marked = await ask(f"SELECT {_ABOUT_CLIENT}{marking}")
        link.client_port, link.statement_timeout = int(port or 0), 0 if timeout == "0" else parse_duration(timeout)
        self.links.add(link)
        if origin:
            self._origins[link] = origin
            self._unused[link] = position(marked[0] or "")
            self._add_fence(link, self._unused[link], None)

    async def fence(self, link: PostgresLink, request: int) -> None:
        if not (self.traces_requests and link in self._origins):
            return
        if (enrolled_at := self._unused.pop(link, None)) is not None:  # it has written nothing since
            self._add_fence(link, enrolled_at, request)
            return
        try:
            [(lsn,)] = await self.run(f"SELECT {_LSN}")
        except psycopg.OperationalError:
            if self.activity.expects_loss:
                return
            raise
        self._add_fence(link, position(lsn), request)

    def dismiss(self, link: PostgresLink) -> None:
        """Its backend has exited."""
        self.links.discard(link)
        self._unused.pop(link, None)
        if origin := self._origins.pop(link, None):
            self.control.release_origin(origin)

    def _add_fence(self, link: PostgresLink, lsn: int, request: int | None) -> None:
        self.fences.append(Fence(self._origins[link].id, lsn, link.number, link.pid, request, len(self.notifications)))

    def _hear(self, notify: psycopg.Notify) -> None:
        change = Change(table=notify.channel, op="notify", new={"payload": notify.payload})
        self.notifications.append(Notification(notify.pid, change))
