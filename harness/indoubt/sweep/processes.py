"""Starts a user's command under a keeper."""

import asyncio
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from indoubt.errors import BadInput

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_KEPT_BYTES = 20_000
_SHOWN = 2000
_CANNOT_START = 127
_TIME_TO_KILL = 10.0


class Output:
    """The end of what a program printed."""

    def __init__(self) -> None:
        self._kept = b""

    def shown(self, mask: Callable[[str], str]) -> str:
        """More is kept than is shown, so that a secret is whole when it is masked."""
        return mask(self._kept.decode(errors="replace"))[-_SHOWN:].strip()

    def add(self, data: bytes) -> None:
        self._kept = (self._kept + data)[-_KEPT_BYTES:]

    @contextmanager
    def pipe(self) -> Iterator[TextIO]:
        """A file for processes to print to."""
        loop = asyncio.get_running_loop()
        source, sink = os.pipe()
        os.set_blocking(source, False)

        def read() -> None:
            with suppress(BlockingIOError):
                self.add(os.read(source, 1 << 20))

        with os.fdopen(source), os.fdopen(sink, "w") as file:
            loop.add_reader(source, read)
            try:
                yield file
            finally:
                loop.remove_reader(source)
                read()


def check_runnable(command: Sequence[str]) -> None:
    if not command or not shutil.which(command[0]):
        name = command[0] if command else ""
        if Path(name).is_file():
            raise BadInput(f"{name}: not an executable on PATH. Put its interpreter, or ./, before it")
        raise BadInput(f'command "{name}" not found. Give the program and each argument as separate words')


def kept(command: Sequence[str], ledger: str, report: int = -1) -> list[str]:
    """The command line that runs this one under a keeper. Start it from this process, in a session of its own."""
    return [sys.executable, "-I", "-S", _KEEPER, str(os.getpid()), str(report), ledger, *command]


@dataclass
class Started:
    keeper: asyncio.subprocess.Process
    """It lives for as long as any process of the command does."""
    report: int

    async def exit_code(self) -> int:
        """Of the command itself, whose children may still be running."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self.report, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(self.report)
        return int(os.read(self.report, 16) or _CANNOT_START)

    async def kill(self) -> None:
        """SIGKILL for all its processes."""
        if self.keeper.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.keeper.pid, signal.SIGTERM)  # terminate() may reap it behind asyncio's back
        with suppress(TimeoutError):
            await asyncio.wait_for(self.keeper.wait(), _TIME_TO_KILL)


@asynccontextmanager
async def start(
    command: Sequence[str], variables: dict[str, str], ledger: str, output: Output, stdin: bytes = b""
) -> AsyncIterator[Started]:
    """Leaving kills whatever is left of it."""
    with ExitStack() as stack:
        source, sink = os.pipe()
        stack.callback(os.close, source)
        printed = stack.enter_context(output.pipe())
        with os.fdopen(sink), tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            keeper = await asyncio.create_subprocess_exec(
                *kept(command, ledger, sink),
                stdin=given,
                stdout=printed,
                stderr=printed,
                env=variables,
                pass_fds=[sink],
                start_new_session=True,
            )
        started = Started(keeper, source)
        try:
            yield started
        finally:
            await started.kill()
