"""Listens on a loopback port and makes a link of each connection."""

import asyncio
import socket
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress

from indoubt.wire import startup
from indoubt.wire.framing import ProtocolError
from indoubt.wire.http import HttpFraming
from indoubt.wire.link import Link, Plan
from indoubt.wire.postgres_link import PostgresLink, connect
from indoubt.wire.tap import Tap
from indoubt.wire.upstream import Upstream

_STARTUP_DEADLINE = 20.0


class Proxy(ABC):
    """Its links run in `tasks`, so that a failure in one ends the case. Always `close` it."""

    def __init__(self, tasks: asyncio.TaskGroup, tap: Tap, plan: Plan) -> None:
        self.links: list[Link] = []
        self._tasks = tasks
        self._tap = tap
        self._plan = plan
        self._serving: set[asyncio.Task[None]] = set()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        asyncio.get_running_loop().add_reader(self._listener, self._accept)

    def close(self) -> None:
        """Take no more connections. Those that are open go on."""
        if self._listener.fileno() >= 0:
            asyncio.get_running_loop().remove_reader(self._listener)
            self._listener.close()

    async def settled(self) -> None:
        """Wait until every connection has ended and the server is done with it."""
        while self._serving:
            await asyncio.wait(self._serving)

    async def wind_up(self) -> None:
        """For when the clients are done: take no more, end the connections that they left open, and settle."""
        self.close()
        while self._serving:
            for link in self.links:
                if not link.client_gone.is_set():
                    link.end_when_idle()
            await asyncio.wait(self._serving, timeout=0.05)  # one may still be logging in

    def _accept(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            accepted, _ = self._listener.accept()
            accepted.setblocking(False)
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            serving = self._serve(accepted)
            try:
                task = self._tasks.create_task(serving)
            except RuntimeError:  # the case is being torn down
                serving.close()
                accepted.close()
                return
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)
            task.add_done_callback(lambda _: accepted.close())

    async def _serve(self, accepted: socket.socket) -> None:
        with ExitStack() as unless_linked:
            try:
                async with asyncio.timeout(_STARTUP_DEADLINE):
                    link = await self._open(accepted, unless_linked)
            except (OSError, EOFError, ProtocolError):
                return
            if link is None:
                return
            unless_linked.pop_all()
        self.links.append(link)
        await link.run()

    @abstractmethod
    async def _open(self, accepted: socket.socket, cleanup: ExitStack) -> Link | None: ...


class PostgresProxy(Proxy):
    def __init__(self, tasks: asyncio.TaskGroup, tap: Tap, plan: Plan, upstream: Upstream) -> None:
        super().__init__(tasks, tap, plan)
        self._upstream = upstream

    async def _open(self, accepted: socket.socket, cleanup: ExitStack) -> Link | None:
        client = await startup.negotiate(accepted)
        cleanup.callback(client.writer.close)
        opening = await startup.read_startup(client)
        if opening[4:8] == startup.CANCEL_REQUEST:
            for link in self.links:
                if isinstance(link, PostgresLink) and link.pid == int.from_bytes(opening[8:12]):
                    await link.cancel(opening)
            return None
        server = await connect(self._upstream.port)
        cleanup.callback(server.writer.close)
        server.write(opening)
        pid, greeting = await startup.authenticate(client, server)
        link = PostgresLink(client, server, self._tap, self._plan, self._upstream, pid)
        await self._upstream.enrol(link, startup.database_of(opening), lambda sql: startup.ask(server, sql))
        client.write(greeting)
        return link


class HttpProxy(Proxy):
    def __init__(self, tasks: asyncio.TaskGroup, tap: Tap, plan: Plan, port: int) -> None:
        super().__init__(tasks, tap, plan)
        self._service_port = port

    async def _open(self, accepted: socket.socket, cleanup: ExitStack) -> Link:
        client = await startup.open_stream(accepted)
        cleanup.callback(client.writer.close)
        return Link(client, await connect(self._service_port), HttpFraming(), self._tap, self._plan)
