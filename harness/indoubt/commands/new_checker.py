from pathlib import Path

import click

from indoubt.errors import BadInput

TEMPLATE = '''\
"""Flags a statement that got no reply and was sent again, if a commit followed it both times."""

from collections.abc import Iterator
from math import inf

from indoubt import Evidence, Finding, Request

# Any of "wire" (requests and replies), "wal" (what committed) and "reports" (what each caller said).
SEES = {"wire", "wal"}


def check(evidence: Evidence) -> Iterator[Finding]:
    # To see a case, add print(evidence) here and run `indoubt show` with this checker.
    unanswered: dict[tuple[str | None, ...], Request] = {}
    for request in evidence.wire:
        statement = (request.sql, *request.params)
        first = unanswered.pop(statement, None)
        if first and committed(first, evidence) and committed(request, evidence):
            yield Finding("duplicate", cites=[first.id], note=f"sent again as {request.id}")
        if request.reply is None:
            unanswered[statement] = request


def committed(request: Request, evidence: Evidence) -> bool:
    """A first guess: something committed before the next request was sent."""
    until = next((later.at for later in evidence.wire if later.at > request.at), inf)
    return any(request.at < commit.at < until for commit in evidence.wal)
'''


@click.command("new-checker")
@click.argument("name")
def new_checker(name: str) -> None:
    """Write a working checker to NAME.py."""
    import shlex

    from indoubt.scoring.specs import built_in
    from indoubt.text import emit, plain

    path = Path(f"{name.removesuffix('.py')}.py")
    if path.name.startswith("."):
        raise BadInput(f'"{name}" is not a name for a checker. Try one such as my_checker')
    if path.stem in {spec.name for spec in built_in()}:
        raise BadInput(f'the name "{path.stem}" is taken by a built-in checker. Choose another')
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(TEMPLATE)
    except (FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise BadInput(f"{path}: {error.strerror}. Choose another name") from None
    emit(plain(f"Wrote {path}. After one `indoubt bench`, score it with:"))
    emit(f"  indoubt score results/latest --checker {plain(shlex.quote(str(path)))}")
