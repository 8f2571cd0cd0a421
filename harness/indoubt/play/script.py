"""An intent's statements as a caller sends them, each marked with the places that a fault's `at` can name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from psycopg import sql as quoting

if TYPE_CHECKING:
    from indoubt.scenario.model import Statement

Mark = int | str
LAST = "last"
"""The attempt's last request."""
LAST_SQL = "last sql"
"""The same, leaving out outside calls."""
LAST_OWN = "last own"
"""The last SQL that the scenario gave. A timeout runs on it and on whatever the caller sends after it."""

_COMMENT = re.compile(r"--.*|/\*[\s\S]*?\*/")
_ISOLATION = re.compile(
    r"(?:BEGIN|START|SET\s+TRANSACTION)\b[^;]*?\b(ISOLATION\s+LEVEL\s+(?:SERIALIZABLE|\w+\s+\w+))", re.IGNORECASE
)
_BEGIN = re.compile(r"(BEGIN|START\s+TRANSACTION)\b[^;]*;?", re.IGNORECASE)
_COMMIT = re.compile(r"(COMMIT|END)(\s+(WORK|TRANSACTION))?\s*;?", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    sql: str
    params: Sequence[str | None] = ()
    data: str | None = None
    permit: str | None = None
    call: bool = False
    """Then `sql` is the path of an outside call, and `data` its body."""
    inquiry: bool = True
    marks: frozenset[Mark] = frozenset()

    def marked(self, *marks: Mark) -> Self:
        return replace(self, marks=self.marks.union(marks))

    @property
    def bare(self) -> str:
        """Without comments. It is blind to quotes, so it serves only to recognise a command by its keywords."""
        return _COMMENT.sub(" ", self.sql).strip()

    @property
    def begins(self) -> bool:
        return _BEGIN.fullmatch(self.bare) is not None

    @property
    def commits(self) -> bool:
        return _COMMIT.fullmatch(self.bare) is not None


def bookkeeping(template: str, *values: object) -> Step:
    """A caller's own statement. Its values are literals, which both clients can send."""
    return Step(template.format(*map(quoting.quote, values)))


def steps_of(statements: Sequence[Statement]) -> list[Step]:
    steps = [
        Step(f"/{s.call}", data=s.body, call=True, inquiry=s.inquiry) if s.call else Step(s.sql or "", s.params, s.data)
        for s in statements
    ]
    steps = [
        replace(step, permit=statement.permit).marked(number)
        for number, (step, statement) in enumerate(zip(steps, statements, strict=True), 1)
    ]
    return _mark_last_sql(steps, LAST_OWN)


def with_ends(steps: Sequence[Step]) -> list[Step]:
    """Mark the start and the end of all that an attempt plans to send. In autocommit, its last SQL commits."""
    marked = [step.marked("commit") if step.commits else step for step in steps]
    if not any(step.commits for step in steps):
        marked = _mark_last_sql(marked, "commit")
    marked = _mark_last_sql(marked, LAST_SQL)
    if marked:
        begin = next((index for index, step in enumerate(marked) if step.begins), 0)
        marked[begin] = marked[begin].marked("begin")
        marked[-1] = marked[-1].marked(LAST)
    return marked


def _mark_last_sql(steps: list[Step], mark: Mark) -> list[Step]:
    last = max((index for index, step in enumerate(steps) if not step.call), default=None)
    return [step.marked(mark) if index == last else step for index, step in enumerate(steps)]


def in_transaction(steps: Sequence[Step]) -> list[Step]:
    """Wrapped in BEGIN and COMMIT, unless they open with BEGIN.

    A caller's own query follows the BEGIN, and after a query the isolation level can be repeated but not changed. So
    the BEGIN names the level that the transaction is going to ask for.
    """
    if not (steps and steps[0].begins):
        steps = [Step("BEGIN"), *steps, *([] if steps and steps[-1].commits else [Step("COMMIT")])]
    begin, body, _, _ = split(steps)
    if asked := next(filter(None, (_ISOLATION.match(step.bare) for step in body)), None):
        begin = replace(begin, sql=f"{begin.bare.rstrip(';')} {asked[1]}")
    return [begin, *steps[1:]]


def split(steps: Sequence[Step]) -> tuple[Step, list[Step], Step, list[Step]]:
    """The first transaction's BEGIN, body and COMMIT, and what follows it."""
    begin, *rest = steps
    end = next((index for index, step in enumerate(rest) if step.commits), None)
    if end is None:
        return begin, rest, Step("COMMIT"), []
    return begin, rest[:end], rest[end], rest[end + 1 :]
