"""What the proxy needs to know of the PostgreSQL server behind it, which it is handed."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from indoubt.wire.postgres_link import PostgresLink

Ask = Callable[[str], Awaitable[Sequence[str | None]]]
"""Runs a query on a new connection before its client may speak, and gives the first row."""


class Backend(Protocol):
    """As the server shows it."""

    @property
    def active(self) -> bool: ...
    @property
    def blocked(self) -> bool: ...
    @property
    def waits_for_client(self) -> bool: ...
    @property
    def elapsed(self) -> float: ...


class Upstream(Protocol):
    """Backends are named by their pids."""

    @property
    def port(self) -> int: ...

    async def enrol(self, link: PostgresLink, database: str, ask: Ask) -> None: ...

    async def fence(self, pid: int, request: int) -> None:
        """Called before each request is delivered."""

    def dismiss(self, pid: int) -> None:
        """Called once it has exited."""

    def when(
        self, pid: int, condition: Callable[[Backend], bool], unless: asyncio.Event | None = None
    ) -> asyncio.Future[Any]:
        """The backend, once it meets the condition. None once it has exited or `unless` is set."""

    def exit(self, pid: int) -> Awaitable[object]: ...

    async def terminate(self, pid: int) -> None: ...

    async def silence(self, end: socket.socket, client_port: int) -> None: ...

    async def unsilence(self, client_port: int) -> None: ...
