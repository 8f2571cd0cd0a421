"""The harness's own hold on one running server: its commands, its replication origins and its log."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple, Self

import psycopg

from indoubt.postgres.activity import Activity, has_exited
from indoubt.postgres.server import Node

Connection = psycopg.AsyncConnection[tuple[Any, ...]]

# The harness's commits never wait for a standby or flush a client's, and values always read the same.
_OWN_SETTINGS = {
    "synchronous_commit": "off",
    "statement_timeout": "0",
    "idle_session_timeout": "0",
    "default_transaction_read_only": "off",
    "default_transaction_isolation": "read committed",
    "client_encoding": "UTF8",
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
}


def options(settings: Mapping[str, str]) -> str:
    """Settings as libpq's `options`, which outlast DISCARD ALL."""
    pairs = (f"{name}={value}".replace("\\", "\\\\") for name, value in settings.items())
    return " ".join("-c " + "".join(f"\\{c}" if c.isspace() else c for c in pair) for pair in pairs)


_OWN_OPTIONS = options(_OWN_SETTINGS)


async def connect(node: Node, database: str = "postgres") -> Connection:
    return await psycopg.AsyncConnection.connect(
        node.conninfo(database), autocommit=True, prepare_threshold=None, options=_OWN_OPTIONS
    )


async def fetch(connection: Connection, sql: str) -> list[tuple[Any, ...]]:
    """The rows of the last statement in `sql`."""
    cursor = await connection.execute(sql.encode())
    while cursor.nextset():
        pass
    return await cursor.fetchall() if cursor.pgresult and cursor.pgresult.ntuples else []


class Origin(NamedTuple):
    """A replication origin. One backend holds it at a time, and it marks that backend's commits."""

    name: str
    id: int


class Control:
    def __init__(self, node: Node, commands: Connection, activity: Activity) -> None:
        self.node = node
        self.activity = activity
        self._commands = commands
        self._free_origins: list[Origin] = []
        self._log: dict[int, list[str]] = defaultdict(list)
        self._log_read = 0
        self._reading_log = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(cls, node: Node) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            commands = await connect(node)
            stack.push_async_callback(commands.close)
            activity = Activity(await connect(node))
            stack.push_async_callback(activity.close)
            yield cls(node, commands, activity)

    async def run(self, sql: str) -> list[tuple[Any, ...]]:
        """For quick commands only: every case shares this connection."""
        return await fetch(self._commands, sql)

    async def until(self, condition: str) -> None:
        while not (await self.run(f"SELECT {condition}"))[0][0]:
            await asyncio.sleep(0.003)

    @asynccontextmanager
    async def visit(self, database: str) -> AsyncIterator[Connection]:
        connection = await connect(self.node, database)
        try:
            yield connection
        finally:
            await self.disconnect(connection)

    async def disconnect(self, connection: Connection) -> None:
        """Also waits for the backend, since copying or dropping a database naps 100 ms if anyone is still in it."""
        pid = None if connection.closed else connection.info.backend_pid
        await connection.close()
        if pid:
            await self.activity.when(pid, has_exited)

    async def lease_origin(self) -> Origin:
        if self._free_origins:
            return self._free_origins.pop()
        name = f"indoubt_{secrets.token_hex(8)}"
        [(number,)] = await self.run(f"SELECT pg_replication_origin_create('{name}')")
        return Origin(name, number)

    def release_origin(self, origin: Origin) -> None:
        """Only once the backend that held it has exited."""
        self._free_origins.append(origin)

    async def take_log(self, pid: int) -> list[str]:
        """What the server has logged for this backend."""
        async with self._reading_log:
            size = f"(pg_stat_file('server.log')).size - {self._log_read}"
            [(fresh,)] = await self.run(f"SELECT pg_read_binary_file('server.log', {self._log_read}, {size})")
            whole = fresh[: fresh.rfind(b"\n") + 1]
            self._log_read += len(whole)
            for line in whole.decode(errors="replace").splitlines():
                speaker, _, text = line.partition(" ")
                if speaker.isdecimal():
                    self._log[int(speaker)].append(" ".join(text[:300].split()))
        return self._log.pop(pid, [])
