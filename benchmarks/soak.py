"""`make soak`: plays the corpus again and again, and fails if one cell differs from the baseline.

The runs take turns through every mix of back end, `--jobs` (the default, or 1) and load (idle, or four CPU burners).
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measuring import backends, indoubt
from indoubt import bundled

# A burner ends by itself once this process has gone.
BURN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): pass"


@contextmanager
def burners(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            burner = stack.enter_context(subprocess.Popen([sys.executable, "-c", BURN, str(os.getpid())]))
            stack.callback(burner.kill)
        yield


def cells(folder: Path) -> dict[str, Any]:
    results = json.loads((folder / "results.json").read_text())
    return {case["id"]: case for case in results["cases"]} | results["checkers"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--serial", type=int, default=4, help="how many of the runs have --jobs 1, which is slow")
    options = parser.parse_args()
    baseline, differing = cells(bundled.ROOT / "results/baseline"), 0
    mixes = itertools.cycle(itertools.product((4, 0), backends()))
    for number, (load, backend) in zip(range(1, options.runs + 1), mixes, strict=False):
        jobs = ["--jobs", "1"] if number > options.runs - options.serial else []
        with tempfile.TemporaryDirectory() as out, burners(load):
            seconds = indoubt("bench", "--backend", backend, "--out", out, *jobs).seconds
            played = cells(Path(out))
        changed = sorted(name for name in baseline.keys() | played.keys() if baseline.get(name) != played.get(name))
        differing += len(changed)
        verdict = f"DIFFERS in {', '.join(changed)}" if changed else "the same"
        print(f"{number:2} {backend:8} {load} burners {' '.join(jobs):8} {seconds:6.1f} s  {verdict}", flush=True)
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
