"""The format of results.json. Outside `run` it holds nothing that differs between two runs of the same cases."""

from typing import Annotated

from msgspec import Meta, Struct, field

from indoubt.recording import Outcome, Record, Reported, Status

RESULTS_FORMAT = 1
LIVE = "live"
"""What a checker that watched the database has for `sees`."""

CaseId = Annotated[str, Meta(pattern="^[^/]+/[^/]+/[^/]+$")]


class Run(Record, kw_only=True):
    """Where and how the cases were played."""

    backend: str = ""
    postgres: str = ""
    seconds: float = 0.0
    seed: int | None = None
    shard: str | None = None


class IntentResult(Struct, kw_only=True):
    """The truth about one intent."""

    outcome: Outcome
    applied: int
    reported: Reported


class FaultResult(Struct, kw_only=True):
    """A planned fault."""

    intent: str
    kind: str
    fired: bool


class CaseResult(Record, kw_only=True):
    """One scenario under one caller and one config."""

    id: CaseId
    family: str
    status: Status
    intents: dict[str, IntentResult]
    probes: dict[str, str]
    faults: list[FaultResult] | None = None
    digest: str = ""
    reason: str | None = None
    unexpected: list[str] = field(default_factory=list)
    """Where the case disagrees with its scenario's `expect`."""

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return {name: intent.outcome for name, intent in self.intents.items()}

    @property
    def scenario(self) -> str:
        return self.id.split("/")[0]

    @property
    def caller(self) -> str:
        return self.id.split("/")[1]

    @property
    def config(self) -> str:
        return self.id.split("/")[2]


class Mark(Record, kw_only=True):
    """How one checker did on one case."""

    caught: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)
    """Their kinds."""
    unsure: bool = False
    error: bool = False
    prevented: list[str] = field(default_factory=list)
    """Of those caught, the intents that a live checker kept from going wrong."""
    effect: bool = False
    """A live checker's account of what committed was right."""
    record: bool = False
    """The check of a live checker's record passed."""


class Failure(Record, kw_only=True):
    """One cause of a checker's errors."""

    message: str
    where: str = ""
    """The file and line that raised."""
    cases: list[str]

    def __str__(self) -> str:
        return f"{self.message} ({self.where})" if self.where else self.message


class Tally(Struct, kw_only=True):
    """Wrong intents."""

    caught: int = 0
    missed: int = 0

    @property
    def total(self) -> int:
        return self.caught + self.missed


class Totals(Struct, kw_only=True):
    """One checker's marks, added up."""

    duplicates: Tally = field(default_factory=Tally)
    others: Tally = field(default_factory=Tally)
    false_alarms: int = 0
    unsure: int = 0
    errors: int = 0
    cannot_be_told: int = 0

    @property
    def points(self) -> int:
        return self.duplicates.caught - self.false_alarms

    @property
    def caught(self) -> int:
        return self.duplicates.caught + self.others.caught

    @property
    def wrong(self) -> int:
        return self.duplicates.total + self.others.total


class Score(Totals, kw_only=True):
    """One checker over the whole run. `cases` leaves out those where nothing was wrong and it said nothing."""

    sees: list[str]
    precision: float | None = None
    recall: float | None = None
    """These two are over all wrong outcomes, and the next two over duplicates."""
    duplicate_precision: float | None = None
    duplicate_recall: float | None = None
    rank: int | None = None
    families: dict[str, Totals] = field(default_factory=dict)
    cases: dict[str, Mark] = field(default_factory=dict)
    twins: dict[str, str] = field(default_factory=dict)
    """For each case with a mistake that cannot be told, a twin of it."""
    failures: list[Failure] = field(default_factory=list)

    def sees_no_more_than(self, other: "Score") -> bool:
        """A live checker is given every view, and the database too."""
        return other.sees == [LIVE] or set(self.sees) <= set(other.sees)


class Results(Struct, kw_only=True):
    """The results of `indoubt bench` or `indoubt score`."""

    format: int
    run: Run
    cases: list[CaseResult]
    checkers: dict[str, Score]

    def rank_of(self, checker: str) -> int | None:
        """One more than the checkers that see no more and score better. None if saying nothing scores as well."""
        own = self.checkers[checker]
        better = (other for other in self.checkers.values() if other.points > own.points)
        return 1 + sum(other.sees_no_more_than(own) for other in better) if own.points > 0 else None

    @property
    def exit_code(self) -> int:
        if any(case.status == "broken" for case in self.cases):
            return 3
        return int(any(case.unexpected for case in self.cases))
