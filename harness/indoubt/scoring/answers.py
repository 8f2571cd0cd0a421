"""What passes between the harness and a checker's process, one line of JSON each way, and how it is kept."""

from msgspec import Struct, field

from indoubt import Report, Request, Transaction
from indoubt.recording import LiveFinding, Record, View

MAX_FINDINGS = 10_000
MAX_NOTE = 1_000


class Loaded(Record, kw_only=True):
    """The process's first line."""

    sees: list[View] = field(default_factory=list)
    error: str | None = None


class Question(Struct, kw_only=True):
    wire: list[Request] | None = None
    wal: list[Transaction] | None = None
    reports: list[Report] | None = None


class Answer(Record, kw_only=True):
    """What one checker said of one case."""

    findings: list[LiveFinding] = field(default_factory=list)
    error: str | None = None
    traceback: str = ""
    printed: str = ""
    """The start of what it printed, or a live checker's notes."""


class CaseFindings(Record, kw_only=True):
    evidence: str
    """A digest of the views that were asked about."""
    answers: dict[str, Answer]


class Findings(Record, kw_only=True):
    """findings.json: what each checker said, in its own words."""

    format: int
    source: str = ""
    """A digest of the built-in checkers' code."""
    built_in: dict[str, list[View]] = field(default_factory=dict)
    cases: dict[str, CaseFindings] = field(default_factory=dict)
