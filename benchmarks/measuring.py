"""Runs the `indoubt` command as a user does, and measures its time and memory."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

INDOUBT = str(Path(sys.executable).with_name("indoubt"))
MB = 2**20


@dataclass
class Measured:
    seconds: float
    harness_mb: float = 0.0
    """The peak resident size of the command's own process."""
    machine_mb: float = 0.0
    """The peak growth of the machine's memory in use, so with Postgres and its data on tmpfs."""


def indoubt(*arguments: object, exits: int = 0, watch_memory: bool = False, program: str = INDOUBT) -> Measured:
    command = [program, *map(str, arguments)]
    measured, before = Measured(0.0), _in_use()
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                measured.harness_mb = max(measured.harness_mb, process.memory_info().rss / MB)
            measured.machine_mb = max(measured.machine_mb, (_in_use() - before) / MB)
            time.sleep(0.05)
        process.communicate()
        measured.seconds = time.perf_counter() - began
        if process.returncode != exits:
            output.seek(0)
            sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{output.read()[-3000:]}")
    return measured


def median_seconds(*arguments: object, exits: int = 0) -> float:
    return statistics.median(indoubt(*arguments, exits=exits).seconds for _ in range(3))


def pytest(test: Path) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "pytest", "-q", "--indoubt-backend", "embedded", test.name]
    done = subprocess.run(command, cwd=test.parent, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout[-3000:])
    return time.perf_counter() - began


def backends() -> list[str]:
    """Docker too, where `auto` would take it."""
    with tempfile.TemporaryDirectory() as out:
        said = subprocess.run(
            [INDOUBT, "bench", "-k", "two-deliberate-credits/retry", "--out", out], capture_output=True
        )
    return ["embedded", "docker"] if b"docker back end" in said.stdout else ["embedded"]


def _in_use() -> float:
    memory = psutil.virtual_memory()
    return float(memory.total - memory.available)
