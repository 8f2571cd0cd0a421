from pathlib import Path

import click

from indoubt.commands import options
from indoubt.errors import BadInput


@click.command()
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option("--checker", metavar="NAME", help="Leave out the other checkers.")
@click.option("--all", "whole", is_flag=True, help="List every case, and not a few for each cause.")
def compare(old: Path, new: Path, checker: str | None, whole: bool) -> int:
    """List what changed between two runs, as Markdown.

    OLD and NEW are results folders or results.json files. Exits 1 on a regression, and 3 if a case is broken or is
    no longer played.
    """
    from indoubt.report import compare as comparing
    from indoubt.report.saved import read_results
    from indoubt.text import emit

    before, after = read_results(old), read_results(new)
    names = sorted(before.checkers.keys() | after.checkers.keys())
    if checker is not None and checker not in names:
        raise BadInput(f'--checker: neither run has a checker "{checker}". They have {", ".join(names)}')
    comparison = comparing.compare(before, after, checker)
    emit(comparison.markdown(whole=whole).rstrip())
    return comparison.exit_code
