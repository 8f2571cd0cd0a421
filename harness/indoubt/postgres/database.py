"""One database on one running server, and the harness's own connection to it."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import psycopg
from psycopg import sql

from indoubt.postgres.activity import Activity
from indoubt.postgres.node import Node

_GATES = 1768842351  # the first key of the advisory locks that indoubt.gate() waits on
# The harness's commits never wait for a standby or flush a client's, and values always read the same.
_OWN_SETTINGS = {
    "synchronous_commit": "off",
    "statement_timeout": "0",
    "transaction_timeout": "0",
    "idle_session_timeout": "0",
    "default_transaction_read_only": "off",
    "default_transaction_isolation": "read committed",
    "log_min_messages": "warning",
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


class Database:
    def __init__(self, node: Node, name: str, admin: psycopg.AsyncConnection[tuple[Any, ...]]) -> None:
        self.node = node
        self.name = name
        self.admin = admin
        self.activity = Activity(admin)
        self._identity = ""

    @classmethod
    async def connect(cls, node: Node, name: str) -> Self:
        admin = await psycopg.AsyncConnection.connect(
            node.conninfo(), dbname=name, autocommit=True, prepare_threshold=None, options=_OWN_OPTIONS
        )
        return cls(node, name, admin)

    async def aclose(self) -> None:
        await self.activity.close()

    def url(self, port: int | None = None) -> str:
        """Straight to the server, or through the proxy at that port."""
        return f"postgresql://postgres:{self.node.password}@127.0.0.1:{port or self.node.port}/{self.name}"

    async def run(self, statements: str) -> list[tuple[Any, ...]]:
        """The rows of the last one."""
        cursor = await self._execute(statements)
        return await cursor.fetchall() if cursor.pgresult and cursor.pgresult.ntuples else []

    async def until(self, condition: str) -> None:
        while not (await self.run(f"SELECT {condition}"))[0][0]:
            await asyncio.sleep(0.003)

    async def identity(self) -> str:
        """Names this database's history, and this run of its server."""
        self._identity = self._identity or (await self.run("SELECT indoubt.identity()"))[0][0]
        return self._identity

    async def shut_gate(self, name: str) -> None:
        await self.run(f"SELECT pg_advisory_lock({_GATES}, hashtext({sql.quote(name)}))")

    async def open_gate(self, name: str) -> None:
        await self.run(f"SELECT pg_advisory_unlock({_GATES}, hashtext({sql.quote(name)}))")

    async def probe(self, query: str, deadline: float) -> str:
        """The result as text: columns joined by commas, and rows by semicolons."""
        guard = f"SET LOCAL transaction_read_only = on; SET LOCAL statement_timeout = {deadline * 1000:.0f}; "
        result = (await self._execute(guard + query)).pgresult
        assert result
        rows = ([result.get_value(row, column) for column in range(result.nfields)] for row in range(result.ntuples))
        return "; ".join(", ".join("NULL" if value is None else value.decode() for value in row) for row in rows)

    async def terminate(self, pid: int) -> None:
        try:
            await self.run(f"SELECT pg_terminate_backend({pid})")
        except psycopg.OperationalError:
            if not self.activity.expects_loss:
                raise
        await self.activity.exit(pid)

    async def log(self) -> dict[int, list[str]]:
        """What the server has logged, by pid."""
        [(text,)] = await self.run("SELECT pg_read_binary_file('server.log')")
        lines: dict[int, list[str]] = defaultdict(list)
        for line in text.decode(errors="replace").splitlines():
            speaker, _, said = line.partition(" ")
            if speaker.isdecimal():
                lines[int(speaker)].append(" ".join(said[:300].split()))
        return lines

    async def _execute(self, statements: str) -> psycopg.AsyncCursor[tuple[Any, ...]]:
        cursor = await self.admin.execute(statements.encode())
        while cursor.nextset():
            pass
        return cursor
