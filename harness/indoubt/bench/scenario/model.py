"""The scenario format. The docstrings of its fields are the descriptions in its JSON Schema."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PlainValidator, PositiveInt, WithJsonSchema, model_validator

from indoubt.bench.scenario.document import Misplaced
from indoubt.bench.scenario.fields import (
    CueText,
    Duration,
    Many,
    Model,
    Retry,
    Scalar,
    Settings,
    Sql,
    Timeout,
    one_of,
    or_single,
)
from indoubt.recording import Op, View
from indoubt.run.topology import Layout, Lookups, StandbyState
from indoubt.sql import copies
from indoubt.wire.faults import FAULTS, Strike, When

ANY_CALLER = "any caller"
OUTAGES = [name for name, fault in FAULTS.items() if fault.successor]
Stage = Literal["execution", "delivery", "settlement"]
_PLACES = ("begin", "key", "commit")


def _place(at: object) -> object:
    return int(at) if isinstance(at, str) and at.isdecimal() else one_of("place (or number) for a fault", _PLACES)(at)


def _named(what: str, names: Any) -> Any:
    return BeforeValidator(one_of(what, names), json_schema_input_type=Literal[tuple(names)])


CallerName = Annotated[str, WithJsonSchema({"enum": [ANY_CALLER], "type": "string"})]
FaultName = Annotated[str, _named("fault", [name for name, fault in FAULTS.items() if fault.is_scripted])]
Place = Annotated[
    int | str, PlainValidator(_place), WithJsonSchema({"anyOf": [{"type": "integer"}, {"enum": list(_PLACES)}]})
]


class Statement(Model):
    sql: Sql | None = None
    params: list[Scalar | None] = []
    """Values for $1, $2 and so on."""
    data: str | None = None
    """The rows for COPY ... FROM STDIN."""
    permit: Sql | None = None
    """A query that returns a row only while this statement is allowed."""
    call: Stage | None = None
    """Instead of SQL, a call to this stage of the outside service."""
    body: Scalar = ""
    inquiry: bool = True
    """Whether the outside service can be asked what became of this call."""

    @model_validator(mode="after")
    def _sql_or_call(self) -> Self:
        if (self.sql is None) == (self.call is None):
            raise ValueError('a statement needs either "sql" or "call"')
        if self.data is None and copies(self.sql or "", "from", "stdin"):
            raise ValueError('COPY FROM STDIN needs its rows. Write {sql: COPY ..., data: "..."}')
        return self


class Fault(Model):
    kind: FaultName
    at: Place | None = None
    """A statement counted from 1, or begin, key or commit. The default is the attempt's last request."""
    cut: Literal["close", "reset"] = "close"
    sqlstate: Annotated[str, Field(pattern="^[0-9A-Z]{5}$")] = "XX000"
    """For `error`."""
    when: When | None = None
    """For terminate, crash, failover and restore: before the request arrives, at the timeout, or after it is done."""

    @model_validator(mode="after")
    def _when_applies(self) -> Self:
        if self.when and not FAULTS[self.kind].when:
            *others, last = (name for name, fault in FAULTS.items() if fault.when)
            raise Misplaced(("when",), f'"when" is for {", ".join(others)} and {last}, not {self.kind}')
        return self

    @property
    def strike(self) -> Strike:
        return Strike(self.kind, self.cut == "reset", self.sqlstate, self.when)


def _statement(item: object) -> object:
    if isinstance(item, dict) and len(item) == 1 and " " in next(iter(item)):
        raise ValueError('YAML reads this SQL as a key and a value, because it holds ": ". Put it in quotes')
    return {"sql": item} if isinstance(item, str) else item


Statements = Annotated[
    Many[Annotated[Statement, BeforeValidator(_statement, json_schema_input_type=Statement | str)]],
    Field(min_length=1, json_schema_extra=or_single),
]
FaultOrName = Annotated[
    Fault,
    BeforeValidator(
        lambda item: item if isinstance(item, dict) else {"kind": item}, json_schema_input_type=Fault | FaultName
    ),
]
Claims = dict[str, Annotated[dict[Annotated[str, _named("operation", get_args(Op))], PositiveInt], Field(min_length=1)]]


class Intent(Model):
    sql: Statements
    """Sent in order on one connection, in autocommit."""
    reworded: Statements = []
    """What every later attempt sends instead."""
    timeout: Timeout = 0.5
    """The client's patience on a faulted attempt, or `blocked`: until the request is seen waiting for a lock."""
    faults: Many[FaultOrName] = Field([], json_schema_extra=or_single, max_length=20)
    """One for each attempt. The attempt after them runs clean and waits."""
    retry: Retry = "settled"
    """When the next attempt starts: `settled`, `at-once`, or a cue."""
    start: CueText | None = None
    """A cue to start on, so as to overlap an earlier intent. The default is once all of those have settled."""
    afterwards: Many[Annotated[str, _named("fault", OUTAGES)]] = Field([], json_schema_extra=or_single)
    """What befalls the server once the caller has reported."""
    claims: Claims | None = None
    """The changes that it means to make, by table and operation. `{}` is none. The default is a clean run's."""
    caller: CallerName | None = None
    """Its caller in every case, for a bystander."""
    pool: str | None = None
    """Intents that name the same pool reuse its idle connection."""
    key: Scalar | None = None
    """Its idempotency key, where the caller would otherwise make one up."""
    agent: Scalar = "agent"
    """Whose key that is, for `gateway` and `confirm`."""
    clock: Duration | None = None
    """How much older every stored key is by the time of each retry."""
    look: Sql | None = None
    """The query by which `look-then-retry` decides that the write is there."""
    companions: Sql | None = None
    """A boolean query that must hold for `confirm` to answer "committed"."""

    @model_validator(mode="after")
    def _faults_have_a_target(self) -> Self:
        for number, fault in enumerate(self.faults):
            statements = self.reworded if number and self.reworded else self.sql
            if isinstance(fault.at, int) and not 1 <= fault.at <= len(statements):
                raise Misplaced(("faults", number, "at"), f'"at" counts from 1 to {len(statements)}, not {fault.at}')
            targets = [statements[fault.at - 1]] if isinstance(fault.at, int) else statements
            if FAULTS[fault.kind].needs_sql and all(target.call for target in targets):
                raise Misplaced(("faults", number), f"{fault.kind} cannot strike an outside call")
        return self


class Twin(Model):
    of: Annotated[str, Field(pattern="^[^/]+/[^/]+$")]
    """The other side, as scenario/caller. Cases pair up by config."""
    views: Many[View] = Field(json_schema_extra=or_single)
    """The views in which the two read the same."""


def _configs(value: object) -> object:
    """A list holds names, or mappings from a new name to its settings."""
    configs: dict[Any, Any] = {}
    for item in value if isinstance(value, list) else [value]:
        named = (
            {name: settings or {} for name, settings in item.items()} if isinstance(item, dict) else {str(item): None}
        )
        configs |= named
    return configs


_OwnConfigs = dict[str, dict[str, Scalar] | None]
Configs = Annotated[
    dict[str, Settings | None],
    BeforeValidator(_configs, json_schema_input_type=str | _OwnConfigs | list[str | _OwnConfigs]),
    Field(min_length=1),
]


class Scenario(Model):
    title: Scalar
    family: str | None = None
    """The default is the name of the file's folder."""
    setup: Many[Sql] = Field(min_length=1, json_schema_extra=or_single)
    """SQL text, or the name of a .sql file beside the scenario or in corpus/schemas. A list runs in order."""
    client: Literal["psycopg", "psql"] = "psycopg"
    configs: Configs | None = None
    """Names, or new names with their settings. The default is every known config."""
    callers: Many[CallerName] = Field(["retry"], min_length=1, json_schema_extra=or_single)
    intents: dict[str, Intent] = Field(min_length=1, max_length=10_000)
    """Played in order."""
    gates: dict[str, Annotated[Many[CueText], Field(json_schema_extra=or_single)]] = {}
    """indoubt.gate('name') waits until all of these cues have been observed."""
    standby: Many[StandbyState] = Field([], json_schema_extra=or_single)
    lookups: Lookups = "authority"
    """Where a caller's reads are routed."""
    other_database: str = ""
    """SQL that runs after the set-up in the other database alone."""
    listen: Many[str] = Field([], json_schema_extra=or_single)
    """Channels whose NOTIFYs are effects."""
    ignore: Many[str] = Field([], json_schema_extra=or_single)
    """Tables and table.columns whose changes are not effects."""
    probes: dict[str, Sql] = {}
    """Read once the case has settled, and kept as text."""
    expect: dict[str, dict[str, Scalar] | str] = {}
    """For `all`, a caller, a config or caller/config: each intent's outcome and each probe's text."""
    twin: Twin | None = None
    deadline: Duration = 30.0
    """The longest that the set-up, an intent or a probe may take."""

    @property
    def layout(self) -> Layout:
        kinds = (kind for i in self.intents.values() for kind in (*(f.kind for f in i.faults), *i.afterwards))
        return Layout(
            self.standby, [successor for kind in kinds if (successor := FAULTS[kind].successor)], self.lookups
        )
