"""Changes and differences in words. The text is raw, so whoever shows it must escape it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice

from indoubt.recording import Change, Counts, Row, Table
from indoubt.text import count
from indoubt.truth.diff import Difference
from indoubt.truth.histories import RowHistory

MAX_VALUE = 40
_LINES_FOR_A_TABLE = 6
_EXAMPLES = 2
_ORDER = ("extra", "cell", "count", "missing")

Mask = Callable[[str, str], str]
"""Is given a column's name and a value, and gives what may be shown of the value."""


def unmasked(column: str, value: str) -> str:
    return value


def describe_value(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value if len(value) <= MAX_VALUE else f"{value[:MAX_VALUE]}..."


def describe_change(change: Change, table: Table | None) -> str:
    """Such as `update accounts[id=1] balance: 500 -> 600`."""
    old, new = change.old or {}, change.new or {}
    row, key = new or old, table.key if table else []
    if old and new:
        moved = (name for name in new if old.get(name) != new[name])
        values = [f"{name}: {describe_value(old.get(name))} -> {describe_value(new[name])}" for name in moved]
    else:
        values = [f"{name}={describe_value(value)}" for name, value in row.items() if name not in key]
    return f"{change.op} {_label(change.table, row, key)} {', '.join(values)}".rstrip()


def describe_counts(counts: Counts) -> list[str]:
    return [f"{table}: {number} {op}" for table, ops in counts.items() for op, number in ops.items()]


def describe_differences(
    differences: Sequence[Difference], intended: Counts, tables: Mapping[str, Table], mask: Mask = unmasked
) -> list[str]:
    """Such as `accounts[id=1].balance: clean 100, now 200`. Table by table, and those with extra rows first."""
    worst: dict[str, int] = {}
    for each in differences:
        worst[each.table] = min(worst.get(each.table, len(_ORDER)), _ORDER.index(each.kind))
    ordered = sorted(differences, key=lambda each: (worst[each.table], each.table, _ORDER.index(each.kind)))
    lines: list[str] = []
    for name, group in groupby(ordered, key=lambda each: each.table):
        found, table = list(group), tables.get(name, Table())
        lines += _new_rows(found, intended.get(name, {}), table, mask)
        cells = [each for each in found if each.kind in ("cell", "count")]
        lines += [_cell(each, table, mask) for each in cells[:_LINES_FOR_A_TABLE]]
        lines += [f"{name}: and {more} more"] if (more := len(cells[_LINES_FOR_A_TABLE:])) else []
    return lines


def _new_rows(found: list[Difference], intended: Mapping[str, int], table: Table, mask: Mask) -> Iterator[str]:
    kinds = Counter(each.kind for each in found)
    examples = [each for each in found if each.kind in ("extra", "missing")]
    if examples:
        name, noun = found[0].table, "notification" if "notify" in intended else "new row"
        clean = examples[0].clean or "0"
        yield f"{name}: clean {count(int(clean), noun)}, now {int(clean) + kinds['extra'] - kinds['missing']}"
    for kind in ("extra", "missing"):
        for each in islice((each for each in examples if each.kind == kind), _EXAMPLES):
            assert each.row
            row = Change(table=each.table, op="insert", new=_masked(each.row.end or {}, mask))
            yield f"  {kind}: {describe_change(row, table).removeprefix('insert ')}"


def _cell(difference: Difference, table: Table, mask: Mask) -> str:
    if difference.row is None:
        return f"{difference.table}: meant {difference.clean} {difference.path[0]}, now {difference.now}"
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in difference.path)
    column = str(difference.path[-1]) if difference.path else ""
    clean, now = (describe_value(value and mask(column, value)) for value in (difference.clean, difference.now))
    return f"{_row_label(difference.row, table, mask)}{place}: clean {clean}, now {now}"


def _row_label(row: RowHistory, table: Table, mask: Mask) -> str:
    return _label(
        row.table, _masked({column: row.whole[column] for column in table.key if column in row.whole}, mask), table.key
    )


def _label(table: str, row: Row, key: Sequence[str]) -> str:
    where = ",".join(f"{column}={describe_value(row[column])}" for column in key if column in row)
    return f"{table}[{where}]" if where else table


def _masked(row: Row, mask: Mask) -> Row:
    return {column: value and mask(column, value) for column, value in row.items()}
