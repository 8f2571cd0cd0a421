"""What a back end provides. All that is done with it, in node.py, is the same for both."""

import socket
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from indoubt.postgres.supervisor import Supervisor

VERSION = "18.6"


class Port(NamedTuple):
    published: int  # where clients connect, on 127.0.0.1
    inner: int  # where the node listens


class Link(NamedTuple):
    """One connection, as its server sees it."""

    server_port: int
    client_port: int


class Host(Protocol):
    supervisor: Supervisor
    seed: str  # where the supervisor finds the tar of an initialised data folder
    listen_address: str
    room: int  # how many nodes can run at once

    @property
    def psql(self) -> Path: ...

    def reserve(self, count: int) -> AbstractAsyncContextManager[list[Port]]:
        """Takes that many ports at once, waiting until there are enough."""

    async def silence(self, upstream: socket.socket, link: Link) -> None: ...

    async def unsilence(self, link: Link) -> None: ...
