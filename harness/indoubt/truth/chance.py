"""What is seen to vary in one column, over all the rows that an intent writes.

Among many rows, some agree on a value with few choices in any number of clean runs. So a row's agreeing proves nothing
about what varies in the other rows.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from indoubt.truth.cells import Path, bags_of, cells_of, words_of
from indoubt.truth.clock import spans_of
from indoubt.truth.histories import Histories

Values = tuple[str | None, ...]
"""One value in each clean run."""


class Chance:
    def __init__(self, rows: Iterable[tuple[str | None, Values]], runs: Sequence[Histories]) -> None:
        """Each row is given as the column's value at the start, and its ends."""
        self._rows = {(start, ends) for start, ends in rows if ends.count(ends[0]) < len(ends)}
        self._runs = runs
        self._values: dict[Path, set[str | None]] = defaultdict(set)
        self._staying: set[Path] = set()
        for path, start, ends in self._cells():
            self._values[path].update(ends)
            if start in ends:
                self._staying.add(path)

    def values(self, path: Path) -> Collection[str | None]:
        """Those that this cell takes in the rows where it varies."""
        return self._values.get(_any_position(path), ())

    def may_stay(self, path: Path) -> bool:
        """Whether a write to this cell was seen to change it in one clean run and not in another."""
        return _any_position(path) in self._staying

    def jitter(self, path: Path) -> float:
        """In seconds, how widely this cell's distance from now was seen to vary."""
        return self._jitters.get(_any_position(path), 0)

    def word_varies(self, path: Path, place: int) -> bool:
        return (_any_position(path), place) in self._varying_words

    @cached_property
    def varying_bags(self) -> set[Path]:
        varying = set()
        for _, ends in self._rows:
            first, *others = bags_of([cells_of(end, False) for end in ends])
            varying |= {kind for kind, bag in first.items() if any(each[kind].values != bag.values for each in others)}
        return varying

    @cached_property
    def _jitters(self) -> dict[Path, float]:
        jitters: dict[Path, float] = defaultdict(float)
        for path, _, ends in self._cells():
            if (spans := spans_of(ends, self._runs)) and not spans.could_be_one:
                jitters[path] = max(jitters[path], spans.spread)
        return jitters

    @cached_property
    def _varying_words(self) -> set[tuple[Path, int]]:
        return {
            (path, place)
            for path, _, ends in self._cells()
            for place, words in enumerate(zip(*map(words_of, ends), strict=False))
            if len(set(words)) > 1
        }

    def _cells(self) -> Iterator[tuple[Path, str | None, Values]]:
        """Those that vary."""
        for start, ends in self._rows:
            before, split = cells_of(start, False), [cells_of(end, False) for end in ends]
            for path in {path for cells in split for path in cells}:
                values = tuple([cells.get(path) for cells in split])
                if values.count(values[0]) < len(values):
                    yield _any_position(path), before.get(path), values


def _any_position(path: Path) -> Path:
    return path and tuple(0 if isinstance(step, int) else step for step in path)
