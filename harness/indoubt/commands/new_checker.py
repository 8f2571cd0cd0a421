from pathlib import Path

import click

from indoubt.errors import BadInput

TEMPLATE = '''\
"""Flags a statement that is sent again after it got no reply."""

from collections.abc import Iterator

from indoubt import Evidence, Finding, Request

# Any of "wire" (requests and replies), "wal" (what committed) and "reports" (what each caller said).
SEES = {"wire"}


def check(evidence: Evidence) -> Iterator[Finding]:
    unanswered: dict[tuple[str | None, ...], Request] = {}
    for request in evidence.wire:
        statement = (request.sql, *request.params)
        if first := unanswered.get(statement):
            yield Finding("duplicate", cites=[first.id, request.id], note="sent again after no reply")
        if request.reply is None:
            unanswered[statement] = request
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
