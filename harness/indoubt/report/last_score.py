"""Remembers a checker's marks from one `score` to the next. They are kept apart, so no results folder changes."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from indoubt.report.changes import Change, errors_by_case, mark_changes
from indoubt.scoring.results import CaseResult, Mark, Results

MAX_FILES = 100
MAX_CASES = 100_000

Marks = dict[str, Mark]
"""By all that a mark rests on: the case, its digest, its outcomes and the seed."""


def marks_of(checker: str, runs: Iterable[Results]) -> Marks:
    blank = Mark()
    return {
        _key(case, results): results.checkers[checker].cases.get(case.id, blank)
        for results in runs
        if checker in results.checkers
        for case in results.cases
        if case.status == "played"
    }


def changes_since(last: Marks, checker: str, results: Results) -> tuple[int, list[Change]]:
    """How many of the cases were scored then too, and what changed in those."""
    score = results.checkers[checker]
    errors = errors_by_case(score)
    known = [(case, old) for case in results.cases if (old := last.get(_key(case, results))) is not None]
    return len(known), [
        change
        for case, old in known
        for change in mark_changes(checker, case, old, score.cases.get(case.id, Mark()), errors.get(case.id, ""))
    ]


def exchange(folder: Path, target: str, marks: Marks) -> Marks:
    """Stores the marks of the checker at `target`, and gives those that it had. Failing at either is no error."""
    path = folder / f"{sha256(target.encode(errors='replace')).hexdigest()[:16]}.json"
    last: Marks = {}
    with suppress(OSError, ValueError):
        last = msgspec.json.decode(path.read_bytes(), type=Marks)
    newest_last = [*((key, mark) for key, mark in last.items() if key not in marks), *marks.items()]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(dict(newest_last[-MAX_CASES:])))
        for unused in sorted(folder.glob("*.json"), key=lambda file: file.stat().st_mtime)[:-MAX_FILES]:
            unused.unlink()
    return last


def _key(case: CaseResult, results: Results) -> str:
    rests_on = msgspec.json.encode([case.id, case.digest, case.outcomes, results.run.seed], order="sorted")
    return sha256(rests_on).hexdigest()[:16]
