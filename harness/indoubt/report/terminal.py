"""Draws on the terminal: within 80 columns, plain when piped, and never reading users' text as markup."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from indoubt.report.table import Table
from indoubt.text import emit, plain, plain_lines

WIDTH = 80
MAX_FIGURE_LABEL = 30
WRONG_OUTCOMES = r"(?<![\w/-])(duplicate|unreported|partial|misreported|(?<!connection )lost|dup(?= \d))(?![\w/-])"


@cache
def console() -> Console:
    is_terminal = sys.stdout.isatty()
    made = Console(force_terminal=is_terminal, markup=False, emoji=False, highlight=False)
    made.width = min(made.width, WIDTH) if is_terminal else WIDTH
    return made


def say(text: str = "", style: str = "") -> None:
    """Wraps at spaces."""
    _draw(Text(plain_lines(text), style))


def draw(table: Table) -> None:
    if not table.rows:
        return
    say(f"\n{table.title}", "bold")
    for number, columns in enumerate(_columns_that_fit(table)):
        if number:
            say()
        _draw(_part(table, columns))
    if table.note:
        say(table.note, "dim")


def draw_stacked(table: Table) -> None:
    """For a table of three columns whose first is too long to sit beside the others: it gets a line of its own."""
    if not table.rows:
        return
    say(f"\n{table.title}", "bold")
    for number, (heading, story, verdict) in enumerate([table.columns, *table.rows]):
        beside = rich.table.Table.grid(padding=(0, 0, 0, 2), pad_edge=True, expand=True)
        beside.add_column(ratio=7, overflow="fold")
        beside.add_column(ratio=3, overflow="fold")
        beside.add_row(_cell(story), _cell(verdict))
        if number:
            say(heading, "cyan")
        _draw(beside if number else Group(beside, Rule(style="")))


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function that counts one step. Only a terminal gets a bar."""
    if not console().is_terminal:
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console(), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _draw(renderable: RenderableType) -> None:
    with console().capture() as capture:
        console().print(renderable)
    emit("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _heading(table: Table, column: int) -> str:
    """Over figures, a heading is stacked to keep its column narrow."""
    heading = plain(table.columns[column])
    return re.sub(" |(?<=-)", "\n", heading, count=1) if table.figures and column else heading


def _width(table: Table, column: int) -> int:
    cells = [plain(line) for row in table.rows if column < len(row) for line in row[column].split("\n")]
    return min(MAX_FIGURE_LABEL, max(map(cell_len, [*cells, *_heading(table, column).split("\n")])))


def _columns_that_fit(table: Table) -> list[list[int]]:
    """Figures are never squeezed. A wide table is drawn in parts, each with the first column."""
    if not table.figures:
        return [list(range(len(table.columns)))]
    parts = [[0]]
    for column in range(1, len(table.columns)):
        needed = sum(_width(table, each) + 1 for each in [*parts[-1], column]) - 1
        if needed > console().width and len(parts[-1]) > 1:
            parts.append([0])
        parts[-1].append(column)
    return parts


def _part(table: Table, columns: list[int]) -> rich.table.Table:
    widths = [_width(table, column) for column in columns]
    roomy = not table.figures or sum(widths) + 2 * (len(widths) - 1) <= console().width
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(roomy)))
    for column in columns:
        drawn.add_column(
            Text(_heading(table, column)),
            justify="right" if table.figures and column else "left",
            overflow="fold",
            max_width=MAX_FIGURE_LABEL if table.figures else None,
        )
    for row in table.rows:
        if len(row) < len(table.columns):
            drawn.add_row(Text(plain(row[0]), "bold"))
        else:
            drawn.add_row(*(_cell(row[column]) for column in columns))
    return drawn


def _cell(text: str) -> Text:
    cell = Text(plain_lines(text))
    cell.highlight_regex(WRONG_OUTCOMES, "bold red")
    return cell
