"""Reaches a local Docker engine, and turns the SDK's failures into one line."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlsplit

import docker
from docker.errors import APIError, DockerException
from testcontainers.core.docker_client import DockerClient, get_docker_host
from urllib3.exceptions import HTTPError

from indoubt.errors import CouldNotJudge

PROBE_DEADLINE = 3
_CALL_DEADLINE = 30

T = TypeVar("T")


class _Engine(DockerClient):
    def __init__(self, address: str | None) -> None:
        """Unlike its parent, it does not log in to the registry in DOCKER_AUTH_CONFIG, which may be slow or fail."""
        environment = os.environ | ({"DOCKER_HOST": address} if address else {})
        self.client = docker.from_env(timeout=PROBE_DEADLINE, environment=environment)


def connect() -> DockerClient:
    with explained("the Docker settings cannot be read"):
        require_local(address := get_docker_host())
    try:
        engine = _Engine(address)
    except (DockerException, OSError) as error:
        denied = "Permission denied" in str(error)
        raise CouldNotJudge(
            "this user may not use the Docker engine" if denied else "no Docker engine answers"
        ) from error
    if engine.client.api.base_url.startswith("https:"):
        engine.client.close()
        raise CouldNotJudge("the Docker engine is behind TLS, not on a local socket")
    engine.client.api.timeout = _CALL_DEADLINE
    return engine


def require_local(address: str | None) -> None:
    """A remote engine would publish the server on its own loopback, not on ours."""
    if address:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        if "unix" not in url.scheme and (url.scheme == "ssh" or url.hostname not in ("127.0.0.1", "::1", "localhost")):
            raise CouldNotJudge(f"the Docker engine at {url.hostname} is remote, and servers run on loopback only")


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, HTTPError, OSError, ValueError) as error:
        cause = error.explanation if isinstance(error, APIError) else error
        raise CouldNotJudge(f"{failure} ({' '.join(str(cause).split())[:300]})") from error


async def in_background(work: Callable[[], T]) -> T:
    """Like asyncio.to_thread, except that Ctrl-C does not have to wait for a pull or a build to end."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
