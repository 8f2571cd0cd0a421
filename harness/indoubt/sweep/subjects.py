"""A command and a Python function as subjects. For both, 0 is done, 75 is unknown and all else is failed."""

import asyncio
import inspect
import os
import shlex
import threading
import traceback
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress

from indoubt.recording import Reported
from indoubt.sweep.processes import check_runnable, environment, start
from indoubt.sweep.trial import Trial

LINGER = 5.0
"""How long a clean run's background processes may stay silent after the command has exited."""

_REPORTS: dict[int, Reported] = {0: "done", os.EX_TEMPFAIL: "unknown"}


class Command:
    def __init__(self, command: Sequence[str], reproduce: Callable[[str], str], stdin: bytes = b"") -> None:
        check_runnable(command)
        self.title = shlex.join(command)
        self.reproduce = reproduce
        self._command = command
        self._stdin = stdin

    async def run(self, trial: Trial) -> None:
        variables = environment(trial.url, trial.operation_id)
        async with AsyncExitStack() as stack:
            keepers = []
            for _ in range(trial.allowed_attempts):
                trial.begin_attempt()
                started = await stack.enter_async_context(start(self._command, variables, trial.output, self._stdin))
                keepers.append(started.keeper)
                code = await started.exit_code()
                saw = f"exits with {code}" if code >= 0 else f"dies of signal {-code}"
                trial.end_attempt(_REPORTS.get(code, "failed"), saw)
                if trial.reported != "failed":
                    break
            for keeper in keepers:
                await _outlast(keeper, trial)


async def _outlast(keeper: asyncio.subprocess.Process, trial: Trial) -> None:
    """Background processes may still write. Only those that never end in a clean run are taken for daemons."""
    expects_daemons = trial.clean is None or trial.clean.left_processes
    tap = trial.run.tap
    while True:
        requests = len(tap.requests)
        with suppress(TimeoutError):
            await asyncio.wait_for(keeper.wait(), LINGER)
            return
        if expects_daemons and len(tap.requests) == requests:
            tap.note("caller", "intervention", "its background processes are ended")
            trial.left_processes = True
            return


class Function:
    """Each call has a thread of its own, and if the function is async, an event loop."""

    def __init__(self, function: Callable[[str], object], reproduce: Callable[[str], str]) -> None:
        self.title = getattr(function, "__qualname__", type(function).__name__).replace(".<locals>", "")
        self.reproduce = reproduce
        self._function = function

    async def run(self, trial: Trial) -> None:
        for _ in range(trial.allowed_attempts):
            trial.begin_attempt()
            match await _Call(self._function, trial.url).failure():
                case None:
                    trial.end_attempt("done", "returns")
                case SystemExit(code=int() | None as code):
                    trial.end_attempt(_REPORTS.get(code or 0, "failed"), f"exits with {code or 0}")
                case SystemExit(code=message):
                    trial.end_attempt("failed", f"exits with {message}")
                case failure:
                    trial.output.add("".join(traceback.format_exception(failure)).encode(errors="replace"))
                    trial.end_attempt("failed", f"raises {type(failure).__name__}")
            if trial.reported != "failed":
                break
        await trial.holder.finish()


class _Call:
    def __init__(self, function: Callable[[str], object], url: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._over = asyncio.Event()
        self._failure: BaseException | None = None
        self._task: asyncio.Task[object] | None = None
        # A thread cannot be killed, so one that hangs must not keep the interpreter from exiting.
        threading.Thread(target=self._call, args=(function, url), name="indoubt-call", daemon=True).start()

    async def failure(self) -> BaseException | None:
        try:
            await self._over.wait()
        finally:
            if task := self._task:
                with suppress(RuntimeError):  # its loop has closed
                    task.get_loop().call_soon_threadsafe(task.cancel)
        return self._failure

    def _call(self, function: Callable[[str], object], url: str) -> None:
        try:
            if inspect.isawaitable(result := function(url)):
                asyncio.run(self._await(result))
        except BaseException as failure:
            self._failure = failure
        with suppress(RuntimeError):  # the sweep is over
            self._loop.call_soon_threadsafe(self._over.set)

    async def _await(self, result: Awaitable[object]) -> None:
        self._task = asyncio.current_task()
        await result
