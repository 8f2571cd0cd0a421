"""What a swept program is given, and what it may reach."""

import asyncio
import os
import re
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self
from urllib.parse import urlsplit

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.inputs import unknown
from indoubt.sweep import guard
from indoubt.sweep.options import Options

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOOK_EVERY = 0.1


class Strayed(CouldNotJudge):
    """The program tried to reach something that nobody had named. Nothing more of it is run."""


class Surroundings:
    def __init__(self, ledger: str, extra: Mapping[str, str]) -> None:
        self.ledger = ledger
        self._extra = extra

    @classmethod
    @contextmanager
    def open(cls, options: Options) -> Iterator[Self]:
        """Use it inside `without_pg_environment`."""
        allowed = [address for given in options.allow for address in _addresses(given)]
        with tempfile.NamedTemporaryFile(prefix="indoubt-ledger-") as ledger:
            for address in allowed:
                guard.note(ledger.name, "allow", "-", address)
            for given in (each for each in options.allow if each[0] not in "/@["):
                guard.note(ledger.name, "name", "-", given)
            surroundings = cls(ledger.name, options.env)
            surroundings.variables("postgresql://", "")  # for its errors
            yield surroundings

    def variables(self, url: str, operation_id: str) -> dict[str, str]:
        parts = urlsplit(url)
        jdbc = f"jdbc:postgresql://{parts.hostname}:{parts.port}{parts.path}?user={parts.username}&password={parts.password}"
        given = os.environ | {
            "DATABASE_URL": url,
            "PGHOST": str(parts.hostname),
            "PGPORT": str(parts.port),
            "PGUSER": str(parts.username),
            "PGPASSWORD": str(parts.password),
            "PGDATABASE": parts.path[1:],
            "JDBC_URL": jdbc,
            "JDBC_DATABASE_URL": jdbc,
            "INDOUBT_OPERATION_ID": operation_id,
        }
        filled: dict[str, str] = {}
        for name, text in self._extra.items():
            known = given | filled
            if missing := [wanted for wanted in _VARIABLE.findall(text) if wanted not in known]:
                ours = [each for each in given if each not in os.environ]
                raise BadInput(f"--env {name}: {unknown('variable', missing[0], [*ours, *filled])}")
            pieces = _VARIABLE.split(text)
            filled[name] = "".join(known[piece] if number % 2 else piece for number, piece in enumerate(pieces))
        return given | filled

    def give(self, port: int) -> None:
        guard.note(self.ledger, "allow", "-", guard.tcp_address(guard.LOOPBACK, port))

    def start_guard(self, listener: int, tag: str) -> None:
        """For a thread of this process. Its guard is another process, since a driver may connect holding the GIL."""
        command = [sys.executable, "-I", "-S", guard.__file__, self.ledger, tag]
        # It may outlive the sweep, with a thread that the function left, and must not hold our output open.
        files: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, listener, 0)]
        files += [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
        try:
            pid = os.posix_spawn(command[0], command, os.environ, file_actions=files, setsid=True)
        finally:
            os.close(listener)
        threading.Thread(target=os.waitpid, args=(pid, 0), name="indoubt-guard", daemon=True).start()

    async def refusal(self) -> None:
        """Returns once a connection has been refused that might have reached somebody."""
        while not self._refused():
            await asyncio.sleep(_LOOK_EVERY)

    def require_no_refusal(self, who: str) -> None:
        for address in self._refused():
            raise _strayed(who, address)

    def require_no_stray(self, tag: str, who: str) -> None:
        """Once the run with this tag has ended, a refusal counts too if nobody was there and it never came itself."""
        self.require_no_refusal(who)
        ledger = guard.entries(self.ledger)
        own_ports = {address.rpartition(":")[2] for word, _, address in ledger if word == "bind"}
        for word, whose, address in ledger:
            if (word, whose) == ("dead", tag) and address.rpartition(":")[2] not in own_ports:
                raise _strayed(who, address)

    def _refused(self) -> list[str]:
        return [address for word, _, address in guard.entries(self.ledger) if word == "refused"]

    def unwatched(self) -> str | None:
        """Why connections could not be watched, if they could not."""
        return next((why for word, _, why in guard.entries(self.ledger) if word == "blind"), None)


def _strayed(who: str, address: str) -> Strayed:
    return Strayed(
        f"{who} tried to connect to {address}, which it was not given. That was refused, and nothing more was run. "
        "If it is a database, point it at the sweep's own with --env, as in --env 'DB_HOST=${PGHOST}'. "
        f"If it may go there in every run, give --allow {address}"
    )


def _addresses(given: str) -> Sequence[str]:
    if given.startswith(("/", "@")):
        return [given if given[0] == "@" else os.path.realpath(given)]
    host, _, port = given.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise BadInput(f'--allow: "{given}" is neither HOST:PORT, such as localhost:6379, nor the path of a socket')
    try:
        found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise BadInput(f'--allow: cannot look up "{host}": {error}') from None
    return [guard.tcp_address(str(address[0]), int(port)) for *_, address in found]
