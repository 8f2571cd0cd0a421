"""Where the shipped scenarios, schemas, checkers and Dockerfile are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries the folders inside the package; a checkout has them at its top.
ROOT = _PACKAGE.parents[1] if _PACKAGE.parent.name == "harness" else _PACKAGE / "_bundled"
SCENARIOS = ROOT / "scenarios"
CORPUS = ROOT / "corpus"
CHECKERS = ROOT / "checkers"
DOCKER = ROOT / "docker"
