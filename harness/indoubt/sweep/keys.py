"""Guesses whether a program that wrote twice has an idempotency key, and if so, why the key did not help."""

import re
from collections import defaultdict

from indoubt.recording import Recording, Request, Table
from indoubt.sweep.names import words
from indoubt.truth.judge import Truth

_SHORTEST_KEY = 8
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_UNIQUE_VIOLATION = "23505"


def key_mistake(recording: Recording, truth: Truth) -> str | None:
    """One of the names in `CAUSES`, or None if nothing shows that the program has a key."""
    found = {
        _mistake(table, column, values, recording, ops["insert"])
        for table, ops in truth.intended.items()
        if "insert" in ops
        for column, values in _possible_keys(table, recording).items()
    }
    return next((name for name in ("unenforced-key", "fresh-key", "unguarded") if name in found), None)


def _possible_keys(table: str, recording: Recording) -> dict[str, list[str]]:
    """The values inserted into each column, less NULLs and serial ids."""
    generated = recording.tables.get(table, Table()).generated
    columns = defaultdict(list)
    for change in (change for commit in recording.transactions for change in commit.changes):
        if change.table == table and change.op == "insert":
            for column, value in (change.new or {}).items():
                if value and column not in generated:
                    columns[column].append(value)
    return {column: values for column, values in columns.items() if len(values[0]) >= _SHORTEST_KEY or "key" in column}


def _mistake(table: str, column: str, values: list[str], recording: Recording, meant: int) -> str | None:
    name = table.rpartition(".")[2].lower()
    asked = [
        (request, said)
        for request in recording.requests
        if name in (said := words(request.sql)) and _carries(request, values[0], values[-1])
    ]
    looks = any("where" in said and said[0] != "update" and column.lower() in said for _, said in asked)
    claims = any("conflict" in said or _violates(request) for request, said in asked)
    if not looks and not claims:
        return None
    distinct = len(set(values))
    if distinct > meant:
        return "fresh-key"
    if len(values) <= meant:
        return "unguarded"
    # An INSERT carries the whole row, and any of its values repeats with it.
    is_a_key = looks or "key" in column or _UUID.fullmatch(values[0])
    return "unenforced-key" if is_a_key and distinct == meant else None


def _carries(request: Request, *values: str) -> bool:
    # A parameter that was sent in binary is recorded in hex: a uuid as its digits, and text as its bytes.
    forms = {form for value in values for form in (value, f"\\x{value.replace('-', '')}", f"\\x{value.encode().hex()}")}
    return not forms.isdisjoint(request.params) or any(value in request.sql for value in values)


def _violates(request: Request) -> bool:
    return request.answer is not None and request.answer.error == _UNIQUE_VIOLATION
