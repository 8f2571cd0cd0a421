"""The bundled corpus, played once for the whole test session."""

import os
import subprocess
import sys

import msgspec
import pytest
from filelock import FileLock

from indoubt.report.saved import RESULTS, read_recording, recording_name
from indoubt.scoring.evidence import views_of
from indoubt.truth.judge import judge


@pytest.fixture(scope="session")
def corpus_run(tmp_path_factory):
    """The results folder of `indoubt bench` on the embedded back end. It is shared, so write nothing in it."""
    return shared_run(tmp_path_factory, "corpus-run")


def shared_run(tmp_path_factory, name, *arguments):
    session = tmp_path_factory.getbasetemp()
    out = (session.parent if "PYTEST_XDIST_WORKER" in os.environ else session) / name
    with FileLock(out.with_suffix(".lock")):
        if not (out / RESULTS).exists():
            command = [sys.executable, "-m", "indoubt", "bench", "--backend", "embedded", "--out", out]
            done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=600)
            # A failed expectation still writes its results, and the tests that read them say which.
            assert (out / RESULTS).exists(), done.stdout + done.stderr
    return out


def recording_of(folder, case):
    return read_recording(folder / recording_name(case), case)


def view_without_times(recording, view):
    """Ids are given out by position, so those of equal views are equal too."""
    items = msgspec.to_builtins(getattr(views_of(recording, judge(recording)), view))
    return [{name: value for name, value in item.items() if name != "at"} for item in items]
