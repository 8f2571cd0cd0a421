"""Runs a user's set-up, then readies the database so that the WAL shows all that happens in it."""

import asyncio
import os
import re
from collections.abc import Hashable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import psycopg
from psycopg import sql

from indoubt.database.control import Connection, Control, fetch
from indoubt.errors import BadInput, ServerFailed
from indoubt.postgres.catalog import Catalog, read_catalog
from indoubt.postgres.server import Server

CONFIRM_ROLE = "indoubt_confirm"

_WATCH = """
SELECT indoubt.watch_tables();
CREATE EVENT TRIGGER indoubt_ddl ON ddl_command_end EXECUTE FUNCTION indoubt.announce_ddl();
CREATE EVENT TRIGGER indoubt_drop ON sql_drop EXECUTE FUNCTION indoubt.announce_ddl();
ALTER EVENT TRIGGER indoubt_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER indoubt_drop ENABLE ALWAYS;
"""
_ERROR = re.compile(r"^psql:(.*?):(\d+): (?:(?:ERROR|FATAL):  (\w{5}): |error: )(.*)", re.MULTILINE)
_ROLE_EXISTS = re.compile(r'role ".*" already exists')
_ROLE_MISSING = re.compile(r'role "(.*)" does not exist')
# A script that includes a file, or runs a command, may do anything.
_OPAQUE = re.compile(r"\\(i|!|copy)|`")
_MAKES_IN_THE_CLUSTER = re.compile(r"\bCREATE\s+(DATABASE|TABLESPACE|SUBSCRIPTION)|\bpg_\w*create|\bPREPARE\b", re.I)
_CLOCK = re.compile(r"\bnow\b|_timestamp\s*\(|\b(current_|local)time|\btimeofday\b", re.I)
_CHANCE = re.compile(r"random|uuid\w*\s*\(|gen_salt|txid_current|pg_current_xact_id", re.I)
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
    scripts: tuple[Script, ...]
    deadline: float = 30.0

    @property
    def identity(self) -> Hashable:
        """Equal for set-ups that build the same database. The folder counts where a script may include a file."""
        return tuple((script.text, script.file.parent if "\\i" in script.text else None) for script in self.scripts)

    @property
    def can_run_again(self) -> bool:
        """In another database of the same cluster."""
        return not self._may_hold(_MAKES_IN_THE_CLUSTER)

    @property
    def reads_the_clock(self) -> bool:
        return self._may_hold(_CLOCK)

    @property
    def may_vary(self) -> bool:
        """Whether two builds may hold different rows."""
        return self.reads_the_clock or self._may_hold(_CHANCE)

    def _may_hold(self, words: re.Pattern[str]) -> bool:
        return any(words.search(script.text) or _OPAQUE.search(script.text) for script in self.scripts)


class MissingRoles(Exception):
    """The set-up names roles that did not exist, as a dump does. They do now, so it can run again afresh."""


async def create_roles(server: Server, control: Control) -> None:
    await control.run(f"CREATE ROLE {CONFIRM_ROLE} LOGIN PASSWORD {sql.quote(server.password)}")


async def install_helpers(control: Control, database: str) -> None:
    async with control.visit(database) as connection:
        await fetch(connection, resources.files(__package__).joinpath("helpers.sql").read_text())


async def run_setup(server: Server, control: Control, database: str, setup: SetUp) -> None:
    """psql runs it, so that whatever pg_dump writes will do."""
    for script in setup.scripts:
        await _check(control, script, await _psql(server, control, database, script, setup.deadline))


async def watch(connection: Connection) -> Catalog:
    """Call it once the set-up is done."""
    await fetch(connection, _WATCH)
    return await read_catalog(connection)


async def _check(control: Control, script: Script, said: str) -> None:
    # Roles belong to the cluster, so another scenario's set-up may have made this one.
    errors = [error for error in _ERROR.finditer(said) if not _ROLE_EXISTS.fullmatch(error[4])]
    if missing := {role[1] for error in errors if (role := _ROLE_MISSING.fullmatch(error[4]))}:
        for name in missing:
            await _create_role(control, name)
        raise MissingRoles
    if errors:
        file, line, state, cause = errors[0].groups()
        if state and state[:2] in ("53", "57", "58") and state != "57014":
            raise ServerFailed(f"the server failed during the set-up: {cause}")
        place = f"{script.file}:{script.first_line + int(line) - 1}" if file == "<stdin>" else f"{file}:{line}"
        raise BadInput(f"{place}: the set-up failed: {cause}")
    if _STILL_OPEN in said:
        raise BadInput(f"{script.file}:{script.first_line}: the set-up leaves a transaction open. End it with COMMIT")


async def _create_role(control: Control, name: str) -> None:
    try:
        await control.run(sql.SQL("CREATE ROLE {}").format(sql.Identifier(name)).as_string())
    except psycopg.errors.DuplicateObject:
        pass
    except psycopg.errors.ReservedName as error:
        raise BadInput(f'the set-up needs the role "{name}", which cannot be made: {error}') from None


async def _psql(server: Server, control: Control, database: str, script: Script, deadline: float) -> str:
    target = (
        f"host=127.0.0.1 port={control.node.port} user=postgres dbname={database} sslmode=disable gssencmode=disable"
    )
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
