"""How long `indoubt sweep` takes on a psycopg script of four requests, from start to exit, with a warm cache."""

import statistics
import subprocess
import sys
import time

from indoubt.bundled import CORPUS

TARGETS = {"sweep_seconds": 5.0, "sweep_quick_seconds": 2.0}
"""On 2 cores."""
REPEATS = 3

_PROGRAMS = CORPUS / "programs"


def measure() -> dict[str, float]:
    _time("--quick")  # fills the cache
    return {
        name: round(statistics.median(_time(*options) for _ in range(REPEATS)), 2)
        for name, options in {"sweep_seconds": [], "sweep_quick_seconds": ["--quick"]}.items()
    }


def _time(*options: str) -> float:
    sweep = [sys.executable, "-m", "indoubt", "sweep", "--backend", "embedded", "--setup", _PROGRAMS / "schema.sql"]
    program = [sys.executable, _PROGRAMS / "pay_psycopg.py", "naive"]
    began = time.perf_counter()
    ended = subprocess.run([*sweep, *options, "--", *program], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if ended.returncode != 1 or "DUPLICATE" not in ended.stdout:
        raise RuntimeError(f"the sweep did not find the duplicate:\n{ended.stdout}{ended.stderr}")
    return seconds


if __name__ == "__main__":
    for name, seconds in measure().items():
        print(f"{name}: {seconds} (target {TARGETS[name]})")
