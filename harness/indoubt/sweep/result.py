"""What a sweep found, as plain data. Every report is drawn from this, and sweep.json is most of it."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from indoubt.recording import WRONG, Outcome, Recording, Reported
from indoubt.truth.judge import Truth

SWEEP_FORMAT = 1
CLEAN = "clean"
Verdict = Literal["safe", "unsafe", "inconclusive"]
EXIT_CODES: dict[Verdict, int] = {"safe": 0, "unsafe": 1, "inconclusive": 3}


class Run(Struct, kw_only=True, omit_defaults=True):
    point: str
    """What `--only` takes."""
    outcome: Outcome | Literal["inconclusive"]
    fault: str
    request: str
    """The request that it struck, as the clean run sent it."""
    what_happens: str = ""
    """What that fault does."""
    reason: str | None = None
    """Why it is inconclusive."""
    reported: Reported | None = None
    applied: int | None = None
    timed_out: bool | None = None
    """For a slow request or reply: whether the client was seen to give up on it."""
    differences: list[str] = []
    """For a wrong outcome: the rows that end otherwise than in the clean run."""
    output: str = ""
    """For a run that is wrong or not judged: the end of what the program printed."""

    @property
    def wrong(self) -> bool:
        return self.outcome in WRONG


class Problem(Struct, kw_only=True, omit_defaults=True):
    """Wrong runs that differ from the clean ones in the same way. The first point is the example."""

    outcome: Outcome
    cause: str
    fix: str
    """Both are empty where the recording shows no cause."""
    points: list[str]
    reproduce: str
    ignore: list[str] = []
    """What to leave out if it is harmless. That clears all of these points."""


class Sweep(Struct, kw_only=True, omit_defaults=True):
    format: int
    verdict: Verdict
    subject: str
    runs: list[Run]
    reason: str | None = None
    """Why the sweep as a whole is inconclusive."""
    output: str = ""
    """With a reason: the end of what the program printed."""
    problems: list[Problem] = []
    limits: list[str] = []
    """What the verdict does not speak of."""
    caveats: list[str] = []
    """What else was not tried."""
    requests: int = 0
    """How many the clean run sent."""
    committed: list[str] = []
    """What the clean run did."""
    written_twice: list[str] = []
    """Tables to which the clean run already makes the same write twice."""
    not_compared: list[str] = []
    suggested_ignores: list[str] = []
    seconds: float = 0.0
    recordings: Mapping[str, Recording] = {}
    """By point, and `clean`. A run that the harness could not read has none."""
    truths: dict[str, Truth] = {}
    """By point, for the wrong runs. They are not saved."""

    def __repr__(self) -> str:
        """Short, since pytest shows it and asyncio asks for it, and the recordings can hold millions of rows."""
        return f"<Sweep of {self.subject}: {self.verdict}>"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
