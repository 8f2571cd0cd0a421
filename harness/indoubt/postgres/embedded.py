"""The embedded back end: Postgres as plain processes on this machine."""

import asyncio
import hashlib
import os
import pwd
import shutil
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.postgres import binaries, silence
from indoubt.postgres.folders import data_folder
from indoubt.postgres.host import Link, Port
from indoubt.postgres.supervisor import SCRIPT, Supervisor


@dataclass
class EmbeddedHost:
    supervisor: Supervisor
    seed: str
    psql: Path
    listen_address: str = "127.0.0.1"
    room: int = 256

    @asynccontextmanager
    async def reserve(self, count: int) -> AsyncIterator[list[Port]]:
        with ExitStack() as held:
            ports = []
            for _ in range(count):
                # Linux lets Postgres share a port with this socket, which keeps others off it while the node is down.
                holder = held.enter_context(socket.socket())
                holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                holder.bind((self.listen_address, 0))
                number = holder.getsockname()[1]
                ports.append(Port(number, number))
            if not sys.platform.startswith("linux"):
                held.close()
            yield ports

    async def silence(self, upstream: socket.socket, link: Link) -> None:
        await silence.silence(upstream)

    async def unsilence(self, link: Link) -> None:
        """The silence belongs to the socket, and ends with it."""


@asynccontextmanager
async def open_embedded() -> AsyncIterator[EmbeddedHost]:
    programs = await binaries.find_binaries()
    account = _server_account()
    if account and not binaries.open_to_others(programs):
        raise BadInput(
            f"{programs}: Postgres refuses to run as root, and other users cannot enter this folder. "
            "Move it where they can, or run as an ordinary user."
        )
    async with AsyncExitStack() as stack:
        try:
            folder = stack.enter_context(data_folder(account.get("user", os.geteuid())))
            _copy(SCRIPT.resolve(), folder / SCRIPT.name)  # the original may be in root's home
            shell = await asyncio.create_subprocess_exec(
                *("/bin/sh", folder / SCRIPT.name, "serve"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                cwd=folder,
                env=_environment(programs),
                start_new_session=True,  # out of reach of a signal to our group, so that it lives to clean up
                **account,
            )
        except OSError as error:
            raise CouldNotJudge(f"could not set up a folder for the server's data: {error}") from error
        assert shell.stdin and shell.stdout
        stack.push_async_callback(_reap, shell)
        supervisor = Supervisor(shell.stdin.write, shell.stdout, lost="the process that supervises Postgres has died")
        stack.push_async_callback(supervisor.close)
        yield EmbeddedHost(supervisor, str(await _seed(supervisor, programs, folder)), programs / "psql")


async def _seed(supervisor: Supervisor, programs: Path, folder: Path) -> Path:
    """initdb takes longer than all the rest of starting up, so its result is cached."""
    postgres = (programs / "postgres").stat()
    recipe = f"{programs} {postgres.st_size} {postgres.st_mtime_ns} {SCRIPT.read_text()}"
    seed = binaries.cache_folder() / f"seed-{hashlib.sha256(os.fsencode(recipe)).hexdigest()[:16]}.tar"
    if not seed.exists():
        async with binaries.cache_lock():
            if not seed.exists():
                await supervisor.run("initialise a data folder", "seed", "seed.tar")
                unfinished = seed.with_name("seed.unfinished")
                unfinished.unlink(missing_ok=True)
                await asyncio.to_thread(_copy, folder / "seed.tar", unfinished)
                unfinished.replace(seed)
                (folder / "seed.tar").unlink()
    return seed


def _copy(source: Path, target: Path) -> None:
    """Follows no link, since root uses it on a folder that belongs to another user."""
    with os.fdopen(os.open(source, os.O_RDONLY | os.O_NOFOLLOW), "rb") as original, target.open("xb") as copy:
        os.fchmod(copy.fileno(), 0o644)
        shutil.copyfileobj(original, copy)


async def _reap(shell: asyncio.subprocess.Process) -> None:
    assert shell.stdin
    shell.stdin.close()
    try:
        await asyncio.wait_for(shell.wait(), 1)
    except TimeoutError:
        with suppress(ProcessLookupError):
            shell.kill()


def _server_account() -> dict[str, Any]:
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _environment(programs: Path) -> dict[str, str]:
    libraries = {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}
    return {"PATH": os.pathsep.join([str(programs), os.defpath, *os.get_exec_path()]), "LC_ALL": "C", **libraries}
