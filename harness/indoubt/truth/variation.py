"""Whether one cell of a run ends as it does in the clean runs.

If the clean runs agree on its value, the run must have that value. If they do not, the cell varies, and the run must
have what does stay the same between them:

- whether it is NULL, and whether it changed;
- if it follows the clock, its distance from the run's own time;
- if it is the serial number of a row that the run inserted, just that;
- if it is another number, how many times it changed;
- if it is text, how many times it was added to.
"""

import math
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from indoubt.truth.cells import Length, Number
from indoubt.truth.histories import Histories

_DAY = 86_400
_NEAR = 30 * 365 * _DAY  # a number that is further than this from now is no time
_EPOCH_UNITS = (1, 10**3, 10**6, 10**9)
_CLOCK_ERROR = 0.05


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
        """How often new text was put before or after the old."""
        steps = ((old, new) for old, new in pairwise(self.values) if old and new and old != new)
        return sum(new.startswith(old) or new.endswith(old) for old, new in steps)


def ends_alike(cell: Sample, cleans: Sequence[Sample], chance_values: Collection[str | None]) -> bool:
    """`chance_values` are those that cells like it were seen to take by chance, so agreeing on one proves nothing."""
    if _equal(cell.end, cleans[0].end):
        return True
    if all(clean.end == cleans[0].end for clean in cleans) and cleans[0].end not in chance_values:
        return False
    for feature in (_is_null, _changed, _is_container):
        if feature(cell) not in map(feature, cleans):
            return False
    if cell.end is None or isinstance(cell.end, Length):
        return True
    if _keep_one_distance_from_now(cleans):
        return _keep_one_distance_from_now([*cleans, cell])
    if all(sample.end in sample.run.serials for sample in (*cleans, cell)):
        return True
    if all(isinstance(clean.end, Number) for clean in cleans):
        return _as_often(cell.changes, [clean.changes for clean in cleans])
    return _as_often(cell.additions, [clean.additions for clean in cleans])


def is_amount(cell: Sample) -> bool:
    """A number that cannot be a time. Changing one too often is wrong whether or not it varies."""
    return isinstance(cell.end, Number) and _moment(cell.end, cell.run.started) is None


def _equal(one: str | None, other: str | None) -> bool:
    if one != other and isinstance(one, Number) and isinstance(other, Number):
        try:
            return Decimal(one) == Decimal(other)
        except InvalidOperation:  # money and intervals are numbers with units
            return False
    return one == other


def _is_null(cell: Sample) -> bool:
    return cell.end is None


def _changed(cell: Sample) -> bool:
    return cell.end != cell.values[0]


def _is_container(cell: Sample) -> bool:
    return isinstance(cell.end, Length)


def _as_often(times: int, in_clean_runs: Sequence[int]) -> bool:
    if len(set(in_clean_runs)) == 1:
        return times == in_clean_runs[0]
    # One write that happens to store the value that was there changes nothing.
    return times <= 1 or max(in_clean_runs) > 1


def _keep_one_distance_from_now(samples: Sequence[Sample]) -> bool:
    """Whether all could be "now plus the same span", where now is any moment of each one's own run."""
    moments = [moment for sample in samples if (moment := _moment(sample.end, sample.run.started)) is not None]
    if len(moments) < len(samples):
        return False
    # A clock that was cut to whole seconds, minutes or days may be off by one of those.
    tick = math.gcd(_DAY, *map(int, moments)) if all(map(float.is_integer, moments)) else 0
    least = max(moment - sample.run.ended for moment, sample in zip(moments, samples, strict=True))
    most = min(moment - sample.run.started for moment, sample in zip(moments, samples, strict=True))
    return least <= most + tick + _CLOCK_ERROR


@lru_cache(4096)  # one statement stamps all its rows alike
def _moment(value: str | None, now: float) -> float | None:
    """Seconds since 1970. A time with no zone is read as UTC, which shifts every run by the same span."""
    if value is None or not 8 <= len(value) <= 40:
        return None
    try:
        return next((moment for unit in _EPOCH_UNITS if abs((moment := float(value) / unit) - now) < _NEAR), None)
    except ValueError:
        pass
    try:
        written = datetime.fromisoformat(value)
        return (written if written.tzinfo else written.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return None
