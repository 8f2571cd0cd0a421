"""A real psql process as the client, fed one statement at a time."""

import asyncio
import os
import secrets
import signal
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from indoubt.bench.play.clients import Address
from indoubt.bench.play.script import Step
from indoubt.errors import OutOfOrder
from indoubt.postgres.setup import psql_environment
from indoubt.sql import tokens


def as_one_request(sql: str) -> str:
    """Input that makes psql send this SQL as it is, in one request. Raises ValueError if there is none."""
    sql = sql.rstrip("; \t\n")
    found = list(tokens(sql))
    if not found:  # psql drops a comment, and with nothing to send it repeats its last request
        return ";\n"
    if found[-1].kind == "unclosed":
        raise ValueError("this SQL has a quote or a comment that never ends")
    if any(token.source == "\\" for token in found):
        raise ValueError("this is a psql command, not SQL")
    # Unless they are escaped, psql ends the request at a semicolon and looks for a variable after a colon.
    cuts = [0, *(token.start for token in found if token.source in (";", ":")), len(sql)]
    return "\\".join(sql[start:end] for start, end in pairwise(cuts)) + "\n\\g\n"


class PsqlClient:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._prompt = secrets.token_hex(8)

    @classmethod
    async def open(cls, psql: Path, address: Address) -> "PsqlClient":
        process = await asyncio.create_subprocess_exec(
            *(psql, "-X", "-q", "-w", "-A", "-d", address.url()),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            env=psql_environment(address.password),
            start_new_session=True,
        )
        client = cls(process)
        try:
            if (said := await client._type("")) is not None:
                raise OutOfOrder(f"psql could not connect: {said}")
        except BaseException:
            await client.close()
            raise
        return client

    async def execute(self, step: Step) -> None:
        await self._type(as_one_request(step.sql))

    async def cancel(self) -> None:
        self._signal(signal.SIGINT)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    async def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            await asyncio.wait_for(self._process.communicate(), 5)
        except TimeoutError:
            self.kill()
            await self._process.communicate()

    def _signal(self, number: int) -> None:
        # Not Process.send_signal: it may reap the child behind the event loop's back.
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    async def _type(self, text: str) -> str | None:
        """None once psql is ready for more, or its last words if it has exited."""
        assert self._process.stdin
        assert self._process.stderr
        if not self._process.stdin.is_closing():
            self._process.stdin.write(f"{text}\\warn {self._prompt}\n".encode())
        said = b""
        while chunk := await self._process.stderr.read(1 << 16):
            said = said[-500:] + chunk
            if self._prompt.encode() in said:
                return None
        return " ".join(said.decode(errors="replace").split())
