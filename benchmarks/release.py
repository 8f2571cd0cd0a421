"""The first release, installed apart, to be timed beside this checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from indoubt import bundled

RELEASE = "e479818"


def install_release(folder: Path) -> tuple[str, Path]:
    """Gives its `indoubt` command, and a folder of its scenarios that either version can play."""
    folder.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=bundled.ROOT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=folder, check=True)
    install = [
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--constraint",
        "constraints.txt",
        "--editable",
        ".",
    ]
    subprocess.run([folder / ".venv/bin/pip", *install], cwd=folder, check=True)
    # With the schemas beside the scenarios, this checkout does not use its own, which may have changed.
    cases = shutil.copytree(folder / "corpus/schemas", folder / "cases")
    for path in (folder / "scenarios").rglob("*.yaml"):
        shutil.copy(path, cases)
    return str(folder / ".venv/bin/indoubt"), cases
