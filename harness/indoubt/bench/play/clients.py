"""The clients that send an attempt's requests. What they heard is read off the wire, so none parses a reply."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import quote

import h11
import psycopg

from indoubt.bench.play.script import Step
from indoubt.errors import CouldNotJudge, OutOfOrder
from indoubt.sql import copies
from indoubt.wire.http import encode
from indoubt.wire.postgres_link import connect


@dataclass(frozen=True)
class Address:
    port: int
    database: str
    user: str
    password: str
    options: str

    def url(self) -> str:
        """Without the password."""
        query = f"sslmode=disable&gssencmode=disable&client_encoding=UTF8&options={quote(self.options, safe='')}"
        return f"postgresql://{self.user}@127.0.0.1:{self.port}/{self.database}?{query}"


class Client(Protocol):
    async def execute(self, step: Step) -> None:
        """Returns once the client has its answer or has lost the connection."""

    async def cancel(self) -> None: ...

    def kill(self) -> None:
        """Die with no word to the server."""

    async def close(self) -> None: ...


class PsycopgClient:
    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection

    @classmethod
    async def open(cls, address: Address) -> "PsycopgClient":
        try:
            connection = await psycopg.AsyncConnection.connect(
                address.url(),
                password=address.password,
                autocommit=True,
                prepare_threshold=None,
                cursor_factory=psycopg.AsyncRawCursor,
            )
        except psycopg.OperationalError as error:
            raise OutOfOrder(f"psycopg could not connect: {' '.join(str(error).split())}") from None
        return cls(connection)

    async def execute(self, step: Step) -> None:
        try:
            if copies(step.sql, "to", "stdout"):
                async with self._connection.cursor().copy(step.sql.encode()) as copy:
                    while await copy.read():
                        pass
            elif step.data is None:
                await self._connection.execute(step.sql.encode(), step.params or None)
            else:
                async with self._connection.cursor().copy(step.sql.encode()) as copy:
                    await copy.write(step.data)
        except psycopg.Error as error:
            if error.sqlstate is None and not isinstance(error, psycopg.OperationalError):
                raise CouldNotJudge(f"psycopg refused to send {step.sql[:60]!r}: {error}") from None

    async def cancel(self) -> None:
        await self._connection.cancel_safe()

    def kill(self) -> None:
        if not self._connection.closed:
            with (
                suppress(OSError),
                socket.fromfd(self._connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as same,
            ):
                same.shutdown(socket.SHUT_RDWR)

    async def close(self) -> None:
        await self._connection.close()


class HttpClient:
    """Makes one call. `reference` is how the outside service knows it."""

    def __init__(self, port: int, reference: str) -> None:
        self._port = port
        self._reference = reference
        self._writer: asyncio.StreamWriter | None = None

    async def execute(self, step: Step) -> None:
        stream = await connect(self._port)
        self._writer = stream.writer
        body = (step.data or "").encode()
        headers = [("Host", "provider"), ("Reference", self._reference), ("Content-Length", str(len(body)))]
        stream.write(
            encode(h11.Connection(h11.CLIENT), h11.Request(method="POST", target=step.sql, headers=headers), body)
        )
        while await stream.read():
            pass

    async def cancel(self) -> None:
        self.kill()

    def kill(self) -> None:
        if self._writer:
            self._writer.close()

    async def close(self) -> None:
        self.kill()
