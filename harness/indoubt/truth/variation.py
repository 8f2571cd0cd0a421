"""Whether one column of a row ends as it does in the clean runs, cell by cell.

If the clean runs agree on a cell's value, the run must have that value. If they do not, the cell varies, and the run
must have what does stay the same between them:

- whether it is NULL, and whether it changed;
- if it is the serial number of a row that the run inserted, just that;
- if it follows the clock, its distance from the run's own time, give or take its jitter;
- if it is another number, how many times it changed;
- if it is text, how many times it was added to, and the words that do not vary;
- if only its position or its key varies, the values that it is among.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import NamedTuple

from indoubt.truth.cells import Cells, Length, Number, Path, bags_of, cells_of, words_of
from indoubt.truth.chance import Chance
from indoubt.truth.clock import Spans, moment, spans_of
from indoubt.truth.histories import Histories

_JITTER_MARGIN = 4
"""A few clean runs show only part of the jitter that there is."""


class Mismatch(NamedTuple):
    path: Path
    clean: str | None
    now: str | None
    is_amount: bool = False
    """Changing an amount too often is wrong whether or not it varies."""


class Sample(NamedTuple):
    """One cell in one run."""

    values: Sequence[str | None]
    """At the start, and after each edit of its row."""
    run: Histories

    @property
    def end(self) -> str | None:
        return self.values[-1]

    @property
    def changes(self) -> int:
        return sum(old != new for old, new in pairwise(self.values))

    @property
    def additions(self) -> int:
        """How often new text was put before, into or after the old."""
        return sum(_is_added_to(old, new) for old, new in pairwise(self.values) if old and new)


def mismatches(
    traces: Sequence[Sequence[str | None]], runs: Sequence[Histories], chance: Chance, is_number: bool, is_written: bool
) -> Iterator[Mismatch]:
    """`traces` are the column's values in the run and then in each clean run. `is_written` if the run wrote the row."""
    split = [[cells_of(value, is_number) for value in trace] for trace in traces]
    end, *clean_ends = ends = [trace[-1] for trace in split]
    settled: set[Path] = set()
    if len(clean_ends[0]) > 1 and any(each != clean_ends[0] for each in clean_ends):
        yield from _in_bags(ends, chance, settled)
    lacking: set[Path] = set()
    for path, meant in clean_ends[0].items():
        if path[:-1] in lacking:
            lacking.add(path)
        elif path not in settled and all(path in each for each in clean_ends):
            cell, *cleans = (Sample([c.get(path) for c in t], run) for t, run in zip(split, runs, strict=True))
            if meant is None and path not in end and not chance.values(path):
                yield Mismatch(path, "null", "absent")
            elif not _ends_alike(cell, cleans, path, chance, may_stay=is_written and chance.may_stay(path)):
                yield Mismatch(path, meant, cell.end, _is_amount(cell, path))
                lacking |= {path} if isinstance(meant, Length) else set()


def _in_bags(ends: Sequence[Cells], chance: Chance, settled: set[Path]) -> Iterator[Mismatch]:
    """Compares the cells that only move about between clean runs, and adds their paths to `settled`."""
    now, first, *others = bags_of(ends, cleans_from=1)
    for kind, bag in first.items():
        has_one_content = all(each[kind].values == bag.values for each in others)
        if has_one_content and any(each[kind].cells != bag.cells for each in others):
            settled.update(bag.cells)
            if now[kind].values != bag.values and kind not in chance.varying_bags:
                missing, extra = bag.values - now[kind].values, now[kind].values - bag.values
                yield Mismatch(kind, next(iter(missing), "absent"), next(iter(extra), "absent"))


def _ends_alike(cell: Sample, cleans: Sequence[Sample], path: Path, chance: Chance, *, may_stay: bool) -> bool:
    if _equal(cell.end, cleans[0].end):
        return True
    if all(clean.end == cleans[0].end for clean in cleans) and cleans[0].end not in chance.values(path):
        return False
    if not may_stay and _changed(cell) not in map(_changed, cleans):
        return False
    if cell.end is None:
        return None in chance.values(path)
    if isinstance(cell.end, Length) not in (isinstance(clean.end, Length) for clean in cleans):
        return False
    if isinstance(cell.end, Length) or all(sample.end in sample.run.serials for sample in (*cleans, cell)):
        return True
    is_number = all(isinstance(clean.end, Number) for clean in cleans)
    if _spans(cleans):
        spans = _spans([*cleans, cell])
        if spans and spans.could_be_one:
            return True
        if not (jitter := chance.jitter(path)):
            return False
        if spans and not is_number:  # a number that keeps no distance from now is probably no time
            return spans.spread <= _JITTER_MARGIN * jitter + cell.run.ended - cell.run.started
    if is_number:
        return _as_often(cell.changes, [clean.changes for clean in cleans] + [0, 1] * may_stay)
    is_added_to_alike = _as_often(cell.additions, [clean.additions for clean in cleans])
    return is_added_to_alike and _has_their_words(cell, cleans, path, chance)


def _has_their_words(cell: Sample, cleans: Sequence[Sample], path: Path, chance: Chance) -> bool:
    """A stamp or an id in a sentence excuses only itself. Texts of unequal length cannot be lined up, and pass."""
    if len(first := words_of(cleans[0].end)) < 2:
        return True
    texts = [words_of(cell.end), first, *(words_of(clean.end) for clean in cleans[1:])]
    runs = [sample.run for sample in (cell, *cleans)]
    if any(len(words) != len(first) for words in texts):
        return True
    for place, (word, *theirs) in enumerate(zip(*texts, strict=True)):
        if word == theirs[0]:
            continue
        if len(set(theirs)) == 1 and not chance.word_varies(path, place):
            return False
        if _keeps_one_distance(theirs, runs[1:]) and not _keeps_one_distance([word, *theirs], runs):
            return False
    return True


def _keeps_one_distance(values: Sequence[str], runs: Sequence[Histories]) -> bool:
    return (spans := spans_of(values, runs)) is not None and spans.could_be_one


def _spans(samples: Sequence[Sample]) -> Spans | None:
    return spans_of([sample.end for sample in samples], [sample.run for sample in samples])


def _is_amount(cell: Sample, path: Path) -> bool:
    """A number that cannot be a time, and that is in no array, whose order could vary."""
    in_array = any(isinstance(step, int) for step in path)
    return isinstance(cell.end, Number) and moment(cell.end, cell.run) is None and not in_array


def _equal(one: str | None, other: str | None) -> bool:
    if one != other and isinstance(one, Number) and isinstance(other, Number):
        try:
            return Decimal(one) == Decimal(other)
        except InvalidOperation:  # money and intervals are numbers with units
            return False
    return one == other


def _is_added_to(old: str, new: str) -> bool:
    if len(new) <= len(old):
        return False
    same = bisect_left(range(len(old)), True, key=lambda at: not new.startswith(old[: at + 1]))
    return new.endswith(old[same:])


def _changed(cell: Sample) -> bool:
    return cell.end != cell.values[0]


def _as_often(times: int, in_clean_runs: Sequence[int]) -> bool:
    if len(set(in_clean_runs)) == 1:
        return times == in_clean_runs[0]
    # One write that happens to store the value that was there changes nothing.
    return times <= 1 or max(in_clean_runs) > 1
