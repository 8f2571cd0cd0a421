"""One client and its connection, through a proxy port of its own."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Self

from indoubt.bench.play.clients import Client
from indoubt.bench.play.script import Step
from indoubt.waiting import first
from indoubt.wire.link import Exchange, Link, Plan
from indoubt.wire.proxy import Proxy


class Session:
    def __init__(self, make_proxy: Callable[[Plan], Proxy]) -> None:
        self.proxy = make_proxy(lambda exchange: self._plan(exchange))
        self.client: Client
        self.ended = asyncio.Event()
        """Set once the server is done with it."""
        self.usable = True
        self._plan: Plan = lambda exchange: None
        self._execution: asyncio.Task[None] | None = None
        self._released = asyncio.Event()

    @classmethod
    async def open(
        cls,
        tasks: asyncio.TaskGroup,
        make_proxy: Callable[[Plan], Proxy],
        make_client: Callable[[int], Awaitable[Client]],
    ) -> Self:
        session = cls(make_proxy)
        try:
            session.client = await make_client(session.proxy.port)
            tasks.create_task(session._live())
        except BaseException:
            session.proxy.close()
            raise
        return session

    @property
    def link(self) -> Link:
        return self.proxy.links[0]

    async def start(self, step: Step, plan: Plan) -> asyncio.Task[None]:
        """Send it. The task ends when the client has an answer or has lost the connection."""
        if self._execution:  # a pool may hand out a connection whose last user stopped waiting
            await asyncio.wait([self._execution])
        self._plan = plan
        # Not in the case's task group: cancelling psycopg would make it send a CancelRequest.
        self._execution = asyncio.create_task(self.client.execute(step))
        return self._execution

    def kill(self, exchange: Exchange) -> None:
        exchange.awaited = False
        self.usable = False
        self.client.kill()

    def release(self) -> None:
        """Nobody will use it again."""
        self._released.set()

    async def _live(self) -> None:
        try:
            await self._released.wait()
            if self._execution and not self._execution.done() and self.proxy.links:
                self.link.end_when_idle()
                await first(asyncio.wait([self._execution]), self.link.client_gone.wait())
        finally:
            if self._execution and not self._execution.done():
                self.client.kill()
                await asyncio.wait([self._execution])
            if self._execution:
                self._execution.exception()  # whoever cared has seen it
            await self.client.close()
            self.proxy.close()
        await self.proxy.settled()
        self.ended.set()
