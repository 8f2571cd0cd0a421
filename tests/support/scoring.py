"""Scores literal recordings, saves them as a run would, and runs the real command."""

import subprocess
import sys
import textwrap

import msgspec

from indoubt import bundled
from indoubt.report.files import write_files
from indoubt.report.folder import open_folder
from indoubt.report.saved import Scored, recording_name
from indoubt.scoring.pool import open_pool
from indoubt.scoring.results import Run
from indoubt.scoring.score import explain, score
from indoubt.scoring.specs import parse

EXAMPLES = bundled.ROOT / "examples"
RESENT = EXAMPLES / "resent.py"
COMMAND = [sys.executable, "-m", "indoubt"]


def write_checker(folder, body, *, name="mine", sees=("wire",), top=""):
    path = folder / f"{name}.py"
    check = textwrap.indent(textwrap.dedent(body), "    ")
    path.write_text(
        f"import os, sys\nfrom indoubt import Finding\nSEES = {set(sees)}\n{top}\ndef check(evidence):\n{check}\n"
    )
    return path


def scored(recordings, *checkers, seconds=30, run=None):
    """With these checkers alone. Gives the results and the findings."""
    with open_pool([parse(str(checker)) for checker in checkers], seconds) as pool:
        return score(recordings, pool, run or Run()), pool.findings


def save(path, recordings, *checkers, run=None):
    results, findings = scored(recordings, *checkers, run=run)
    with open_folder(path, "bench") as folder:
        for each in recordings:
            folder.write(recording_name(each.id), msgspec.json.encode(each))
        paths = {each.id: folder.staged(recording_name(each.id)) for each in recordings}
        write_files(folder, Scored(results, findings, paths, explain))
    return path


def indoubt(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def refusal(done, code=2):
    """The one line of a command that must have failed with this code."""
    assert done.returncode == code, done.stdout + done.stderr
    [line] = done.stderr.splitlines()
    return line


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
