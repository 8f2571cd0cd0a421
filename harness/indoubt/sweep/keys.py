"""Whether a program that wrote twice has an idempotency key, and if so, why the key did not help.

A value is a key only if the program uses it as one: it looks for it before inserting it, or lets a conflict on it
decide whether the insert happens.
"""

from collections import defaultdict
from collections.abc import Iterator

from indoubt.postgres.catalog import Relation
from indoubt.recording import Request
from indoubt.sweep.names import words
from indoubt.sweep.trial import INTENT, Trial
from indoubt.truth.clean import CleanEnds
from indoubt.truth.judge import Truth

_SHORTEST_KEY = 8
_UNIQUE_VIOLATION = "23505"
_WORST_FIRST = ("unenforced-key", "key-per-process", "fresh-key", "unheeded-key", "unguarded")


def key_mistake(trial: Trial, truth: Truth, ends: CleanEnds) -> str | None:
    """One of the names in `CAUSES`, or None if nothing shows that the program has a key."""
    tables = (table for table, ops in truth.intended.items() if "insert" in ops and table in trial.run.catalog)
    found = {mistake for table in tables for mistake in _mistakes(table, trial, truth, ends)}
    return next((name for name in _WORST_FIRST if name in found), None)


def _mistakes(table: str, trial: Trial, truth: Truth, ends: CleanEnds) -> Iterator[str]:
    relation, meant = trial.run.catalog[table], truth.intended[table]["insert"]
    varying = ends.table(INTENT, table).varying_columns()
    for column, values in _inserted(table, relation, trial).items():
        asked = _requests_with(table, values[0], trial.recording.requests)
        looks = bool(asked) and asked[0][1][0] != "update" and {"where", column.lower()} <= set(asked[0][1])
        claims = any({"conflict", "nothing"} <= set(said) or _violates(request) for request, said in asked)
        if not looks and not claims:
            continue
        # An INSERT carries the whole row, so a conflict need not be about this column.
        is_unique, distinct = column in relation.unique, len(set(values))
        if distinct > meant and (is_unique or (looks and asked[0][1][0] == "select")):
            yield "key-per-process" if len(trial.attempts) > 1 else "fresh-key"
        elif len(values) > meant == distinct and not is_unique and (column in varying or "key" in column):
            yield "unenforced-key"
        elif len(values) <= meant and is_unique and all(each.table != table for each in truth.differences):
            yield "unheeded-key" if _commits_with(table, truth, ends) else "unguarded"


def _inserted(table: str, relation: Relation, trial: Trial) -> dict[str, list[str]]:
    """The values of each column that could be a key."""
    columns = defaultdict(list)
    for change in (change for commit in trial.recording.transactions for change in commit.changes):
        for column, value in (change.new or {}).items() if (change.table, change.op) == (table, "insert") else ():
            if value and column not in relation.generated and (len(value) >= _SHORTEST_KEY or "key" in column):
                columns[column].append(value)
    return columns


def _requests_with(table: str, value: str, requests: list[Request]) -> list[tuple[Request, tuple[str, ...]]]:
    """Those that name the table and carry the value, in order, each with its words."""
    # A parameter that was sent in binary is recorded in hex: a uuid as its digits, and text as its bytes.
    forms = {value, f"\\x{value.replace('-', '')}", f"\\x{value.encode().hex()}"}
    carriers = (request for request in requests if not forms.isdisjoint(request.params) or value in request.sql)
    return [(request, said) for request in carriers if table.rpartition(".")[2].lower() in (said := words(request.sql))]


def _commits_with(table: str, truth: Truth, ends: CleanEnds) -> bool:
    """Whether, with no fault, all that was repeated commits in the transaction that stores the key."""

    def commits(name: str) -> set[int]:
        return {author.commit for row in ends.table(INTENT, name).first for _, author in row.edits}

    return all(commits(name) <= commits(table) for name in {each.table for each in truth.differences})


def _violates(request: Request) -> bool:
    return request.answer is not None and request.answer.error == _UNIQUE_VIOLATION
