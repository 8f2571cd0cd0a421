"""The docker back end: one container for the run, whose main process is the supervisor, attached to our socket."""

import asyncio
import os
import shutil
import socket
import struct
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.types import LogConfig
from testcontainers.core.docker_client import DockerClient
from testcontainers.core.utils import inside_container

from indoubt.errors import CouldNotJudge, ServerFailed, Unsupported
from indoubt.postgres.binaries import OWN_BINARIES, find_binaries
from indoubt.postgres.docker_engine import connect, explained, in_background
from indoubt.postgres.docker_image import ensure_image
from indoubt.postgres.host import Link, Port
from indoubt.postgres.supervisor import Supervisor

OWNER_LABEL = "indoubt.owner"
DATA_SIZE = "8g"
_FIRST_PORT = 5432
_BUILD_DEADLINE = 1800
_SET = "ip indoubt silenced"  # see silence.nft


class DockerHost:
    seed = "/indoubt/seed.tar"
    listen_address = "0.0.0.0"

    def __init__(self, supervisor: Supervisor, ports: list[Port], psql: Path | None) -> None:
        self.supervisor = supervisor
        self._psql = psql
        self.room = len(ports)
        self._free = ports
        self._freed = asyncio.Event()
        self._queue = asyncio.Lock()
        self._no_firewall: str | None = None
        self._firewall = asyncio.Lock()
        self._to_silence: set[Link] = set()
        self._silent: set[Link] = set()

    @property
    def psql(self) -> Path:
        if self._psql is None:
            raise Unsupported(f"there is no psql: conda-forge's cannot be had. Put one on PATH, or set {OWN_BINARIES}")
        return self._psql

    @asynccontextmanager
    async def reserve(self, count: int) -> AsyncIterator[list[Port]]:
        if count > self.room:
            raise Unsupported(f"the docker back end runs at most {self.room} nodes at once, not {count}")
        async with self._queue:  # first come, first served, so that small clusters cannot starve a large one
            while len(self._free) < count:
                self._freed.clear()
                await self._freed.wait()
            ports = [self._free.pop(0) for _ in range(count)]
        try:
            yield ports
        finally:
            self._free += ports
            self._freed.set()

    async def load_firewall(self) -> None:
        try:
            await self.supervisor.run("use nftables in the container", "nft", "-f", "/indoubt/silence.nft")
        except CouldNotJudge as error:
            self._no_firewall = str(error)

    async def silence(self, upstream: socket.socket, link: Link) -> None:
        if self._no_firewall:
            raise Unsupported(self._no_firewall)
        self._to_silence.add(link)
        await asyncio.shield(self._update_firewall())

    async def unsilence(self, link: Link) -> None:
        self._to_silence.discard(link)
        await asyncio.shield(self._update_firewall())

    async def _update_firewall(self) -> None:
        """One atomic update serves all the callers that queued up behind the last one."""
        async with self._firewall:
            if (wanted := set(self._to_silence)) != self._silent:
                links = ", ".join(f"{link.server_port} . {link.client_port}" for link in wanted)
                additions = f"add element {_SET} {{ {links} }}" if links else ""
                await self.supervisor.run("silence a connection", "nft", f"flush set {_SET}; {additions}")
                self._silent = wanted


@asynccontextmanager
async def open_container(room: int) -> AsyncIterator[DockerHost]:
    async with AsyncExitStack() as stack:
        engine = await in_background(connect)
        stack.callback(engine.client.close)
        try:
            image = await asyncio.wait_for(in_background(lambda: ensure_image(engine.client)), _BUILD_DEADLINE)
        except TimeoutError:
            raise CouldNotJudge(f"the image was not ready in {_BUILD_DEADLINE} s") from None
        container = _OwnedContainer(engine)
        stack.push_async_callback(asyncio.to_thread, container.remove)
        stream, ports = await asyncio.to_thread(container.start, image, range(_FIRST_PORT, _FIRST_PORT + room))
        reader, writer = await asyncio.open_connection(sock=stream)
        stack.callback(writer.transport.abort)
        supervisor = Supervisor(writer.write, _lines(reader), lost="the container or the Docker engine has died")
        stack.push_async_callback(supervisor.close)
        await supervisor.run("start the container", "true")
        host = DockerHost(supervisor, ports, await _find_psql())
        await host.load_firewall()
        # A case sees a dead or hung engine only as a closed connection or a missed deadline, so ask at the end.
        try:
            yield host
        except ServerFailed:
            await supervisor.run("reach the server", "true")
            raise
        await supervisor.run("reach the server", "true")


class _OwnedContainer:
    """Its methods block. `remove` waits for a `start` whose caller was cancelled."""

    def __init__(self, engine: DockerClient) -> None:
        self._engine = engine
        self._busy = threading.Lock()
        self._container: Container | None = None
        self._stream: socket.socket | None = None

    def start(self, image: str, inner_ports: range) -> tuple[socket.socket, list[Port]]:
        """Returns the socket that carries the supervisor's input and output, and the published ports."""
        with self._busy, explained("the container would not start"):
            self._remove_abandoned()
            # Unlike testcontainers' higher levels, this starts no Ryuk: end of input does its job.
            container = self._container = self._engine.create(
                image,
                ports={f"{port}/tcp": ("127.0.0.1", 0) for port in inner_ports},
                labels={OWNER_LABEL: f"{os.getpid()}@{_pid_space()}"},
                detach=False,  # or the engine would keep the input open after we have gone
                stdin_open=True,
                auto_remove=True,
                init=True,
                network="bridge",
                cap_add=["NET_ADMIN"],
                tmpfs={"/var/lib/postgresql": f"size={DATA_SIZE},uid=999,gid=999,mode=700"},
                log_config=LogConfig(type="none"),
            )
            attached: Any = container.attach_socket(params={"stdin": 1, "stdout": 1, "stream": 1})
            self._stream = socket.socket(fileno=os.dup(attached.fileno()))
            attached._response.close()  # the SDK ties the original to its HTTP response
            container.start()
            container.reload()
            bindings = [(container.ports.get(f"{port}/tcp"), port) for port in inner_ports]
            ports = [Port(int(published[0]["HostPort"]), inner) for published, inner in bindings if published]
            if len(ports) < len(inner_ports):
                raise CouldNotJudge("the container stopped as soon as it had started")
            if inside_container() and not _accepts(ports[0].published):
                raise CouldNotJudge("the Docker engine publishes its ports outside the container that we run in")
            return self._stream, ports

    def remove(self) -> None:
        with self._busy:
            # An engine that fails here removes it when it can, or else the next run does.
            with suppress(DockerException, OSError):
                if self._container:
                    with suppress(APIError):  # it is removing itself already
                        self._container.remove(force=True)
                    self._container.wait(condition="removed", timeout=10)
            if self._stream:
                self._stream.close()

    def _remove_abandoned(self) -> None:
        """A harness that is killed between creating its container and starting it leaves the container behind."""
        api = self._engine.client.api
        for container in api.containers(all=True, filters={"label": OWNER_LABEL}):
            pid, _, space = container["Labels"][OWNER_LABEL].partition("@")
            if space == _pid_space() and not psutil.pid_exists(int(pid)):
                with suppress(APIError):
                    api.remove_container(container["Id"], force=True)


def _pid_space() -> str:
    """Where our process id means something. Harnesses in several containers may share one engine."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{namespace.readlink() if namespace.exists() else ''}"


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(3)
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def _lines(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """The engine sends a container's output in frames, each with an 8-byte header that ends in its length."""
    pending = b""
    with suppress(asyncio.IncompleteReadError):
        while True:
            (length,) = struct.unpack(">4xI", await reader.readexactly(8))
            *lines, pending = (pending + await reader.readexactly(length)).split(b"\n")
            for line in lines:
                yield line


async def _find_psql() -> Path | None:
    try:
        return await find_binaries() / "psql"
    except CouldNotJudge:
        on_path = shutil.which("psql")
        return Path(on_path) if on_path else None
