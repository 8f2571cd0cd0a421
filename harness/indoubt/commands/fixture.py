"""What pytest's `indoubt` fixture gives a test. The server lives on an event loop in a thread of its own."""

import asyncio
import os
import shlex
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar

import pytest

from indoubt.durations import parse_duration
from indoubt.errors import BadInput, IndoubtError
from indoubt.postgres.server import Backend, without_pg_environment
from indoubt.report.sweep import report
from indoubt.run.engine import Engine
from indoubt.sweep.flow import sweep
from indoubt.sweep.options import DEADLINE, HOLD, Options, parse_env
from indoubt.sweep.result import Sweep
from indoubt.sweep.subjects import Command, Function
from indoubt.sweep.trial import Subject

T = TypeVar("T")


class SharedEngine:
    """Starts its server at the first sweep."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._opened: Future[tuple[Engine, asyncio.AbstractEventLoop]] = Future()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="indoubt", daemon=True)

    def run(self, work: Callable[[Engine], Coroutine[Any, Any, T]]) -> T:
        with without_pg_environment():
            if self._thread.ident is None:
                self._thread.start()
            engine, loop = self._opened.result()
            running = asyncio.run_coroutine_threadsafe(work(engine), loop)
            try:
                return running.result()
            finally:
                running.cancel()

    def close(self) -> None:
        if self._thread.ident is not None and not self._opened.exception():
            self._opened.result()[1].call_soon_threadsafe(self._closing.set)
            self._thread.join()

    async def _serve(self) -> None:
        try:
            async with Engine.open(self._backend) as engine:
                self._opened.set_result((engine, asyncio.get_running_loop()))
                await self._closing.wait()
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)


class Sweeper:
    def __init__(self, engine: SharedEngine, folder: Path, hold: str, note: Callable[[str], None]) -> None:
        """`note` is told what a verdict that passes does not speak of."""
        self._note = note
        self._hold = hold
        self._engine = engine
        self._folder = folder

    def sweep(
        self,
        subject: Callable[[str], object] | Sequence[str | os.PathLike[str]],
        *,
        setup: str | os.PathLike[str] | None = None,
        setup_command: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
        ignore: str | Sequence[str] | None = None,
        watch: str | Sequence[str] | None = None,
        env: Mapping[str, str] | str | Sequence[str] | None = None,
        allow: str | Sequence[str] | None = None,
        rerun: int | None = None,
        quick: bool = False,
        exhaustive: bool = False,
        only: str | None = None,
        hold: str | float | None = None,
        deadline: str | float | None = None,
        jobs: int | None = None,
        check: bool = True,
    ) -> Sweep:
        """Sweep a function of the database's URL, sync or async, or a command given as a list.

        Fails the test unless the verdict is `safe`. With `check=False` it returns any verdict.
        """
        __tracebackhide__ = True
        try:
            _check("setup", setup, str | os.PathLike | None, "the path of an SQL file")
            _check("rerun", rerun, int | None, "a whole number")
            _check("jobs", jobs, int | None, "a whole number")
            _check("only", only, str | None, "a point, as a report names it")
            if setup_command is not None and not isinstance(setup_command, str):
                setup_command = shlex.join(_words("setup_command", setup_command))
            options = Options(
                setup=None if setup is None else self._find(Path(setup)),
                setup_command=setup_command,
                ignore=_words("ignore", ignore or ()),
                watch=_words("watch", watch or ()),
                env=_variables(env or ()),
                allow=_words("allow", allow or ()),
                rerun=rerun or 0,
                quick=quick,
                exhaustive=exhaustive,
                only=only,
                hold=_seconds("indoubt_hold", self._hold or HOLD) if hold is None else _seconds("hold", hold),
                deadline=_seconds("deadline", DEADLINE if deadline is None else deadline),
                jobs=jobs,
            )
            swept = _subject(subject)
            if options.env and callable(subject) and not setup_command:
                raise BadInput("env: it is for a command or a setup_command. A function shares the test's variables")
            result = self._engine.run(lambda engine: sweep(engine, swept, options))
        except IndoubtError as error:
            raise pytest.fail.Exception(f"indoubt: {error}", pytrace=False) from None
        if check and result.verdict != "safe":
            pytest.fail(report(result), pytrace=False)
        if check and result.limits:
            self._note(f"safe, but {'; '.join(result.limits)}")
        return result

    def _find(self, path: Path) -> Path:
        """Beside the test, or else from the working directory."""
        beside = self._folder / path
        return beside if os.path.exists(beside) else path  # noqa: PTH110 (Path.exists raises on too long a name)


def _subject(subject: Callable[[str], object] | Sequence[str | os.PathLike[str]]) -> Subject:
    def reproduce(point: str) -> str:
        return f'indoubt.sweep(..., only="{point}")'

    if callable(subject):
        return Function(subject, reproduce)
    if not isinstance(subject, list | tuple):
        raise BadInput("sweep() takes a function of the URL, such as `lambda url: credit(url)`, or a command as a list")
    return Command(_words("the command", subject), reproduce)


def _check(name: str, given: object, kinds: type | UnionType, wanted: str) -> None:
    if not isinstance(given, kinds):
        raise BadInput(f"{name}: give {wanted}, not {given!r}")


def _words(name: str, given: Any) -> list[str]:
    """One string or path, or several."""
    words = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    for word in words:
        _check(name, word, str | os.PathLike, "strings")
    return [os.fspath(word) for word in words]


def _variables(given: Mapping[str, str] | str | Sequence[str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        given = [
            f"{name}={text}" for name, text in zip(_words("env", given), _words("env", given.values()), strict=True)
        ]
    return parse_env(_words("env", given))


def _seconds(name: str, duration: str | float) -> float:
    _check(name, duration, str | int | float, 'seconds, or a duration such as "500ms"')
    try:
        return parse_duration(duration if isinstance(duration, str) else f"{duration:f}s")
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
