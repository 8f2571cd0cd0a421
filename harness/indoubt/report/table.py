"""A table as data, which the terminal and Markdown each draw."""

from dataclasses import dataclass, field

from indoubt.text import markdown


@dataclass
class Table:
    """Cells are raw text, where a line break is meant as one. A row of one cell is a heading for those after it."""

    title: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    note: str = ""
    figures: bool = False
    """Every column but the first holds short figures."""


def as_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    width = len(table.columns)
    lines = [f"## {markdown(table.title)}", ""]
    lines.append(line([markdown(column) for column in table.columns]))
    lines.append(line(["---", *["---:" if table.figures else "---"] * (width - 1)]))
    for row in table.rows:
        if len(row) < width:
            lines.append(line([f"**{markdown(row[0])}**", *[""] * (width - 1)]))
        else:
            lines.append(line(["<br>".join(map(markdown, cell.split("\n"))) for cell in row]))
    if table.note:
        lines += ["", markdown(table.note)]
    return "\n".join(lines) + "\n"
