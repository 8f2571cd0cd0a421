"""Turns writes into the statements that a driver or an ORM would send, with its chatter around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple, Self

from indoubt.bench.generate.writes import Write

Statement = str | dict[str, Any]
"""As a scenario file gives it."""

_READ = "SELECT <key>, <state>, <amount> FROM <table> WHERE <key> = :key LIMIT 1"
_CLAUSE = re.compile(r" (?=(?:SET|WHERE|VALUES|ON CONFLICT|WHEN|RETURNING) )")


class Driver(NamedTuple):
    greeting: tuple[str, ...] = ()
    """What it sends on a connection before the application's first statement."""
    begin: str = "BEGIN"
    savepoint: str | None = None
    reads: bool = False
    """Whether it loads a row before it writes, and again after the commit."""
    reset: str | None = None
    """What its pool sends after the commit."""


DRIVERS = {
    "psycopg": Driver(),
    "node-postgres": Driver(),
    "pgx": Driver(begin="begin"),
    "asyncpg": Driver(begin="BEGIN;", reset="SELECT pg_advisory_unlock_all();\nCLOSE ALL;\nUNLISTEN *;"),
    "JDBC": Driver(("SET extra_float_digits = 3", "SET application_name = 'PostgreSQL JDBC Driver'")),
    "SQLAlchemy": Driver(("select pg_catalog.version()", "show standard_conforming_strings"), reads=True),
    "Django": Driver(("SELECT set_config('TimeZone', 'UTC', false)",), savepoint='"s140213_x1"'),
    "Rails": Driver(("SET client_min_messages TO 'warning'",), savepoint="active_record_1"),
    "Prisma": Driver(("SELECT 1",), reads=True),
    "Sequelize": Driver(begin="START TRANSACTION;"),
}


@dataclass(frozen=True)
class Style:
    """First attempts and retries draw theirs alike, so no spelling marks a retry."""

    quotes: bool
    lower_case: bool
    binds: bool
    breaks_lines: bool
    returns: bool
    other_statement: bool
    comment: str

    @classmethod
    def draw(cls, chance: Random) -> Self:
        quotes, lower_case, binds, breaks_lines, returns, other = (chance.random() < 0.5 for _ in range(6))
        comment = f" /*traceparent='{chance.getrandbits(64):016x}'*/" if chance.random() < 0.2 else ""
        return cls(quotes, lower_case, binds, breaks_lines, returns, other, comment)

    def reworded(self, chance: Random) -> Self:
        """Respaced, with literals for parameters or the reverse, as another statement, or under a new trace."""
        return chance.choice(
            [
                replace(self, breaks_lines=not self.breaks_lines, lower_case=not self.lower_case),
                replace(self, binds=not self.binds),
                replace(self, other_statement=not self.other_statement, quotes=not self.quotes),
                replace(self, comment=self.comment and f" /*traceparent='{chance.getrandbits(64):016x}'*/"),
            ][: 4 if self.comment else 3]
        )


@dataclass(frozen=True)
class Script:
    """What one attempt sends. Places are counted from 1, as a fault's `at` is."""

    statements: list[Statement]
    writes: list[int]
    commit: int | None = None
    """None in autocommit, where the last statement is a write."""


def script(writes: Sequence[Write], driver: Driver, style: Style, *, in_transaction: bool) -> Script:
    statements: list[Statement] = [*driver.greeting]
    savepoint = driver.savepoint if in_transaction else None
    read = [_spell(_READ, writes[0], style)] if driver.reads else []
    statements += [driver.begin] * in_transaction + read + [f"SAVEPOINT {savepoint}"] * bool(savepoint)
    places = [len(statements) + number for number in range(1, len(writes) + 1)]
    for write in writes:
        template = write.kind.templates[-style.other_statement] + " RETURNING <key>" * style.returns
        statements.append(_spell(template, write, style))
    if not in_transaction:
        return Script(statements, places)
    statements += [f"RELEASE SAVEPOINT {savepoint}"] * bool(savepoint)
    statements.append("commit" if driver.begin.islower() else "COMMIT")
    return Script([*statements, *read, *filter(None, [driver.reset])], places, len(statements))


def _spell(template: str, write: Write, style: Style) -> Statement:
    table, params = write.table, list[str]()
    names = table.columns | {"table": table.name}

    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return '"' + names[match[1]].replace(".", '"."') + '"' if style.quotes else names[match[1]]
        value = write.values[match[2]]
        if not style.binds:
            return value if value.isdecimal() else f"'{value}'"
        params.append(value)
        return f"${len(params)}"

    text = template.replace("<stamp>", f", <updated> = {table.clock[1]}" if table.stamped_by == "statement" else "")
    text = _CLAUSE.sub("\n  ", text) if style.breaks_lines else text
    sql = re.sub(r"<(\w+)>|(?<!:):(\w+)", fill, text.lower() if style.lower_case else text) + style.comment
    return {"sql": sql, "params": params} if params else sql
