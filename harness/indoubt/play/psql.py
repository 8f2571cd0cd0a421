"""A real psql process as the client, fed one statement at a time."""

import asyncio
import os
import re
import secrets
import signal
from contextlib import suppress
from pathlib import Path

from indoubt.database.setup import psql_environment
from indoubt.errors import OutOfOrder
from indoubt.play.clients import Address
from indoubt.play.script import Step

_MEANS_MORE_TO_PSQL = re.compile(r"""[;\\]|(?<!:):[A-Z{]|/\*|\$\w*\$|"|'""")


def as_one_request(sql: str) -> str:
    """Input that makes psql send this SQL as it is, in one request. Raises ValueError if there is none."""
    sql = sql.rstrip("; \t\n")
    if not Step(sql).bare:  # psql drops a comment, and with nothing to send it repeats its last request
        return ";\n"
    if _MEANS_MORE_TO_PSQL.search(re.sub(r"'[^'\\]*'", "", sql) if "--" not in sql else sql):
        sql = _escaped(sql)
    return f"{sql}\n\\g\n"


def _escaped(sql: str) -> str:
    import sqlglot  # slow to import, and most statements need nothing escaped

    class Tokenizer(sqlglot.Dialect.get_or_raise("postgres").tokenizer_class):  # type: ignore[misc]
        COMMANDS = frozenset[object]()  # or all that follows such a word is taken as one token

    try:
        tokens = Tokenizer(dialect="postgres").tokenize(sql)
    except sqlglot.TokenError:
        raise ValueError("this SQL has a quote or a comment that never ends") from None
    for token in reversed(tokens):
        if token.token_type.name == "BACKSLASH":
            raise ValueError("this is a psql command, not SQL")
        if token.token_type.name in ("SEMICOLON", "COLON"):  # psql would end the request, or look for a variable
            sql = f"{sql[: token.start]}\\{sql[token.start :]}"
    return sql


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
