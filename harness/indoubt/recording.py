"""All that was observed while a case played. Judging, scoring and reporting read nothing else.

These classes are the stored format. Times are seconds since `Recording.started`. Values are PostgreSQL's text.
A table in the `public` schema is named `orders`, any other `billing.orders`, and a partition by its root.
"""

from typing import Literal

from msgspec import Struct

FORMAT = 2
GENERATED = "generated"
"""The family of generated cases. Each of their intents has a caller of its own, so the one in the id says nothing."""

Row = dict[str, str | None]
Counts = dict[str, dict[str, int]]
"""How many changes, by table and then by operation."""

Reported = Literal["done", "failed", "unknown"]
Status = Literal["played", "skipped", "broken"]
Outcome = Literal["once", "none", "in-doubt", "duplicate", "lost", "unreported", "partial", "misreported"]
WRONG: frozenset[Outcome] = frozenset({"duplicate", "lost", "unreported", "partial", "misreported"})
View = Literal["wire", "wal", "reports"]
Op = Literal["insert", "update", "delete", "truncate", "notify", "create", "alter", "drop", "call"]
RequestKind = Literal["execute", "prepare", "sync", "copy-start", "copy-data", "call"]
Held = Literal["request", "reply", "commit"]
EventKind = Literal["note", "cut", "cancel", "gives-up", "reports", "blocked", "outage", "intervention"]
"""An `intervention` is something that the harness does to let a run go on or settle."""

DDL: frozenset[Op] = frozenset({"create", "alter", "drop"})
"""Operations that the truth counts and that change data capture does not show."""


class Record(Struct, kw_only=True, omit_defaults=True):
    pass


class Change(Record, kw_only=True, gc=False):
    table: str
    """For `notify` the channel, for DDL the object, and for `call` the stage of the outside service."""
    op: Op
    old: Row | None = None
    new: Row | None = None
    implied: bool = False
    """A delete that no change log shows: the row went with a TRUNCATE, or with its table."""


class Reply(Record, kw_only=True):
    tag: str = ""
    """The last command tag, such as `UPDATE 1`. A COMMIT of a failed transaction answers `ROLLBACK`."""
    rows: int | None = None
    """The count in that tag."""
    values: list[list[str | None]] = []
    """The first few rows returned, each value cut to a bounded length."""
    error: str | None = None
    """The SQLSTATE."""
    message: str | None = None
    """The text of the error, or else of the last warning."""
    in_transaction: bool = False


class Request(Record, kw_only=True):
    """What a client sent before it waited. `Recording.requests` is in the order in which they were sent."""

    connection: int
    """Counted from 1 in each case."""
    kind: RequestKind = "execute"
    """COPY FROM is two requests: `copy-start`, then `copy-data` with the same SQL and the data as its parameter."""
    sql: str
    params: list[str | None] = []
    intent: str | None = None
    attempt: int | None = None
    sent: float = 0.0
    delivered: float | None = None
    """When it went on to the server. None if it never did."""
    finished: float | None = None
    """When the server was seen to be done with it."""
    replied: float | None = None
    """When the client had the answer. None if it never did, or had stopped waiting."""
    answer: Reply | None = None
    """What the server said, whether or not the client heard it."""
    fault: str | None = None
    """The fault that struck here."""
    held: Held | None = None
    """What that fault kept back for a while."""

    @property
    def reply(self) -> Reply | None:
        """The answer as seen beside the client."""
        return None if self.replied is None else self.answer


class Transaction(Record, kw_only=True):
    """One commit by a client of the proxy. `Recording.transactions` is in commit order."""

    changes: list[Change]
    """Without the built-in callers' bookkeeping, so it may be empty. What is ignored is still here."""
    connection: int
    intent: str | None = None
    attempt: int | None = None
    """Whoever sent its first write. A sweep has no attempts."""
    request: int | None = None
    """The index in `Recording.requests` of the request that committed it."""
    at: float = 0.0
    """When the commit was known to be complete."""
    survived: bool = True
    """False if a crash, failover or restore destroyed it. A commit that never reached the disk has no changes."""
    destroyed: float | None = None
    """When that happened."""
    outside: bool = False
    """An entry in the outside service's ledger, which no WAL holds."""


class Event(Record, kw_only=True):
    """A line of the timeline that is neither a request nor a commit."""

    at: float
    lane: Literal["caller", "wire", "server"]
    kind: EventKind = "note"
    text: str
    connection: int | None = None


class Attempt(Record, kw_only=True):
    saw: str = ""
    """How it ended for the caller: `UPDATE 1`, `error 57014`, `no reply`, `connection lost`."""
    waited: bool = False
    """The server was seen holding it behind a lock."""
    probes: dict[str, str] = {}
    """Read after it, where the caller let the server finish before going on."""
    log: list[str] = []
    """What the server logged for its connections."""


class PlannedFault(Record, kw_only=True):
    kind: str
    fired: bool


class Answer(Record, kw_only=True):
    """What the `confirm` caller concluded when it asked "did it commit?"."""

    at: float
    part: int = 0
    """Which run of SQL or outside call of the intent it asked about, counted from 0."""
    said: Literal["committed", "not committed", "unknown"]
    before_attempt: int
    """It speaks of the attempts before this one."""


class Judged(Record, kw_only=True):
    outcome: Outcome
    applied: int


class Intent(Record, kw_only=True):
    name: str
    reported: Reported
    claims: Counts | None = None
    reworded: bool = False
    """Whether an attempt sent other SQL than the clean runs did."""
    judged: Judged | None = None
    """Only from format 1, which has too few clean runs to be judged again."""
    faults: list[PlannedFault] = []
    attempts: list[Attempt] = []
    answers: list[Answer] = []
    unresolved: dict[str, str] | None = None
    """What the `confirm` caller left for an owner to pick up."""


class Table(Record, kw_only=True):
    key: list[str] = []
    """The primary key's columns."""
    generated: list[str] = []
    """Columns that a sequence fills."""
    numbers: list[str] = []
    """Columns that hold numbers, money or spans of time, or arrays of those."""


class Reference(Record, kw_only=True):
    """A clean run: one with no faults. The first shows what was intended, and the others what may vary."""

    started: float
    seconds: float
    transactions: list[Transaction]
    moved_sequences: bool = False


class Expected(Record, kw_only=True):
    outcomes: dict[str, Outcome] = {}
    probes: dict[str, str] = {}


class Twin(Record, kw_only=True):
    """Another case with another truth, which reads the same in these views."""

    case: str
    views: list[View]


class LiveFinding(Record, kw_only=True):
    kind: str
    """A wrong outcome, `unsure`, or `any` for a flag that names no kind."""
    cites: list[str] = []
    note: str = ""


class Effect(Record, kw_only=True):
    """A live checker's account of what committed, in the form of the Deedglass corpus. Go writes `{}` as null."""

    changes: Counts | None
    vanished: dict[str, int] | None = None
    """By table, the rows that went with a TRUNCATE or a DROP."""
    notifications: dict[str, int] | None = None


class LiveAnswer(Record, kw_only=True):
    """What a checker that watched the live database said."""

    findings: list[LiveFinding] = []
    notes: list[str] = []
    error: str | None = None
    effect: Effect | None = None
    record: bool = False
    """It named a command that checks its record, and that exited 0."""
    play: "Recording | None" = None
    """The play of its own that it watched, whose ids it cites. Without one, it watched the case's."""


class Recording(Record, kw_only=True):
    format: int
    id: str
    """`scenario/caller/config`."""
    family: str = ""
    title: str = ""
    digest: str = ""
    """Changes when the scenario, its set-up or the config is edited. The seed does not change it."""
    status: Status = "played"
    reason: str | None = None
    started: float = 0.0
    """Seconds since 1970, on the server's clock."""
    seconds: float = 0.0
    intents: list[Intent] = []
    requests: list[Request] = []
    transactions: list[Transaction] = []
    events: list[Event] = []
    probes: dict[str, str] = {}
    tables: dict[str, Table] = {}
    """Those that changed, here or in a clean run."""
    ignore: list[str] = []
    watch: list[str] = []
    references: list[Reference] = []
    expected: Expected | None = None
    twins: list[Twin] = []
    live: dict[str, LiveAnswer] = {}
