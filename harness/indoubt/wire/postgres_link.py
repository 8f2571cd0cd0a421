"""A link whose server is a PostgreSQL backend: it is fenced, can fall silent, and ends only when the backend has."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from indoubt.errors import OutOfOrder
from indoubt.waiting import first
from indoubt.wire.decoder import GOODBYE, PostgresFraming
from indoubt.wire.framing import Packet
from indoubt.wire.link import Exchange, Link, Plan, Stream
from indoubt.wire.tap import Tap
from indoubt.wire.upstream import Backend, Upstream

_LATEST_SILENCE = 0.6  # seconds; the first keepalive probe can come after one


class PostgresLink(Link):
    def __init__(self, client: Stream, server: Stream, tap: Tap, plan: Plan, upstream: Upstream, pid: int) -> None:
        self._protocol = PostgresFraming()
        super().__init__(client, server, self._protocol, tap, plan)
        self.upstream = upstream
        self.pid = pid
        self.client_port = 0
        self.statement_timeout = 0.0
        self.cancel_seen = asyncio.Event()
        self.holds_cancel = False
        """If true, a CancelRequest is kept back until this connection's next request is under way."""
        self.on_blocked: Callable[[Exchange], None] | None = None
        """Called when a request is seen waiting for a lock or for a standby."""
        self.ended_by_harness = False
        self._held_cancel: bytes | None = None
        self._said_goodbye = False
        self._silent = False

    @property
    def in_transaction(self) -> bool:
        return self._protocol.in_transaction

    async def mark(self, exchange: Exchange) -> None:
        """What the backend commits from here on is this request's doing."""
        await self.upstream.fence(self.pid, exchange.index)

    def answer(self, exchange: Exchange, data: bytes) -> None:
        """In place of delivering a request that went to the server in parts: these are the answers to them."""
        exchange.request.delivered = self.tap.now()
        exchange.delivered.set()
        self._unanswered[exchange.packet] = exchange
        framing = PostgresFraming()
        for segment in (*framing.expect(exchange.packet), *framing.from_server(data)):
            self._relay(segment)
        self._unanswered.pop(exchange.packet, None)  # it is still there only if the server has gone
        exchange.over.set()

    async def deliver(self, exchange: Exchange) -> None:
        await self.mark(exchange)
        held_cancel, self._held_cancel = self._held_cancel, None
        await super().deliver(exchange)
        if on_blocked := self.on_blocked:
            seen = self.when(lambda backend: backend.blocked, exchange)
            seen.add_done_callback(lambda _: seen.cancelled() or not seen.result() or on_blocked(exchange))
        if held_cancel and await self.when(lambda backend: backend.active, exchange):
            self.tap.note("wire", "cancel", "the late cancel is delivered", self.number)
            await self._send_cancel(held_cancel)

    def when(self, condition: Callable[[Backend], bool], exchange: Exchange) -> asyncio.Future[Backend | None]:
        """The backend, once it is seen to meet the condition. None if the exchange is over first."""
        return self.upstream.when(self.pid, condition, unless=exchange.over)

    async def cancel(self, request: bytes) -> None:
        self.tap.note("wire", "cancel", "the client asks to cancel", self.number)
        if self.holds_cancel:
            self._held_cancel, self.holds_cancel = request, False
        else:
            await self._send_cancel(request)
        self.cancel_seen.set()

    async def fall_silent(self, exchange: Exchange) -> None:
        """Once the server has this request, let nothing pass either way, not even keepalive probes."""
        running = await self.when(lambda backend: backend.active, exchange)
        await self.upstream.silence(self._server.writer.get_extra_info("socket"), self.client_port)
        self._silent = True
        self.hang_up()
        self.tap.note("wire", "cut", "the link goes silent", self.number)
        delay = self.tap.now() - (exchange.request.delivered or 0)
        if running and delay > _LATEST_SILENCE:
            raise OutOfOrder(f"the link went silent {delay:.1f} s after the request")

    async def terminate(self, exchange: Exchange) -> None:
        """End the backend. Its last words answer this request, whether or not it had been delivered."""
        self.tap.note("server", "outage", "the backend is terminated", self.number)
        if not exchange.delivered.is_set():
            self._expect(exchange)
        await self.upstream.terminate(self.pid)
        await self._server_gone.wait()

    async def _send_cancel(self, request: bytes) -> None:
        with suppress(OSError):  # a server that has gone has nothing to cancel
            server = await connect(self.upstream.port)
            try:
                server.write(request)
                await server.read()
            finally:
                server.writer.close()

    async def _pass_on(self, packet: Packet) -> None:
        self._said_goodbye = packet.data.endswith(GOODBYE)
        await super()._pass_on(packet)

    async def _leave_server(self) -> None:
        running = list(self._unanswered.values())
        if self._silent:
            if await self.upstream.when(self.pid, lambda backend: backend.waits_for_client):
                self.tap.note(
                    "server", "intervention", "the harness ends a backend that waits for a lost client", self.number
                )
                self.ended_by_harness = True
                await self.upstream.terminate(self.pid)
            await self.upstream.unsilence(self.client_port)
            self._server.writer.transport.abort()
        elif self._said_goodbye and not running:
            # The socket closes as the process exits. A relay may lose that sign, so the server is asked as well.
            await first(self._server_gone.wait(), self.upstream.exit(self.pid))
        else:
            self._server.writer.close()
            await self.upstream.exit(self.pid)
        for exchange in running:
            exchange.request.finished = exchange.request.finished or self.tap.now()
            exchange.over.set()
        self.upstream.dismiss(self.pid)


async def connect(port: int) -> Stream:
    return Stream(*await asyncio.open_connection("127.0.0.1", port))
