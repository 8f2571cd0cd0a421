"""One client connection through the proxy: relays it, records it, and lets a fault take over any request."""

import asyncio
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from indoubt.recording import Request
from indoubt.wire.framing import Framing, Packet, ProtocolError, Segment
from indoubt.wire.tap import Tap

CHUNK = 1 << 18
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_MOST_QUEUED = 256


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def read(self) -> bytes:
        """Empty once the peer has gone, however it went."""
        try:
            return await self.reader.read(CHUNK)
        except OSError:
            return b""

    def write(self, data: bytes) -> None:
        if not self.writer.is_closing():
            self.writer.write(data)

    async def drain(self) -> None:
        with suppress(OSError):
            await self.writer.drain()


@dataclass(eq=False)
class Exchange:
    """One request on its way through."""

    link: "Link"
    packet: Packet
    request: Request
    index: int
    """Its place in the tap's requests."""
    delivered: asyncio.Event = field(default_factory=asyncio.Event)
    over: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the server has answered, or never will."""
    awaited: bool = True
    """False once the client has stopped waiting, so that a late answer does not count as heard."""


Plan = Callable[[Exchange], Callable[[], Awaitable[None]] | None]
"""Sees each request as the client sends it. What it returns runs in place of delivering that request."""


class Link:
    def __init__(self, client: Stream, server: Stream, framing: Framing, tap: Tap, plan: Plan) -> None:
        self.number = tap.next_connection()
        self.tap = tap
        self.client_gone = asyncio.Event()
        """Set once the client has hung up or has been cut."""
        self._client = client
        self._server = server
        self._framing = framing
        self._plan = plan
        self._outbox: asyncio.Queue[Callable[[], Awaitable[None]] | None] = asyncio.Queue()
        self._unanswered: dict[Packet, Exchange] = {}
        self._withholding_from: Packet | None = None
        self._withheld: list[tuple[bytes, Exchange | None]] | None = None
        self._asked: dict[Packet, bytearray] = {}
        self._server_closed = False
        self._server_gone = asyncio.Event()

    async def run(self) -> None:
        """Returns once the server is done with this connection."""
        try:
            async with asyncio.TaskGroup() as tasks:
                readers = [tasks.create_task(self._read_client()), tasks.create_task(self._read_server())]
                while not self._server_closed and (step := await self._outbox.get()):
                    await step()
                await self._leave_server()
                await self._outlast_client()
                for reader in readers:
                    reader.cancel()
        finally:
            self._client.writer.close()
            self._server.writer.transport.abort()

    async def deliver(self, exchange: Exchange) -> None:
        if self._server_closed or self._server_gone.is_set():
            exchange.over.set()
            return
        exchange.request.delivered = self.tap.now()
        self._server.write(exchange.packet.data)
        exchange.delivered.set()
        self._expect(exchange)
        await self._server.drain()

    async def ask(self, packet: Packet) -> bytes:
        """Sends a packet of the proxy's own, and returns its answer, which the client never sees."""
        self._asked[packet] = bytearray()
        own = Exchange(self, packet, Request(connection=self.number, sql=""), index=-1)
        await Link.deliver(self, own)
        await own.over.wait()
        return bytes(self._asked.pop(packet))

    def withhold_reply(self, exchange: Exchange) -> None:
        """Keep back the answer to this request and all that follows it. Earlier answers still pass."""
        self._withholding_from = exchange.packet

    def release_reply(self) -> None:
        withheld, self._withheld, self._withholding_from = self._withheld, None, None
        for data, finished in withheld or ():
            self._send_to_client(data, finished)

    def cut_client(self, *, reset: bool = False) -> None:
        writer = self._client.writer
        if reset and not writer.is_closing():
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            writer.transport.abort()
        writer.close()
        self.client_gone.set()

    def hang_up(self) -> None:
        """Deliver nothing more. The server sees the connection end."""
        self._server_closed = True
        self._outbox.put_nowait(None)

    @property
    def is_busy(self) -> bool:
        return bool(self._unanswered)

    async def drained(self) -> None:
        """Wait until the server has answered all that it has been given."""
        while self._unanswered:
            await next(iter(self._unanswered.values())).over.wait()

    def end_when_idle(self) -> None:
        """For a client that will never speak again but has left its socket open."""

        async def end() -> None:
            await self.drained()
            for packet in self._framing.last_words():
                await self._step_for(packet)()
            self.cut_client()
            self.hang_up()

        self._outbox.put_nowait(end)

    def _expect(self, exchange: Exchange) -> None:
        self._unanswered[exchange.packet] = exchange
        for segment in self._framing.expect(exchange.packet):
            self._relay(segment)

    async def _leave_server(self) -> None:
        self._server.writer.close()
        await self._server_gone.wait()

    async def _outlast_client(self) -> None:
        """A client on a dead link learns nothing, unless it was going to hear of the end."""
        if self._withholding_from is not None:
            await self.client_gone.wait()

    async def _read_client(self) -> None:
        try:
            while data := await self._client.read():
                for packet in self._framing.from_client(data):
                    self._outbox.put_nowait(self._step_for(packet))
                if self._outbox.qsize() > _MOST_QUEUED:
                    await self._server.drain()
        except ProtocolError as error:
            self.tap.note("wire", "cut", f"closed by the proxy: {error}", self.number)
        for packet in self._framing.last_words():
            self._outbox.put_nowait(self._step_for(packet))
        self.cut_client()
        self._outbox.put_nowait(None)

    def _step_for(self, packet: Packet) -> Callable[[], Awaitable[None]]:
        if packet.kind is None:
            return lambda: self._pass_on(packet)
        request = Request(
            connection=self.number, kind=packet.kind, sql=packet.sql, params=packet.params, sent=self.tap.now()
        )
        self.tap.requests.append(request)
        exchange = Exchange(self, packet, request, len(self.tap.requests) - 1)
        return self._plan(exchange) or (lambda: self.deliver(exchange))

    async def _pass_on(self, packet: Packet) -> None:
        self._server.write(packet.data)
        await self._server.drain()

    async def _read_server(self) -> None:
        while data := await self._server.read():
            for segment in self._framing.from_server(data):
                self._relay(segment)
            await self._client.drain()
        for packet in list(self._unanswered):
            if packet.answer.error:  # a FATAL error is the whole answer
                self._relay(Segment(b"", packet, True))
            else:
                self._unanswered.pop(packet).over.set()
        self._server_gone.set()
        self._outbox.put_nowait(None)

    def _relay(self, segment: Segment) -> None:
        finished = self._unanswered.pop(segment.packet) if segment.last and segment.packet else None
        if finished:
            finished.request.kind = finished.packet.kind or finished.request.kind
            finished.request.answer = finished.packet.answer
            finished.request.finished = self.tap.now()
            finished.over.set()
        if segment.packet and segment.packet in self._asked:
            self._asked[segment.packet] += segment.data
            return
        if self._withheld is None and segment.packet and segment.packet is self._withholding_from:
            self._withheld = []
        if self._withheld is None:
            self._send_to_client(segment.data, finished)
        else:
            self._withheld.append((segment.data, finished))

    def _send_to_client(self, data: bytes, finished: Exchange | None) -> None:
        if not self.client_gone.is_set():
            self._client.write(data)
            if finished and finished.awaited:
                finished.request.replied = self.tap.now()
