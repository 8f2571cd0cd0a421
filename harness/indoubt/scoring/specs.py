"""What `--checker` may name: a file, an importable module, or `cmd:NAME=COMMAND`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from indoubt import bundled
from indoubt.errors import BadInput


@dataclass(frozen=True)
class Spec:
    name: str
    how: Literal["file", "module", "command"]
    target: str
    typed: str = ""
    """As the user gave it. Empty for a built-in checker."""


def built_in() -> list[Spec]:
    return [Spec(path.stem, "file", str(path)) for path in sorted(bundled.CHECKERS.glob("[!_.]*.py"))]


def with_built_in(typed: Sequence[str]) -> list[Spec]:
    """The built-in checkers and these, each once."""
    specs = {spec.name: spec for spec in built_in()}
    for spec in map(parse, typed):
        other = specs.get(spec.name)
        if other and (other.how, other.target) != (spec.how, spec.target):
            holder = other.typed or "a built-in checker"
            raise BadInput(f'{spec.typed}: the name "{spec.name}" is taken by {holder}. Rename it')
        specs[spec.name] = spec
    return list(specs.values())


def without_live(typed: Sequence[str]) -> list[Spec]:
    """As `with_built_in`, for where there is no database to watch."""
    specs = with_built_in(typed)
    for spec in specs:
        if spec.how == "command":
            raise BadInput(f"--checker {spec.typed}: a live checker needs the database. Give it to `indoubt bench`")
    return specs


def parse(typed: str) -> Spec:
    if typed.startswith("cmd:"):
        if not (match := re.fullmatch(r"cmd:([\w.+-]+)=(.*\S.*)", typed, re.DOTALL)):
            raise BadInput(f"--checker {typed}: write a live checker as cmd:NAME=COMMAND")
        return Spec(match[1], "command", match[2], typed)
    path = Path(typed).expanduser()
    if path.is_file():
        return Spec(path.stem, "file", str(path.resolve()), typed)
    if path.suffix != ".py" and all(part.isidentifier() for part in typed.split(".")):
        return Spec(typed, "module", typed, typed)
    raise BadInput(f"{typed}: no such checker file. `indoubt new-checker NAME` writes one")
