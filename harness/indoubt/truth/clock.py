"""Values that follow the clock. Each is "now plus some span", where now is any moment of its own run."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from indoubt.truth.histories import Histories

_DAY = 86_400
_NEAR = 30 * 365 * _DAY  # a number that is further than this from now is no time
_EPOCH_UNITS = (1, 10**3, 10**6, 10**9)
_CLOCK_ERROR = 0.05


class Spans(NamedTuple):
    """Those of one value in several runs."""

    could_be_one: bool
    spread: float
    """Seconds between the longest and the shortest."""


def spans_of(values: Sequence[str | None], runs: Sequence[Histories]) -> Spans | None:
    """None unless each value is a time."""
    moments = [found for value, run in zip(values, runs, strict=True) if (found := moment(value, run)) is not None]
    if len(moments) < len(values):
        return None
    # A clock that was cut to whole seconds, minutes or days may be off by one of those.
    tick = math.gcd(_DAY, *map(int, moments)) if all(map(float.is_integer, moments)) else 0
    shortest = [each - run.ended for each, run in zip(moments, runs, strict=True)]
    longest = [each - run.started for each, run in zip(moments, runs, strict=True)]
    return Spans(max(shortest) <= min(longest) + tick + _CLOCK_ERROR, max(shortest) - min(shortest))


def moment(value: str | None, run: Histories) -> float | None:
    """Seconds since 1970. A time with no zone is read as UTC, which shifts every run by the same span."""
    return _moment(value, run.started) if value and 8 <= len(value) <= 40 else None


@lru_cache(4096)  # one statement stamps all its rows alike
def _moment(value: str, now: float) -> float | None:
    try:
        return next((seconds for unit in _EPOCH_UNITS if abs((seconds := float(value) / unit) - now) < _NEAR), None)
    except ValueError:
        pass
    try:
        written = datetime.fromisoformat(value)
        return (written if written.tzinfo else written.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return None
