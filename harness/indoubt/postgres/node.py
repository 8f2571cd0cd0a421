"""A cluster and its nodes: starting, copying, promoting and crashing real servers."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

import psycopg

from indoubt.errors import CouldNotJudge
from indoubt.postgres.host import Host, Link, Port
from indoubt.postgres.supervisor import DEADLINE

BASE_SETTINGS = {
    # The data is thrown away, and killing a process loses nothing that it has handed to the kernel.
    "fsync": "off",
    "full_page_writes": "off",
    "wal_init_zero": "off",
    "wal_recycle": "off",
    "max_wal_size": "256MB",
    # A server is started for every run, so it has little to set up.
    "shared_buffers": "4MB",
    "max_logical_replication_workers": "0",
    "autovacuum_worker_slots": "1",
    "max_worker_processes": "2",
    "max_wal_senders": "4",
    "min_dynamic_shared_memory": "2MB",
    "io_method": "sync",
    "autovacuum": "off",
    "jit": "off",
    "scram_iterations": "1",
    # What the truth is read from.
    "wal_level": "logical",
    "track_commit_timestamp": "on",
    "track_functions": "all",
    # Copies have no slot to hold the WAL that they need.
    "wal_keep_size": "32MB",
    "wal_retrieve_retry_interval": "100ms",
    # A crash that nobody asked for must not heal unnoticed.
    "restart_after_crash": "off",
    # Nothing lives outside the data folder.
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",
    "allow_in_place_tablespaces": "on",
    # The same text on every machine.
    "timezone": "UTC",
    "log_timezone": "UTC",
    "lc_messages": "C",
    "default_text_search_config": "pg_catalog.english",
    "log_line_prefix": "%p ",
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    "log_checkpoints": "off",
}
_PLAIN = "host=127.0.0.1 user=postgres sslmode=disable gssencmode=disable"
_POLL = 0.003
_MOST_SPARE_COPIES = 24


@dataclass(eq=False)
class DataFolder:
    """That of a stopped server. Nodes run on copies of it, which are kept for the next to put back."""

    name: str
    size: int = 0
    room: int = 0
    """In bytes, as is what was free beside it when it was made."""
    spare_copies: list[str] = field(default_factory=list)


class Cluster:
    """A node and all the nodes made from it."""

    def __init__(self, host: Host, password: str, name: str, ports: list[Port], image: DataFolder | None) -> None:
        self.host = host
        self.password = password
        self._name = name
        self._ports = ports
        self._image = image
        self._nodes: list[Node] = []

    async def start(self, settings: Mapping[str, str]) -> "Node":
        """The first node, from the image or else from a blank data folder."""
        image = self._image
        node = self._add(image.spare_copies.pop() if image and image.spare_copies else None, settings)
        await node.start(image.name if image else "blank")
        return node

    async def back_up(self, source: Port, settings: Mapping[str, str]) -> "Node":
        """A further node, which is not started."""
        node = self._add(None, settings)
        await self.host.supervisor.run("take a base backup", "backup", node.folder, source.inner)
        return node

    async def seal(self) -> DataFolder:
        """Stops the only node, and keeps its data folder."""
        [node] = self._nodes
        await node.stop()
        size, room = (await self.host.supervisor.run("keep a data folder", "seal", node.folder)).split()
        self._nodes.clear()
        return DataFolder(node.folder, int(size) << 10, int(room) << 10)

    async def close(self) -> None:
        # A supervisor that cannot do this is gone, or tries again when it closes.
        await asyncio.gather(*map(self._end, self._nodes), return_exceptions=True)

    async def _end(self, node: "Node") -> None:
        image = self._image
        if image and node is self._nodes[0] and len(image.spare_copies) < _MOST_SPARE_COPIES:
            await node.end("discard")
            image.spare_copies.append(node.folder)
        else:
            await node.end("remove")

    def _add(self, folder: str | None, settings: Mapping[str, str]) -> "Node":
        number = len(self._nodes)
        if number == len(self._ports):
            raise ValueError(f"this cluster reserved room for {number} node(s); ask for more with nodes=")
        self._nodes.append(Node(self, folder or f"{self._name}-{number}", self._ports[number], settings))
        return self._nodes[-1]


class Node:
    """One Postgres server, whose superuser is `postgres`. It logs to server.log in its data folder."""

    def __init__(self, cluster: Cluster, folder: str, port: Port, settings: Mapping[str, str]) -> None:
        self.port = port.published
        self.password = cluster.password
        self.cluster = cluster
        self._host = cluster.host
        self._run = cluster.host.supervisor.run
        self.folder = folder
        self._address = port
        self._settings = dict(settings)
        self._silenced: set[int] = set()

    def conninfo(self, database: str = "postgres") -> str:
        return f"{_PLAIN} port={self.port} password={self.password} dbname={database}"

    async def start(self, image: str = "") -> None:
        """Returns once the server accepts connections, after recovery if it needs any. An image replaces its data."""
        address = {"listen_addresses": self._host.listen_address, "port": str(self._address.inner)}
        lines = [_conf_line(*setting) for setting in (BASE_SETTINGS | self._settings | address).items()]
        await self._run("start Postgres", "start", self.folder, image, *lines)

    async def stop(self) -> None:
        """A clean, fast shutdown."""
        await self._run("stop Postgres", "stop", self.folder)

    async def crash(self) -> None:
        """Kills the server with no flush, checkpoint or word to its clients."""
        await self._run("crash Postgres", "crash", self.folder)

    async def signal(self, pid: int, name: str) -> None:
        """Sends a signal, such as STOP, to one of this server's processes."""
        await self._run(f"send {name} to process {pid}", "signal", self.folder, name, pid)

    async def copy(self, *, standby: bool, settings: Mapping[str, str] = MappingProxyType({})) -> "Node":
        """A base backup taken now, with this node's settings and none of its slots.

        A standby is returned streaming from this node. Any other copy is not started, and starts as a primary.
        """
        source = {"primary_conninfo": f"{_PLAIN} port={self._address.inner} passfile=../passfile"} if standby else {}
        node = await self.cluster.back_up(self._address, {**self._settings, **source, **settings})
        if standby:
            await self._run("make a standby", "write", f"{node.folder}/standby.signal")
            await node.start()
            async with node._session("stream to a standby") as session:
                await _until(session, "SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'")
        return node

    async def promote(self) -> None:
        """Returns once this standby takes writes. It keeps all the WAL that it had received, and no more."""
        async with self._session("promote a standby") as session:
            # Promotion waits for the WAL receiver. A stopped one has to wake to an order to exit, or it would read on.
            receivers = await (await session.execute("SELECT pid FROM pg_stat_wal_receiver")).fetchall()
            await session.execute("SELECT pg_promote(wait => false)")
            for (pid,) in receivers:
                await self._run("end a WAL receiver", "dismiss", self.folder, pid)
            await _until(session, "SELECT WHERE NOT pg_is_in_recovery()")

    async def silence(self, upstream: socket.socket, client_port: int) -> None:
        """Makes a connection to this node truly silent, so that even keepalive probes go unanswered.

        `upstream` is our end of it, and `client_port` is its inet_client_port(). The server must already have all that
        was sent, and nothing more may be sent. Raises Unsupported where the platform cannot do this.
        """
        await self._host.silence(upstream, Link(self._address.inner, client_port))
        self._silenced.add(client_port)

    async def unsilence(self, client_port: int) -> None:
        """Frees the port for later connections. Call it before closing the socket."""
        if client_port in self._silenced:
            self._silenced.remove(client_port)
            await self._host.unsilence(Link(self._address.inner, client_port))

    async def end(self, how: Literal["discard", "remove"]) -> None:
        """`discard` leaves its data folder."""
        await self._run("end a server", how, self.folder)
        await asyncio.gather(*map(self.unsilence, list(self._silenced)))

    @asynccontextmanager
    async def _session(self, purpose: str) -> AsyncIterator[psycopg.AsyncConnection[Any]]:
        try:
            async with (
                asyncio.timeout(DEADLINE),
                await psycopg.AsyncConnection.connect(self.conninfo(), autocommit=True) as session,
            ):
                yield session
        except TimeoutError:
            raise CouldNotJudge(f"could not {purpose}: not done in {DEADLINE:.0f} s") from None
        except psycopg.Error as error:
            raise CouldNotJudge(f"could not {purpose}: {' '.join(str(error).split())}") from error


async def _until(session: psycopg.AsyncConnection[Any], query: str) -> None:
    while not (await session.execute(query)).rowcount:
        await asyncio.sleep(_POLL)


def _conf_line(name: str, value: str) -> str:
    if not re.fullmatch(r"[\w.]+", name):
        raise CouldNotJudge(f"could not configure Postgres: {name!r} is not the name of a setting")
    escaped = value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n").replace("\r", "\\r")
    return f"{name} = '{escaped}'"
