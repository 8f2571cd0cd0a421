"""A small outside service on loopback that keeps its own ledger, which no database transaction can roll back.

`POST /execution`, `/delivery` and `/settlement` each add an entry, every time. `POST /inquiry` says whether the call
with that reference arrived, and if it did not, makes sure that it never will.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, Self

import h11

from indoubt.wire.http import HttpMessage, encode
from indoubt.wire.link import Stream

INQUIRY = "/inquiry"
ARRIVED, VOID = "arrived", "void"


class Entry(NamedTuple):
    stage: str
    body: str
    reference: str
    at: float


class Provider:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.port = 0
        self.ledger: list[Entry] = []
        self._clock = clock
        self._void: set[str] = set()

    @classmethod
    @asynccontextmanager
    async def open(cls, clock: Callable[[], float]) -> AsyncIterator[Self]:
        provider = cls(clock)
        server = await asyncio.start_server(provider._serve, "127.0.0.1", 0)
        provider.port = server.sockets[0].getsockname()[1]
        try:
            yield provider
        finally:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        stream, connection = Stream(reader, writer), h11.Connection(h11.SERVER)
        call = HttpMessage(connection)
        try:
            while data := await stream.read():
                if call.feed(data):
                    assert isinstance(call.head, h11.Request)
                    reference = dict(call.head.headers)[b"reference"].decode()
                    status, text = self._answer(call.head.target.decode(), call.body.decode(), reference)
                    head = h11.Response(status_code=status, headers=[("Content-Length", str(len(text)))])
                    stream.write(encode(connection, head, text.encode()))
                    return
        finally:
            writer.close()

    def _answer(self, path: str, body: str, reference: str) -> tuple[int, str]:
        if path == INQUIRY:
            if any(entry.reference == body for entry in self.ledger):
                return 200, ARRIVED
            self._void.add(body)
            return 200, VOID
        if reference in self._void:
            return 409, VOID
        self.ledger.append(Entry(path.lstrip("/"), body, reference, self._clock()))
        return 201, ARRIVED
