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


class Tally(Struct, kw_only=True):
    """Wrong intents."""

    caught: int = 0
    missed: int = 0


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
        return self.caught + self.duplicates.missed + self.others.missed


class Score(Totals, kw_only=True):
    """One checker over the whole run. `cases` leaves out those where nothing was wrong and it said nothing."""

    sees: list[str]
    precision: float | None = None
    recall: float | None = None
    families: dict[str, Totals] = field(default_factory=dict)
    cases: dict[str, Mark] = field(default_factory=dict)


class Results(Struct, kw_only=True):
    """The results of `indoubt bench` or `indoubt score`."""

    format: int
    run: Run
    cases: list[CaseResult]
    checkers: dict[str, Score]

    @property
    def exit_code(self) -> int:
        if any(case.status == "broken" for case in self.cases):
            return 3
        return int(any(case.unexpected for case in self.cases))
