"""The `indoubt` command: its subcommands, and how every failure becomes one line and an exit code."""

import io
import os
import signal
import sys
from types import FrameType

import click

from indoubt.commands.bench import bench
from indoubt.commands.compare import compare
from indoubt.commands.new_checker import new_checker
from indoubt.commands.schema import schema
from indoubt.commands.score import score
from indoubt.commands.show import show
from indoubt.commands.sweep import sweep
from indoubt.errors import BadInput, CouldNotJudge, IndoubtError
from indoubt.garbage import collect_seldom
from indoubt.text import plain

COMMANDS = [bench, sweep, score, compare, show, new_checker, schema]


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80})
@click.version_option(package_name="indoubt", message="%(package)s %(version)s")
def indoubt() -> None:
    """Make writes time out, retry and commit twice on a disposable PostgreSQL, and see who notices.

    Exit codes: 0 fine; 1 a failed expectation, a regression or an unsafe program; 2 bad input; 3 could not judge.
    """


class Signals:
    """Treats a request to end as Ctrl-C, which asyncio turns into an orderly cancellation."""

    def __init__(self) -> None:
        self.received: int = signal.SIGINT
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, self._interrupt)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._interrupt)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self.received = number
        signal.raise_signal(signal.SIGINT)


def main() -> None:
    """A subcommand returns its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_seldom()
    signals = Signals()
    try:
        sys.exit(indoubt.main(prog_name="indoubt", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        click.echo("indoubt: interrupted", err=True)
        sys.exit(128 + signals.received)
    except Exception as error:
        if os.environ.get("INDOUBT_DEBUG"):
            raise
        failure = _explain(error)
        click.echo(f"indoubt: {plain(str(failure), 2000)}", err=True)
        sys.exit(failure.exit_code)


def _explain(error: BaseException) -> IndoubtError:
    match error:
        case IndoubtError():
            return error
        case BaseExceptionGroup():
            return _explain(error.exceptions[0])
        case click.UsageError(ctx=click.Context(command_path=command)):
            return BadInput(f"{error.format_message()} See `{command} --help`.")
        case click.ClickException():
            return BadInput(error.format_message())
        case OSError(strerror=str(cause)):
            return CouldNotJudge(f"{error.filename}: {cause}" if error.filename else cause)
    return CouldNotJudge(f"internal error: {type(error).__name__}: {error}. Set INDOUBT_DEBUG=1 for the traceback")
