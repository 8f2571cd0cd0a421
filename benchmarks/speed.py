"""`make speed`: measures every figure in docs/speed.md in one run, and exits 1 if one misses what it must reach.

Run it on an idle machine. Give the names of sections to measure only those.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.measuring import backends, indoubt, median_seconds, pytest
from benchmarks.release import install_release
from indoubt import bundled

PROGRAMS = bundled.CORPUS / "programs"


class Figure(NamedTuple):
    work: str
    measured: str
    must: str = ""
    met: bool = True


def bench(work: Path, *arguments: object, backend: str = "embedded") -> tuple[object, ...]:
    return "bench", *arguments, "--backend", backend, "--out", work / "out"


def released(work: Path) -> Iterator[Figure]:
    program, scenarios = install_release(work / "release")
    # The pairs are interleaved, so that a change in the machine's load falls on both alike.
    pairs = [
        (indoubt(*bench(work / "then", scenarios), program=program).seconds, indoubt(*bench(work, scenarios)).seconds)
        for _ in range(3)
    ]
    then, now = map(statistics.median, zip(*pairs, strict=True))
    measured = f"{now:.1f} s against {then:.1f} s, {now / then:.2f}×"
    yield Figure("The released corpus's cases, side by side with the release", measured, "1.35×", now <= 1.35 * then)


def corpus(work: Path) -> Iterator[Figure]:
    once = indoubt(*bench(work), watch_memory=True)
    cases = len(json.loads((work / "out/results.json").read_text())["cases"])
    measured = f"{once.seconds:.1f} s, {once.machine_mb / 1024:.2f} GB"
    yield Figure(f"The corpus ({cases} cases), embedded", measured, "2 GB", once.machine_mb <= 2048)
    example = bundled.ROOT / "examples/resent.py"
    for name, arguments, limit in (
        ("`score`, one checker, whole corpus", ("score", work / "out", "--checker", example), 1.5),
        ("`indoubt --help`", ("--help",), 0.3),
        ("`compare`", ("compare", work / "out", work / "out"), 0.3),
    ):
        seconds = median_seconds(*arguments)
        yield Figure(name, f"{seconds:.2f} s", f"{limit} s", seconds <= limit)
    yield Figure("`show`", f"{median_seconds('show', work / 'out', 'slow-credit/retry/default'):.2f} s")
    if "docker" in backends():
        seconds = indoubt(*bench(work, backend="docker")).seconds
        ratio = seconds / once.seconds
        yield Figure("The corpus in Docker", f"{seconds:.1f} s, {ratio:.2f}×", "1.5×", ratio <= 1.5)
    tenfold = indoubt(*bench(work, inputs.corpus_times(work / "tenfold", 10)), watch_memory=True)
    time, memory = tenfold.seconds / once.seconds, tenfold.harness_mb / once.harness_mb
    measured = f"{time:.1f}× the time, {memory:.2f}× the memory"
    yield Figure("Ten times the corpus", measured, "11×, 1.5×", time <= 11 and memory <= 1.5)


def large(work: Path) -> Iterator[Figure]:
    for name, path in inputs.large(work / "large").items():
        played = indoubt(*bench(work, path)).seconds
        scored = indoubt("score", work / "out", "--checker", bundled.ROOT / "examples/resent.py").seconds
        shown = indoubt("show", work / "out", f"{path.stem}/retry/default").seconds
        yield Figure(f"`bench` / `score` / `show`, {name}", f"{played:.1f} / {scored:.1f} / {shown:.1f} s")


def sweeps(work: Path) -> Iterator[Figure]:
    def sweep(*options: object, setup: Path = PROGRAMS / "schema.sql") -> tuple[object, ...]:
        return "sweep", "--backend", "embedded", "--setup", setup, *options

    four_requests = ("--", sys.executable, PROGRAMS / "pay_psycopg.py", "naive")
    for name, options, limit in (("`sweep`", (), 5), ("`sweep --quick`", ("--quick",), 2)):
        seconds = median_seconds(*sweep(*options), *four_requests, exits=1)
        yield Figure(f"{name}, a psycopg script of four requests", f"{seconds:.1f} s", f"{limit} s", seconds <= limit)
    for name, (setup, program) in inputs.programs(work / "programs").items():
        command = ("--", sys.executable, program)
        full, quick = (indoubt(*sweep(*o, setup=setup), *command, exits=1).seconds for o in ((), ("--quick",)))
        test = pytest(inputs.as_test(program, setup))
        yield Figure(f"`sweep` / `--quick` / the fixture, {name}", f"{full:.1f} / {quick:.1f} / {test:.1f} s")


SECTIONS = {section.__name__: section for section in (released, corpus, large, sweeps)}


def main(names: list[str]) -> int:
    missed = False
    print("| Work | Measured | Must reach |\n|---|---|---|")
    for name in names or SECTIONS:
        with tempfile.TemporaryDirectory() as work:
            for figure in SECTIONS[name](Path(work)):
                missed |= not figure.met
                print(
                    f"| {figure.work} | {figure.measured}{'' if figure.met else ' MISSED'} | {figure.must} |",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
