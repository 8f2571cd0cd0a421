"""Sends requests to supervisor.sh, the one long-lived shell that runs the nodes of either back end."""

import asyncio
import itertools
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from indoubt import bundled
from indoubt.errors import CouldNotJudge, ServerFailed

SCRIPT = bundled.DOCKER / "supervisor.sh"
DEADLINE = 60.0
_CLOSE_DEADLINE = 10.0
_GRACE = 2.0


class Supervisor:
    def __init__(self, send: Callable[[bytes], None], answers: AsyncIterator[bytes], lost: str) -> None:
        """`answers` yields the shell's output by lines. `lost` is what to tell the user if it ends too early."""
        self._send = send
        self._lost = lost
        self._hung = False
        self._ids = itertools.count()
        self._waiting: dict[str, asyncio.Future[tuple[str, str]]] = {}
        self._listener = asyncio.create_task(self._listen(answers))

    async def run(self, purpose: str, *command: str | int) -> str:
        """Runs one command and returns what it printed. `purpose` completes "could not …"."""
        if self._hung or self._listener.done():
            raise ServerFailed(f"could not {purpose}: {self._lost}")
        request = str(next(self._ids))
        answer = self._waiting[request] = asyncio.Future[tuple[str, str]]()
        self._send(f"{request} {shlex.join(map(str, command))}\n".encode())
        try:
            await asyncio.wait([answer], timeout=DEADLINE)
        except asyncio.CancelledError:
            # The command runs on, and the caller's cleaning up must not overtake it.
            await asyncio.wait([answer], timeout=_GRACE)
            raise
        finally:
            del self._waiting[request]
        if not answer.done():
            if not self._hung:  # or every later request would wait as long
                self._hung, self._lost = True, f"no answer in {DEADLINE:.0f} s. Perhaps {self._lost}"
            raise ServerFailed(f"could not {purpose}: {self._lost}")
        status, output = answer.result()
        if status == "0":
            return output
        if status == "lost":
            raise ServerFailed(f"could not {purpose}: {output}")
        if "No space left on device" in output:
            raise ServerFailed(f"could not {purpose}: no space is left on the device that holds the server's data")
        raise CouldNotJudge(f"could not {purpose}: {output or f'exit status {status}'}")

    async def close(self) -> None:
        """Ends every node and removes all data."""
        if not self._listener.done():
            # End of input would do, but a forked child of ours may be holding the pipe open.
            self._send(b"close\n")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._listener, _CLOSE_DEADLINE)

    async def _listen(self, answers: AsyncIterator[bytes]) -> None:
        with suppress(OSError):
            async for line in answers:
                request, _, rest = line.decode(errors="replace").partition(" ")
                status, _, output = rest.partition(" ")
                if (answer := self._waiting.get(request)) and not answer.done():
                    answer.set_result((status, output.strip()))
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(("lost", self._lost))
