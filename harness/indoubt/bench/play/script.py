"""An intent's statements as a caller sends them, each marked with the places that a fault's `at` can name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from psycopg.sql import quote

from indoubt.sql import is_begin, is_commit, keywords, statements

if TYPE_CHECKING:
    from indoubt.bench.scenario.model import Statement

Mark = int | str
LAST = "last"
"""The attempt's last request."""
LAST_SQL = "last sql"
"""The same, leaving out outside calls."""
LAST_OWN = "last own"
"""The last SQL that the scenario gave. A timeout runs on it and on whatever the caller sends after it."""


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
    def begins(self) -> bool:
        return is_begin(self.sql)

    @property
    def commits(self) -> bool:
        return is_commit(self.sql)


def bookkeeping(template: str, *values: object) -> Step:
    """A caller's own statement. Its values are literals, which both clients can send."""
    return Step(template.format(*map(quote, values)))


def steps_of(given: Sequence[Statement]) -> list[Step]:
    steps = [
        Step(f"/{s.call}", data=s.body, call=True, inquiry=s.inquiry) if s.call else Step(s.sql or "", s.params, s.data)
        for s in given
    ]
    steps = [
        replace(step, permit=statement.permit).marked(number)
        for number, (step, statement) in enumerate(zip(steps, given, strict=True), 1)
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
    if level := next(filter(None, (_isolation_level(step.sql) for step in body)), None):
        begin = replace(begin, sql=f"{' '.join(keywords(begin.sql))} isolation level {level}".upper())
    return [begin, *steps[1:]]


def _isolation_level(sql: str) -> str | None:
    if keywords(sql, 1) not in (("begin",), ("start",)) and keywords(sql, 2) != ("set", "transaction"):
        return None
    words = keywords(statements(sql)[0])
    level = words[words.index("level") + 1 :] if "level" in words else ()
    return " ".join(level[: 1 if "serializable" in level else 2])


def split(steps: Sequence[Step]) -> tuple[Step, list[Step], Step, list[Step]]:
    """The first transaction's BEGIN, body and COMMIT, and what follows it."""
    begin, *rest = steps
    end = next((index for index, step in enumerate(rest) if step.commits), None)
    if end is None:
        return begin, rest, Step("COMMIT"), []
    return begin, rest[:end], rest[end], rest[end + 1 :]
