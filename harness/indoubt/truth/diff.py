"""The one diff: how one intent's rows in one table end otherwise than in the clean runs.

Rows that were there before are paired by key, and new rows by their cells. Each difference also says how it came
about, from the edits that were made in that place: too many, too few, or as many and wrong.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from indoubt.errors import CouldNotJudge
from indoubt.recording import Row
from indoubt.truth.cells import Path
from indoubt.truth.clean import CleanEnds, CleanRow, CleanTable
from indoubt.truth.histories import OBJECT, Author, Histories, RowHistory
from indoubt.truth.variation import Mismatch, mismatches

How = Literal["repeated", "undone", "behind", "wrong"]
"""`undone` is repeated, so that the row is back at its start."""

_TRIES = 8
"""How many clean rows with the same steady cells a new row is set against."""


class Difference(NamedTuple):
    table: str
    kind: Literal["extra", "missing", "cell", "count"]
    """A new row that the clean runs lack, one that only they have, a cell, or the number of changes of one kind."""
    how: How
    by_chance: bool
    """Whether it could be no more than a value on which the clean runs happened to agree."""
    row: RowHistory | None = None
    path: Path = ()
    """The column, and the way to the cell within it. Empty for a row as a whole. For a count, the operation."""
    clean: str | None = None
    """For an extra or a missing row, how many new rows the clean runs have."""
    now: str | None = None


class TableDiff:
    """`shared` are the identities of the rows that another intent writes too. None among them stands for new rows."""

    def __init__(self, intent: str, run: Histories, ends: CleanEnds, clean: CleanTable, shared: set[Hashable]) -> None:
        self.differences: list[Difference] = []
        self.effect = Counter[str]()
        """The changes that it made. A row that ends as intended counts as intended, however many it took."""
        self.excess: set[int] = set()
        """The commits that went beyond what was intended."""
        self.rows = run.by_intent.get(intent, {}).get(clean.name, [])
        self.is_counted = bool(shared) or clean.picks_rows_by_chance
        """Whether some rows have no counterpart in the clean runs whose values would mean anything."""
        self._intent, self._run, self._ends, self._clean = intent, run, ends, clean
        self._known: dict[Hashable, list[Mismatch]] = {}
        self._in_the_table: How | None = None
        self._compare_existing(shared)
        new = [row for row in self.rows if row.identity is None]
        if None in shared:
            self._count(*new)
        else:
            self._compare_new([row for row in new if row.end is not None])
            # Rows that were made and removed again count only as far as the clean run has them too.
            passing = [row for row in clean.first if row.identity is None and row.end is None]
            self._count(*passing[: sum(row.end is None for row in new)])

    def authors(self, rows: Sequence[RowHistory], op: str | None = None) -> list[Author]:
        """Of each edit by this intent, in commit order."""
        found = (
            by for row in rows for change, by in row.edits if by.intent == self._intent and op in (None, change.op)
        )
        return sorted(found, key=lambda author: author.commit)

    def how(self, now: Sequence[Author], clean: Sequence[Author]) -> How:
        """Given who made each edit in one place."""
        writers, clean_writers = ({author.writer for author in authors} for authors in (now, clean))
        if clean and len(now) > len(clean) and len(writers) > len(clean_writers):
            self.excess |= {author.commit for author in now[len(clean) :]} - {now[0].commit}
            return "repeated"
        return "behind" if len(now) < len(clean) else "wrong"

    def counts(self, rows: Sequence[RowHistory]) -> Counter[str]:
        return Counter(change.op for row in rows for change, by in row.edits if by.intent == self._intent)

    @property
    def _new_rows(self) -> str:
        return str(len(self._clean.new))

    def _how_in_the_table(self) -> How:
        self._in_the_table = self._in_the_table or self.how(self.authors(self.rows), self.authors(self._clean.first))
        return self._in_the_table

    def _count(self, *rows: RowHistory) -> None:
        for row in rows:
            for change, author in row.edits:
                if author.intent == self._intent:
                    self.effect[change.op] += 1

    def _compare_existing(self, shared: set[Hashable]) -> None:
        found = {row.identity: row for row in self.rows if row.identity is not None}
        cleans = len(self._ends.runs)
        for identity in self._clean.existing | found:
            clean = self._clean.existing.get(identity) or [found[identity].untouched()] * cleans
            row = found.get(identity) or clean[0].untouched()
            if identity in shared:
                self._count(row)
                now, meant = self.authors([row]), self.authors(clean[:1])
                if self.how(now, meant) == "repeated":
                    changes = (f"{len(authors)} changes" for authors in (meant, now))
                    self.differences.append(Difference(row.table, "cell", "repeated", False, row, (), *changes))
            elif row.end == clean[0].end:
                self._count(*clean[:1] if row.edits else ())
            elif self._clean.picks_rows_by_chance and not (row.edits and clean[0].edits):
                self._count(row)
            elif row.end is None or clean[0].end is None or identity == OBJECT:
                self._differs_as_a_whole(row, clean[0])
            else:
                self._settle(row, clean, self._mismatches(row, clean))

    def _differs_as_a_whole(self, row: RowHistory, clean: RowHistory) -> None:
        how = self.how(self.authors([row]), self.authors([clean])) if clean.edits else self._how_in_the_table()
        if how == "repeated" and "altered" in (row.end or {}):
            raise CouldNotJudge(f"{row.table} was altered again by a retry, and the WAL does not show what ALTER did")
        states = _state(clean), _state(row)
        self._count(row)
        self.differences.append(Difference(row.table, "cell", _or_undone(how, row), how == "wrong", row, (), *states))

    def _compare_new(self, rows: list[RowHistory]) -> None:
        # Clean rows are filed under their steady cells, and those with the most of them are tried first.
        filed: dict[tuple[Path, ...], dict[Hashable, deque[int]]] = defaultdict(lambda: defaultdict(deque))
        for number, steady in enumerate(self._clean.steady_cells):
            filed[tuple(steady)][tuple(steady.values())].append(number)
        files = sorted(filed.items(), key=lambda file: -len(file[0]))
        taken: dict[int, RowHistory] = {}
        holders: dict[int, list[RowHistory]] = defaultdict(list)
        strangers, repeats = [], []
        for row in rows:
            cells = self._clean.cells(row)
            queues = [q for paths, file in files if (q := file.get(tuple([cells.get(p) for p in paths]))) is not None]
            queue = next((queue for queue in queues if self._take(row, queue, taken)), None)
            if queue is not None:
                holders[id(queue)].append(row)
            elif twins := next((holders[id(queue)] for queue in queues if not queue), None):
                repeats.append((row, twins[-1]))
            else:
                strangers.append(row)
        unpaired = [clean for number, clean in enumerate(self._clean.new) if number not in taken]
        for row, clean in zip(strangers, unpaired, strict=False):
            self._settle(row, clean, self._mismatches(row, clean))
        for row, twin in repeats:
            again = self.how(self.authors([twin, row]), self.authors([twin])) == "repeated"
            self._extra(row, "repeated" if again else self._how_in_the_table(), by_chance=bool(unpaired))
        for row in strangers[len(unpaired) :]:
            self._extra(row, self._how_in_the_table(), by_chance=False)
        removed = any(row.identity is None and row.end is None for row in self.rows)
        for first, *_ in unpaired[len(strangers) :]:
            how: How = "undone" if removed and self._how_in_the_table() == "repeated" else "behind"
            self.differences.append(Difference(first.table, "missing", how, False, first, (), self._new_rows))

    def _take(self, row: RowHistory, queue: deque[int], taken: dict[int, RowHistory]) -> bool:
        """Pairs the row with the first clean row in the queue that it ends like."""
        for place in range(min(len(queue), _TRIES)):
            if not self._mismatches(row, clean := self._clean.new[queue[place]]):
                taken[queue[place]] = row
                del queue[place]
                self._count(clean[0])
                return True
        return False

    def _extra(self, row: RowHistory, how: How, *, by_chance: bool) -> None:
        self._count(row)
        self.differences.append(Difference(row.table, "extra", how, by_chance, row, (), self._new_rows))

    def _settle(self, row: RowHistory, clean: CleanRow, found: list[Mismatch]) -> None:
        self._count(row if found else clean[0])
        for path, meant, now, amount in found:
            changers, clean_changers = (_changers(each, str(path[0])) for each in (row, clean[0]))
            # An update that is made in place of the clean run's, as to mark a failure, does not repeat the insert.
            is_instead = row.identity is None and len(clean_changers) == 1 and len(row.edits) <= len(clean[0].edits)
            how = "wrong" if is_instead else self.how(changers, clean_changers)
            in_another_row = not clean[0].edits or (row.identity is None and how == "wrong")
            if in_another_row and self._how_in_the_table() == "repeated":
                how = "repeated"
            is_certain = (how == "repeated" and (amount or not clean[0].edits)) or not row.intents
            self.differences.append(
                Difference(row.table, "cell", _or_undone(how, row), not is_certain, row, path, meant, now)
            )

    def _mismatches(self, row: RowHistory, clean: CleanRow) -> list[Mismatch]:
        found = []
        end, meant = row.end or {}, clean[0].end or {}
        for column in end if len(end) >= len(meant) else meant:
            if end.get(column) != meant.get(column) and column not in self._clean.unmeasured:
                traces = (row.trace(column), *[each.trace(column) for each in clean])
                if (key := (column, traces, bool(row.intents))) not in self._known:  # a statement stamps its rows alike
                    self._known[key] = self._in_a_column(*key)
                found += self._known[key]
        return found

    def _in_a_column(self, column: str, traces: Sequence[Sequence[str | None]], is_written: bool) -> list[Mismatch]:
        runs, is_number = (self._run, *self._ends.runs), column in self._clean.table.numbers
        found = mismatches(traces, runs, self._clean.chance(column), is_number, is_written)
        return [each._replace(path=(column, *each.path)) for each in found]


def _changers(row: RowHistory, column: str) -> list[Author]:
    """Of each edit that changed the column. Making the row counts as one."""
    rows: list[Row | None] = [row.start, *(change.new for change, _ in row.edits)]
    return [
        author
        for (_, author), (old, new) in zip(row.edits, pairwise(rows), strict=True)
        if new is not None and (old is None or old.get(column) != new.get(column))
    ]


def _or_undone(how: How, row: RowHistory) -> How:
    return "undone" if how == "repeated" and row.start == row.end else how


def _state(row: RowHistory) -> str:
    if row.identity == OBJECT:
        return "absent" if row.end is None else " and ".join(row.end) or "untouched"
    return "deleted" if row.end is None else "kept"
