import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indoubt.commands import options
from indoubt.durations import parse_duration
from indoubt.errors import BadInput
from indoubt.sweep.options import AGENT_TIMEOUT, DEADLINE, HOLD, Options, parse_env

if TYPE_CHECKING:
    from indoubt.postgres.server import Backend
    from indoubt.sweep.result import Sweep
    from indoubt.sweep.trial import Subject

_MOST_INPUT = 32 * 2**20
_NOT_REPEATED = ("only", "quick", "exhaustive", "out", "jobs", "command")
_STYLES = {"safe:": "bold green", "unsafe:": "bold red", "inconclusive:": "bold yellow"}


def duration(flag: str, text: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    def parse(context: click.Context, parameter: click.Parameter, given: str | None) -> float | None:
        try:
            return None if given is None else parse_duration(given)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from None

    return click.option(flag, callback=parse, metavar="TIME", help=text)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--setup", type=options.PATH, metavar="FILE.sql", help="SQL that builds the database.")
@click.option("--setup-command", metavar="CMD", help="A shell command that builds it, such as your migrations.")
@click.option(
    "--ignore", multiple=True, metavar="TABLE[.COLUMN]", help="Leave this out. It may hold *. May be repeated."
)
@click.option("--watch", multiple=True, metavar="TABLE[.COLUMN]", help="Count only this. The same.")
@click.option("--env", multiple=True, metavar="NAME=TEXT", help="A further variable, such as 'DB_HOST=${PGHOST}'.")
@click.option("--allow", multiple=True, metavar="HOST:PORT", help="An address that it may reach, unjudged.")
@click.option(
    "--rerun",
    type=click.IntRange(0, 100),
    default=0,
    metavar="N",
    help="Act as a queue: rerun a failure up to N times, and also kill, redeliver and overlap.",
)
@click.option("--quick", is_flag=True, help="Only the likeliest faults, where a write commits.")
@click.option("--all", "exhaustive", is_flag=True, help="Every repeat of every request, however many runs it takes.")
@click.option("--only", metavar="POINT", help="One point, as a report names it.")
@duration("--hold", f"The longest that a message is held (default: {HOLD:g}s).")
@duration("--deadline", f"When a command counts as hung (default: {DEADLINE:g}s).")
@click.option("--mcp", "tool", metavar="TOOL", help="COMMAND is an MCP server. Call this tool as an agent would.")
@click.option("--args", "arguments", metavar="JSON", help="The tool's arguments. {operation_id} is a reused key.")
@duration("--timeout", f"The agent's patience after the fault (default: {AGENT_TIMEOUT:g}s).")
@options.backend
@options.jobs
@click.option("--out", type=options.PATH, metavar="DIR", help="Write sweep.json, report.html and more here.")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def sweep(
    command: tuple[str, ...],
    tool: str | None,
    arguments: str | None,
    timeout: float | None,
    hold: float | None,
    deadline: float | None,
    backend: "Backend",
    out: Path | None,
    env: tuple[str, ...],
    **chosen: Any,
) -> int:
    """Find where your own program commits twice.

    COMMAND runs once cleanly, then once for each request and fault, each time on a fresh database. It gets
    DATABASE_URL, the PG* variables, JDBC_URL and INDOUBT_OPERATION_ID. It should exit with 0 for done, 75 for unknown
    and anything else for failed.
    """
    import asyncio
    from contextlib import nullcontext

    from indoubt.inputs import read_text
    from indoubt.postgres.server import without_pg_environment
    from indoubt.report.folder import open_folder
    from indoubt.report.sweep import FILES, write_files

    settings = Options(
        hold=hold or max(HOLD, (timeout or 0) + 1), deadline=deadline or DEADLINE, env=parse_env(env), **chosen
    )
    if settings.setup:
        read_text(settings.setup)  # refuse a bad file before a server is started
    subject = _subject(command, tool, arguments, timeout, settings.deadline)
    with open_folder(out, "sweep", FILES) if out else nullcontext() as folder:
        with without_pg_environment():
            result = asyncio.run(_sweep(backend, subject, settings))
        if folder:
            write_files(folder, result)
    return result.exit_code


def _subject(
    command: tuple[str, ...], tool: str | None, arguments: str | None, timeout: float | None, deadline: float
) -> "Subject":
    words = list(_options_to_repeat(click.get_current_context()))

    def reproduce(point: str) -> str:
        return shlex.join([*_as_typed(), "sweep", *words, "--only", point, "--", *command])

    if tool is not None:
        from indoubt.sweep.agent import Agent

        return Agent(command, tool, arguments or "{}", timeout or AGENT_TIMEOUT, reproduce)
    if arguments is not None or timeout is not None:
        raise BadInput("--args and --timeout are for an MCP tool. Name it with --mcp, or see --hold and --deadline")
    from indoubt.sweep.subjects import Command

    stdin = _read_stdin(deadline)
    return Command(command, lambda point: reproduce(point) + ("  # with the same input" if stdin else ""), stdin)


def _as_typed() -> list[str]:
    """How to start indoubt again, which need not be on PATH."""
    import shutil

    program = sys.argv[0]
    if Path(program).name == "__main__.py":
        return [sys.executable, "-m", "indoubt"]
    return ["indoubt" if shutil.which("indoubt") == program else program]


def _options_to_repeat(context: click.Context) -> Iterator[str]:
    for parameter in context.command.params:
        name = parameter.name or ""
        if name not in _NOT_REPEATED and context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
            given = context.params[name]
            for value in given if isinstance(given, tuple) else [given]:
                yield from (parameter.opts[0], f"{value:g}s" if isinstance(value, float) else str(value))


def _read_stdin(deadline: float) -> bytes:
    """Every run gets the same input, so it is read to its end first. A terminal counts as none."""
    import select
    import time

    if sys.stdin is None or sys.stdin.isatty():
        return b""
    given, limit = bytearray(), time.monotonic() + deadline
    if not select.select([sys.stdin], [], [], min(deadline, 2))[0] and sys.stderr.isatty():
        click.echo("Waiting for standard input to end, since every run is given it.", err=True)
    while select.select([sys.stdin], [], [], max(limit - time.monotonic(), 0))[0]:
        if not (more := os.read(sys.stdin.fileno(), 1 << 20)):
            return bytes(given)
        given += more
        if len(given) > _MOST_INPUT:
            raise BadInput(f"standard input is over the limit of {_MOST_INPUT >> 20} MB. Have the command read a file")
    raise BadInput(
        f"standard input did not end within {deadline:g} s. If the command reads none, add </dev/null. "
        "If it is slow to come, raise --deadline"
    )


class _Progress:
    def runs(self, total: int) -> AbstractContextManager[Callable[[], None]]:
        from indoubt.report.terminal import progress

        return progress("Sweeping", total)

    def waiting(self, seconds: float) -> None:
        from indoubt.text import emit

        emit(f"Waiting up to {seconds:g} s for the program's own timeouts. If they are shorter, lower --hold.\n")


async def _sweep(backend: "Backend", subject: "Subject", settings: Options) -> "Sweep":
    from indoubt.run.engine import Engine
    from indoubt.sweep import flow
    from indoubt.text import emit, plain

    async with Engine.open(backend) as engine:
        server = engine.server
        emit(plain(f"PostgreSQL {server.version}, {server.backend} back end: {server.why}") + "\n")
        _print(result := await flow.sweep(engine, subject, settings, _Progress()))  # before the slow clearing up
        return result


def _print(result: "Sweep") -> None:
    from indoubt.report.sweep import report
    from indoubt.report.terminal import say
    from indoubt.text import emit

    for line in report(result).splitlines():
        word = line.partition(" ")[0]
        if style := _STYLES.get(word, "bold" if word.isupper() else ""):
            say(line, style)
        else:
            emit(line)  # a command to paste must not be wrapped
