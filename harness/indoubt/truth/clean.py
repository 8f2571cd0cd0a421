"""How rows end in the clean runs: each row lined up with itself in the other clean runs, which shows what varies."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property

from indoubt.errors import CouldNotJudge
from indoubt.recording import Reference, Table
from indoubt.text import count
from indoubt.truth.cells import Cells, cells_of
from indoubt.truth.chance import Chance
from indoubt.truth.histories import Histories, RowHistory
from indoubt.truth.scope import Scope

CleanRow = Sequence[RowHistory]
"""One row, in each clean run."""


class CleanEnds:
    """Runs that are judged against the same clean runs can share one."""

    def __init__(self, references: Sequence[Reference], tables: Mapping[str, Table], scope: Scope) -> None:
        self.tables, self.scope = tables, scope
        self.runs = [Histories(reference, tables, scope) for reference in references]
        # A program that breaks when its sequences are moved on leaves no way to measure their values.
        self.serials_unmeasured = len(references) > 1 and not any(each.moved_sequences for each in references)
        self._of: dict[tuple[str | None, str], CleanTable] = {}

    def names(self, intent: str | None) -> set[str]:
        return {name for run in self.runs for name in run.by_intent.get(intent, ())}

    def table(self, intent: str | None, name: str) -> "CleanTable":
        if (intent, name) not in self._of:
            self._of[intent, name] = CleanTable(self, intent, name)
        return self._of[intent, name]

    def require_agreement(self) -> None:
        """Raises CouldNotJudge unless the clean runs change as many rows in each table."""
        for intent in {intent for run in self.runs for intent in run.by_intent}:
            for name in sorted(self.names(intent)):
                self.table(intent, name)


class CleanTable:
    """What one intent does to one table."""

    def __init__(self, ends: CleanEnds, intent: str | None, name: str) -> None:
        runs = [run.by_intent.get(intent, {}).get(name, []) for run in ends.runs]
        self.name, self.table = name, ends.tables.get(name, Table())
        self.first = runs[0]
        self.unmeasured: Collection[str] = self.table.generated if ends.serials_unmeasured else ()
        self._runs = ends.runs
        self._made = [[row for row in run if row.identity is None and row.end is not None] for run in runs]
        self._found = [{row.identity: row for row in run if row.identity is not None} for run in runs]
        for noun, each_run in (("new row", self._made), ("changed row", self._found)):
            sizes = [len(rows) for rows in each_run]
            if other := [size for size in sizes if size != sizes[0]]:
                raise CouldNotJudge(
                    f"two clean runs commit different changes ({name}: {count(sizes[0], noun)}, then {other[0]}). "
                    "Make it repeatable, or ignore what varies"
                )
        self.picks_rows_by_chance = any(found.keys() != self._found[0].keys() for found in self._found)
        self._chances: dict[str, Chance] = {}

    @cached_property
    def existing(self) -> dict[Hashable, CleanRow]:
        """By identity, the rows that were there before and that every clean run writes to."""
        rows = {
            identity: [found[identity] for found in self._found if identity in found] for identity in self._found[0]
        }
        return {identity: row for identity, row in rows.items() if len(row) == len(self._found)}

    @cached_property
    def new(self) -> list[CleanRow]:
        """Lined up by the cells whose values every run has, in whatever order, and then by when they were made."""
        if len(self._made) > 1 and len(self._made[0]) > 1:
            cells = [[self.cells(row) for row in run] for run in self._made]
            values = [Counter(cell for row in run for cell in row.items()) for run in cells]
            varying = {path for other in values[1:] for (path, _), _ in values[0].items() ^ other.items()}
            marks = [[hash(frozenset(c for c in row.items() if c[0] not in varying)) for row in run] for run in cells]
            if all(sorted(other) == sorted(marks[0]) for other in marks[1:]):
                orders = [sorted(range(len(run)), key=run.__getitem__) for run in marks]
                lined_up = sorted(zip(*orders, strict=True))
                return [[run[place] for run, place in zip(self._made, row, strict=True)] for row in lined_up]
        return list(zip(*self._made, strict=True))

    def cells(self, row: RowHistory) -> Cells:
        """Those that it ends with. Each path starts with its column."""
        return {
            (column, *path): cell
            for column, value in (row.end or {}).items()
            for path, cell in cells_of(value, False).items()
        }

    @cached_property
    def steady_cells(self) -> list[Cells]:
        """For each new row, the cells that do not vary."""
        steady = []
        for row in self.new:
            first, *others = map(self.cells, row)
            steady.append(
                {
                    path: cell
                    for path, cell in first.items()
                    if all(path in other and other[path] == cell for other in others)
                    and path[0] not in self.unmeasured
                    and cell not in self.chance(str(path[0])).values(path[1:])
                }
            )
        return steady

    def chance(self, column: str) -> Chance:
        if column not in self._chances:
            rows = (
                ((row[0].start or {}).get(column), tuple([(each.end or {}).get(column) for each in row]))
                for row in (*self.existing.values(), *self.new)
            )
            self._chances[column] = Chance(rows, self._runs)
        return self._chances[column]

    def varying_columns(self) -> list[str]:
        rows = (*self.existing.values(), *self.new)
        differing = ((first.end or {}).items() ^ (each.end or {}).items() for first, *others in rows for each in others)
        return sorted({column for cells in differing for column, _ in cells})
