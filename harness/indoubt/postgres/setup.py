"""A user's set-up, and running its scripts with psql, so that whatever pg_dump writes will do."""

import asyncio
import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

from indoubt.errors import BadInput, ServerFailed
from indoubt.postgres.database import Database
from indoubt.postgres.server import Server

_ERROR = re.compile(r"^psql:(.*?):(\d+): (?:(?:ERROR|FATAL):  (\w{5}): |error: )(.*)", re.MULTILINE)
_ROLE_EXISTS = re.compile(r'role ".*" already exists')
_ROLE_MISSING = re.compile(r'role "(.*)" does not exist')
_STILL_OPEN = "indoubt: a transaction is still open"
_EPILOGUE = f"\n;\nSELECT now() <> statement_timestamp() AS open \\gset\n\\if :open\n\\warn {_STILL_OPEN}\n\\endif\n"


@dataclass(frozen=True)
class Script:
    text: str
    file: Path
    first_line: int = 1
    """Where in `file` the text starts."""


@dataclass(frozen=True)
class SetUp:
    databases: Mapping[str, tuple[Script, ...]]
    """The scripts for each. Runs play in the first."""
    deadline: float = 30.0
    connections: int = 100
    makes_databases: bool = True
    """Whether runs may. If not, the image has no template1, which halves the time that copying it takes."""

    @property
    def identity(self) -> Hashable:
        """Equal for set-ups that build the same image. The folder counts where a psql command may read a file."""
        return (
            self.connections,
            self.makes_databases,
            *(
                (name, *((script.text, "\\" in script.text and script.file.parent) for script in scripts))
                for name, scripts in self.databases.items()
            ),
        )


class MissingRoles(Exception):
    """The set-up names roles that do not exist, as a dump does. It can run afresh once they do."""

    def __init__(self, names: set[str], error: BadInput) -> None:
        self.names, self.error = names, error


async def run_script(server: Server, database: Database, script: Script, deadline: float) -> None:
    said = await _psql(server, database, script, deadline)
    # A dump of a whole cluster makes `postgres` too.
    if errors := [error for error in _ERROR.finditer(said) if not _ROLE_EXISTS.fullmatch(error[4])]:
        file, line, state, cause = errors[0].groups()
        if state and state[:2] in ("53", "57", "58") and state != "57014":
            raise ServerFailed(f"the server failed during the set-up: {cause}")
        place = f"{script.file}:{script.first_line + int(line) - 1}" if file == "<stdin>" else f"{file}:{line}"
        failure = BadInput(f"{place}: the set-up failed: {cause}")
        missing = {role[1] for error in errors if (role := _ROLE_MISSING.fullmatch(error[4]))}
        raise MissingRoles(missing, failure) if missing else failure
    if _STILL_OPEN in said:
        raise BadInput(f"{script.file}:{script.first_line}: the set-up leaves a transaction open. End it with COMMIT")


async def _psql(server: Server, database: Database, script: Script, deadline: float) -> str:
    target = f"host=127.0.0.1 port={database.node.port} user=postgres dbname={database.name}"
    target += " sslmode=disable gssencmode=disable"
    process = await asyncio.create_subprocess_exec(
        *(server.psql, "-X", "-q", "-w", "-v", "VERBOSITY=verbose", "-f", "-", "-d", target),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
        env=psql_environment(server.password),
        cwd=script.file.parent,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(deadline):
            _, said = await process.communicate((script.text + _EPILOGUE).encode())
    except TimeoutError:
        raise BadInput(f"{script.file}:{script.first_line}: the set-up did not end within {deadline:g} s") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    text = said.decode(errors="replace")
    if process.returncode == 2 and not _ERROR.search(text):
        raise ServerFailed(f"psql could not run the set-up: {' '.join(text.split())}")
    return text


def psql_environment(password: str) -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", ""), "LC_ALL": "C", "PGCLIENTENCODING": "UTF8", "PGPASSWORD": password}
