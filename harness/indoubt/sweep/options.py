"""What a user may choose about a sweep, from the command line or from pytest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from indoubt.errors import BadInput

if TYPE_CHECKING:
    from indoubt.truth.scope import Scope

HOLD = 35.0
DEADLINE = 30.0
AGENT_TIMEOUT = 0.5
MOST_JOBS = 256


@dataclass(frozen=True)
class Options:
    setup: Path | None = None
    setup_command: str | None = None
    ignore: Sequence[str] = ()
    watch: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    allow: Sequence[str] = ()
    rerun: int = 0
    quick: bool = False
    exhaustive: bool = False
    only: str | None = None
    hold: float = HOLD
    deadline: float = DEADLINE
    jobs: int | None = None

    @property
    def scope(self) -> "Scope":
        from indoubt.truth.scope import Scope  # --help reads this module

        return Scope(self.ignore, self.watch)

    def __post_init__(self) -> None:
        if self.setup and self.setup_command:
            raise BadInput("--setup and --setup-command both build the database. Give one of them")
        if self.jobs is not None and not 1 <= self.jobs <= MOST_JOBS:
            raise BadInput(f"--jobs {self.jobs}: a sweep runs from 1 to {MOST_JOBS} copies at once")
        if self.rerun < 0:
            raise BadInput(f"--rerun {self.rerun}: give 0 or more")


def parse_env(given: Sequence[str]) -> dict[str, str]:
    variables = {}
    for each in given:
        name, equals, text = each.partition("=")
        if not name or not equals or "\0" in each:
            raise BadInput("--env: give NAME=TEXT, as in --env 'DB_HOST=${PGHOST}'")
        variables[name] = text
    return variables
