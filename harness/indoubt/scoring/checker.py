"""Runs a checker in a process of its own, so that whatever it does costs it one case and nobody else anything."""

import os
import selectors
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import TypeVar

import msgspec

from indoubt.errors import BadInput
from indoubt.recording import View
from indoubt.scoring.answers import Answer, Loaded
from indoubt.scoring.specs import Spec

LOAD_SECONDS = 30.0
# A checker that keeps hanging gets less patience, and one that has never answered is in the end not asked.
HANGS_AT_FULL_PATIENCE = 2
HANGS_BEFORE_GIVING_UP = 20

Message = TypeVar("Message", Loaded, Answer)


class NoAnswer(Exception):
    """The process hung or died, and has been ended."""


class Checker:
    """`ask` and `answer` are apart so that all the checkers can work on a case at once."""

    def __init__(self, spec: Spec, seconds: float) -> None:
        self.spec = spec
        self.sees: list[View] = []
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._refusal: str | None = None
        self._hangs = 0
        self._slowest: float | None = None

    def start(self) -> None:
        backstop = str(int(2 * max(self._seconds, LOAD_SECONDS)))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "indoubt.scoring.worker", self.spec.how, self.spec.target, backstop],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONHASHSEED": "0"},
            start_new_session=True,
        )

    def wait_until_loaded(self) -> None:
        try:
            loaded = self._receive(Loaded, max(self._seconds, LOAD_SECONDS))
        except NoAnswer as error:
            loaded = Loaded(error=str(error))
        if loaded.error:
            self.stop()
            raise BadInput(f"{self.spec.typed or self.spec.target}: the checker does not load: {loaded.error}")
        self.sees = loaded.sees

    def ask(self, views: dict[View, msgspec.Raw]) -> None:
        self._refusal = None
        if self._hangs >= HANGS_BEFORE_GIVING_UP and self._slowest is None:
            self._refusal = f"not asked, after it hung on its first {self._hangs} cases"
            return
        if self._process is None:
            try:
                self.start()
                self.wait_until_loaded()
            except BadInput as error:
                self._refusal = str(error)
                return
        assert self._process and self._process.stdin
        # If it has died, `answer` says how.
        with suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode({view: views[view] for view in self.sees}) + b"\n")
            self._process.stdin.flush()

    def answer(self) -> Answer:
        if self._refusal:
            return Answer(error=self._refusal)
        began = time.monotonic()
        try:
            answer = self._receive(Answer, self._patience())
        except NoAnswer as error:
            return Answer(error=str(error))
        self._slowest = max(self._slowest or 0, time.monotonic() - began)
        return answer

    def stop(self) -> int | None:
        """Ends the process and its children, and gives its exit status."""
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(BrokenPipeError), process:
            pass
        return process.wait()

    def _patience(self) -> float:
        if self._hangs < HANGS_AT_FULL_PATIENCE:
            return self._seconds
        return min(self._seconds, max(self._seconds / 10, 10 * (self._slowest or 0)))

    def _receive(self, message: type[Message], seconds: float) -> Message:
        assert self._process and self._process.stdout
        deadline = time.monotonic() + seconds
        line = bytearray()
        with selectors.PollSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            while not line.endswith(b"\n"):
                if not selector.select(deadline - time.monotonic()):
                    self.stop()
                    self._hangs += 1
                    raise NoAnswer(f"no answer within {seconds:.3g} s")
                if not (chunk := os.read(self._process.stdout.fileno(), 1 << 16)):
                    raise NoAnswer(describe_exit(self.stop() or 0))
                line += chunk
        try:
            return msgspec.json.decode(line, type=message)
        except ValueError:
            self.stop()
            raise NoAnswer("it wrote to the harness's own pipe") from None


def describe_exit(status: int) -> str:
    return f"it exited with status {status}" if status >= 0 else f"it died: {signal.strsignal(-status)}"
