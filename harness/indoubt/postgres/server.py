"""A disposable PostgreSQL 18: one interface, with the docker and embedded back ends behind it."""

import itertools
import os
import resource
import secrets
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Literal

from indoubt.errors import CouldNotJudge
from indoubt.postgres.embedded import open_embedded
from indoubt.postgres.host import Host
from indoubt.postgres.node import Cluster, DataFolder, Node

__all__ = ["Backend", "Node", "Server", "open_server", "without_pg_environment"]

Backend = Literal["auto", "docker", "embedded"]


class Server:
    """Makes clusters. Their superuser is `postgres`, and `password` is new for each run."""

    def __init__(self, host: Host, backend: str, why: str, version: str, password: str) -> None:
        self.backend = backend
        self.why = why
        self.version = version
        self.password = password
        self.room = host.room
        """How many nodes can run at once."""
        self._host = host
        self._numbers = itertools.count()

    @property
    def psql(self) -> Path:
        """A psql that runs on this machine. Raises Unsupported if there is none."""
        return self._host.psql

    @asynccontextmanager
    async def cluster(
        self, settings: Mapping[str, str], nodes: int = 1, image: DataFolder | None = None
    ) -> AsyncIterator[Node]:
        """A started node, blank or with the image's data. Leaving ends it and all the nodes made from it.

        `nodes` counts them all. Room for them is taken at once, so that waiting for room cannot deadlock.
        """
        async with self._host.reserve(nodes) as ports:
            cluster = Cluster(self._host, self.password, f"node-{next(self._numbers)}", ports, image)
            try:
                yield await cluster.start(settings)
            finally:
                await cluster.close()

    async def remove(self, image: DataFolder) -> None:
        """No node may be running on a copy of it."""
        await self._host.supervisor.run(
            "remove an image", "rm", "-rf", image.name, f"{image.name}.entries", *image.spare_copies
        )


@asynccontextmanager
async def open_server(backend: Backend, room: int = 8) -> AsyncIterator[Server]:
    """`room` is how many nodes Docker can run at once. Each is a published port, which slows opening and closing."""
    _allow_many_files()
    async with AsyncExitStack() as stack:
        host, chosen, why = await _open_host(backend, room, stack)
        password = secrets.token_hex(16)
        banner = await host.supervisor.run("prepare a data folder", "prepare", host.seed, password)
        version = banner.partition("(PostgreSQL) ")[2].split()[0]
        yield Server(host, chosen, why, version, password)


@contextmanager
def without_pg_environment() -> Iterator[None]:
    """Hides the variables through which libpq could reach, or behave as for, the user's own servers."""
    names = [name for name in os.environ if name.startswith("PG") or name == "DATABASE_URL"]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


async def _open_host(backend: Backend, room: int, stack: AsyncExitStack) -> tuple[Host, str, str]:
    why = "as asked"
    if backend != "embedded":
        try:
            host = await stack.enter_async_context(_open_docker(room))
            return host, "docker", why if backend == "docker" else "a Docker engine answers"
        except CouldNotJudge as obstacle:
            if backend == "docker":
                raise CouldNotJudge(f"cannot use Docker: {obstacle}. Try --backend embedded.") from obstacle
            why = str(obstacle)
    return await stack.enter_async_context(open_embedded()), "embedded", why


def _open_docker(room: int) -> AbstractAsyncContextManager[Host]:
    """The Docker libraries are slow to import, so first look for any sign of an engine."""
    variables = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG")
    files = ("/var/run/docker.sock", "~/.docker/contexts", "~/.testcontainers.properties")
    if not any(map(os.environ.get, variables)) and not any(os.access(Path(f).expanduser(), os.F_OK) for f in files):
        raise CouldNotJudge("no Docker engine answers")
    from indoubt.postgres.container import open_container

    return open_container(room)


def _allow_many_files() -> None:
    """Each case holds several sockets, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses more than 10,240.
    for wanted in (10_240, 65_536):
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft != resource.RLIM_INFINITY and soft < allowed:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
