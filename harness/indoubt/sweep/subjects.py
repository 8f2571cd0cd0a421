"""A command and a Python function as subjects. For both, 0 is done, 75 is unknown and all else is failed."""

import asyncio
import inspect
import os
import shlex
import threading
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from indoubt.recording import Reported
from indoubt.sweep import guard
from indoubt.sweep.processes import Started, check_runnable, start
from indoubt.sweep.trial import Ending, Session, Trial

LINGER = 5.0
"""How long a clean run's background processes may stay silent after the command has exited."""

_REPORTS: dict[int, Reported] = {0: "done", os.EX_TEMPFAIL: "unknown"}


class Command:
    can_be_killed = True
    is_called_again = False

    def __init__(self, command: Sequence[str], reproduce: Callable[[str], str], stdin: bytes = b"") -> None:
        check_runnable(command)
        self.title = shlex.join(command)
        self.reproduce = reproduce
        self.command = command
        self.stdin = stdin

    @asynccontextmanager
    async def session(self, trial: Trial) -> AsyncIterator[Session]:
        async with AsyncExitStack() as stack:
            yield (processes := _Processes(self, trial, stack))
            for started in processes.started:
                await _outlast(started.keeper, trial)


class _Processes:
    def __init__(self, subject: Command, trial: Trial, stack: AsyncExitStack) -> None:
        self.started: list[Started] = []
        self._subject, self._trial, self._stack = subject, trial, stack

    async def attempt(self) -> Ending:
        subject, trial = self._subject, self._trial
        starting = start(subject.command, trial.variables(), trial.surroundings.ledger, trial.output, subject.stdin)
        self.started.append(started := await self._stack.enter_async_context(starting))
        code = await started.exit_code()
        return _REPORTS.get(code, "failed"), f"exits with {code}" if code >= 0 else f"dies of signal {-code}"

    async def kill(self) -> None:
        await self.started[-1].kill()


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

    can_be_killed = False
    is_called_again = False

    def __init__(self, function: Callable[[str], object], reproduce: Callable[[str], str]) -> None:
        self.title = getattr(function, "__qualname__", type(function).__name__).replace(".<locals>", "")
        self.reproduce = reproduce
        self._function = function

    @asynccontextmanager
    async def session(self, trial: Trial) -> AsyncIterator[Session]:
        yield _Calls(self._function, trial)
        await trial.holder.finish()


class _Calls:
    def __init__(self, function: Callable[[str], object], trial: Trial) -> None:
        self._function, self._trial = function, trial

    async def attempt(self) -> Ending:
        match await _Call(self._function, self._trial).failure():
            case None:
                return "done", "returns"
            case SystemExit(code=int() | None as code):
                return _REPORTS.get(code or 0, "failed"), f"exits with {code or 0}"
            case SystemExit(code=message):
                return "failed", f"exits with {message}"
            case failure:
                self._trial.output.add("".join(traceback.format_exception(failure)).encode(errors="replace"))
                return "failed", f"raises {type(failure).__name__}"

    async def kill(self) -> None:
        raise ValueError("a thread cannot be killed")


class _Call:
    def __init__(self, function: Callable[[str], object], trial: Trial) -> None:
        self._loop = asyncio.get_running_loop()
        self._over = asyncio.Event()
        self._failure: BaseException | None = None
        self._task: asyncio.Task[object] | None = None
        # A thread cannot be killed, so one that hangs must not keep the interpreter from exiting.
        threading.Thread(target=self._call, args=(function, trial), name="indoubt-call", daemon=True).start()

    async def failure(self) -> BaseException | None:
        try:
            await self._over.wait()
        finally:
            if task := self._task:
                with suppress(RuntimeError):  # its loop has closed
                    task.get_loop().call_soon_threadsafe(task.cancel)
        return self._failure

    def _call(self, function: Callable[[str], object], trial: Trial) -> None:
        try:
            self._guard_this_thread(trial)
            if inspect.isawaitable(result := function(trial.url)):
                asyncio.run(self._await(result))
        except BaseException as failure:
            self._failure = failure
        with suppress(RuntimeError):  # the sweep is over
            self._loop.call_soon_threadsafe(self._over.set)

    def _guard_this_thread(self, trial: Trial) -> None:
        try:
            listener = guard.install()
        except OSError as error:
            guard.note(trial.surroundings.ledger, "blind", "-", error.strerror or "")
            return

        async def start_guard() -> None:  # from the harness's thread, or it would be under the filter itself
            trial.surroundings.start_guard(listener, trial.operation_id)

        asyncio.run_coroutine_threadsafe(start_guard(), self._loop).result()

    async def _await(self, result: Awaitable[object]) -> None:
        self._task = asyncio.current_task()
        await result
