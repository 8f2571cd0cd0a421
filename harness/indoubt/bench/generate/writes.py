"""The kinds of write, each with what it does the first time and what it does if it commits again.

In a template, <name> is the table or one of its columns, and :name is a value.
"""

import json
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Literal, NamedTuple, Self

from indoubt.bench.generate.schema import START_AMOUNT, Table, word
from indoubt.recording import Op


class Kind(NamedTuple):
    op: Op
    again: Literal["adds", "overwrites", "does nothing", "fails"]
    templates: tuple[str, ...]
    """Different statements with the same effect."""
    amount: Literal["added", "set", "kept", "removed"] = "added"
    """What becomes of the row's amount."""
    rows: int = 1


_ROW = "WHERE <key> = :key"
_INSERT = "INSERT INTO <table> (<label>, <amount>, <document>) "
_KEYED = "INSERT INTO <table> AS t (<code>, <label>, <amount>) VALUES (:code, :label, :amount)"
_ADD = f"{_KEYED} ON CONFLICT (<code>) DO UPDATE SET <amount> = t.<amount> + excluded.<amount><stamp>"
_USES = "(<document> ->> 'uses')::int + :amount::int"

KINDS = {
    "insert": Kind(
        "insert",
        "adds",
        (f"{_INSERT}VALUES (:label, :amount, :document)", f"{_INSERT}SELECT :label, :amount::int, :document::jsonb"),
    ),
    "insert two": Kind(
        "insert", "adds", (f"{_INSERT}VALUES (:label, :amount, NULL), (:state, :amount, NULL)",), rows=2
    ),
    "insert with a reference": Kind(
        "insert", "adds", ("INSERT INTO <table> (<reference>, <label>, <amount>) VALUES (:reference, :label, :amount)",)
    ),
    "insert with a time": Kind(
        "insert", "adds", ("INSERT INTO <table> (<label>, <amount>, <sent>) VALUES (:label, :amount, :sent)",)
    ),
    "add": Kind(
        "update",
        "adds",
        (
            f"UPDATE <table> SET <amount> = <amount> + :amount<stamp> {_ROW}",
            "MERGE INTO <table> USING (VALUES (:amount::int)) AS v (delta) ON <key> = :key "
            "WHEN MATCHED THEN UPDATE SET <amount> = <amount> + delta<stamp>",
        ),
    ),
    "add in JSON": Kind(
        "update",
        "adds",
        (
            f"UPDATE <table> SET <document> = jsonb_set(<document>, '{{uses}}', to_jsonb({_USES}))<stamp> {_ROW}",
            f"UPDATE <table> SET <document> = <document> || jsonb_build_object('uses', {_USES})<stamp> {_ROW}",
        ),
    ),
    "upsert onto a row": Kind("update", "adds", (_ADD,)),
    "upsert a new row": Kind("insert", "adds", (_ADD,)),
    "upsert a value": Kind(
        "insert", "overwrites", (f"{_KEYED} ON CONFLICT (<code>) DO UPDATE SET <amount> = excluded.<amount><stamp>",)
    ),
    "insert if absent": Kind("insert", "does nothing", (f"{_KEYED} ON CONFLICT DO NOTHING",)),
    "insert under a unique key": Kind("insert", "fails", (_KEYED,)),
    "set": Kind(
        "update", "overwrites", (f"UPDATE <table> SET <state> = :state, <amount> = :amount<stamp> {_ROW}",), "set"
    ),
    "set in JSON": Kind(
        "update",
        "overwrites",
        (f"UPDATE <table> SET <document> = <document> || :document::jsonb<stamp> {_ROW}",),
        "kept",
    ),
    "add if new": Kind(
        "update",
        "does nothing",
        (f"UPDATE <table> SET <state> = :state, <amount> = <amount> + :amount<stamp> {_ROW} AND <state> = 'new'",),
    ),
    "delete": Kind("delete", "does nothing", (f"DELETE FROM <table> {_ROW}",), "removed"),
}
_WEIGHTS = {"insert": 3, "add": 3}
_MADE_BY_THE_CLIENT = (":reference", ":sent")


@dataclass(frozen=True)
class Write:
    kind: Kind
    table: Table
    values: dict[str, str]
    log_counts: bool

    @property
    def changes(self) -> Counter[tuple[str, Op]]:
        """By table and operation, with those that triggers make."""
        table, kind = self.table, self.kind
        changes = Counter({(table.name, kind.op): kind.rows})
        changes[table.log, "insert"] = kind.rows * (table.audit != "none" and self.log_counts)
        changes[table.tally or "", "update"] = kind.rows * (table.tally is not None and kind.op == "insert")
        return +changes

    @property
    def harms_if_repeated(self) -> bool:
        is_logged_again = self.kind.again == "overwrites" and self.table.audit == "every write" and self.log_counts
        return self.kind.again == "adds" or is_logged_again

    @property
    def can_be_meant_twice(self) -> bool:
        """Whether two intents that send it make the same changes, whichever of them commits."""
        return self.kind.again == "adds" and self.kind is not KINDS["upsert a new row"]

    @property
    def has_made_up_values(self) -> bool:
        return any(name in self.kind.templates[0] for name in _MADE_BY_THE_CLIENT)

    def growth(self, commits: int) -> tuple[int, int]:
        """How many rows its table gains if it commits so often, and by how much the amounts grow."""
        kind, amount, once = self.kind, int(self.values["amount"]), min(commits, 1)
        times = commits if kind.again == "adds" else once
        rows = {"insert": times if self.can_be_meant_twice else once, "delete": -once}.get(kind.op, 0)
        each = {"added": amount, "set": amount - START_AMOUNT, "kept": 0, "removed": -START_AMOUNT}[kind.amount]
        return rows * kind.rows, each * times * kind.rows

    def afresh(self, chance: Random) -> Self:
        """The same write, with a new reference and a new time."""
        return replace(self, values=self.values | _made_up(chance))

    def look_alike(self, chance: Random, rows: Iterator[int]) -> Self:
        """Another write, which differs in little more than its amount, or in where it goes."""
        if self.can_be_meant_twice and chance.random() < 0.5:
            other = {"amount": str(int(self.values["amount"]) + chance.randint(1, 20))}
        else:
            other = _place(chance, self.kind, self.table, next(rows))
        return replace(self, values=self.values | other).afresh(chance)


def make_write(chance: Random, table: Table, rows: Iterator[int], *, log_counts: bool, alone: bool) -> Write:
    """`alone` if it is its intent's only write. It takes a row of its own from `rows`."""
    names = [name for name, kind in KINDS.items() if alone or not _must_be_alone(kind)]
    kind = KINDS[chance.choices(names, [_WEIGHTS.get(name, 1) for name in names])[0]]
    document = json.dumps({word(chance, 2): word(chance), "tags": [word(chance, 2)]})
    values = {"amount": str(chance.randint(1, 900)), "state": word(chance), "document": document}
    return Write(kind, table, values | _place(chance, kind, table, next(rows)) | _made_up(chance), log_counts)


def _must_be_alone(kind: Kind) -> bool:
    return kind.again == "fails" or any(name in kind.templates[0] for name in _MADE_BY_THE_CLIENT)


def _place(chance: Random, kind: Kind, table: Table, row: int) -> dict[str, str]:
    code = f"{word(chance, 2)}{row}" if kind.op == "insert" else f"c{row}"
    return {"key": table.key_of(row), "code": code, "label": word(chance)}


def _made_up(chance: Random) -> dict[str, str]:
    time = f"09:{chance.randrange(60):02}:{chance.randrange(60):02}.{chance.randrange(1000):03}"
    return {"reference": str(uuid.UUID(int=chance.getrandbits(128), version=4)), "sent": f"2024-05-17T{time}Z"}
