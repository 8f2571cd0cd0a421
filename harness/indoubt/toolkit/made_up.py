"""Values that a second try makes up afresh: times that follow the clock, uuids and tokens.

The judge measures what varies by playing a case again. A checker has one run, so it can only go by a value's spelling.
"""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from functools import lru_cache

_MADE_UP = re.compile(
    r"""(?P<time>\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?)
    |(?<![\w.-])(?:
        (?P<epoch>[12]\d{9})(?:\d{3}|\d{6}|\d{9}|\.\d+)?(?![\w-])
        |(?P<token>(?=[\w-]*\d)(?=[\w-]*[a-zA-Z])[\w-]{20,})
    )""",
    re.VERBOSE,
)
_A_YEAR = 366 * 86_400


def masked(value: str | None, now: float, given: Collection[str] = ()) -> str | None:
    """The value as any other try would write it, inside JSON and arrays too.

    A token becomes `<token>`, unless the client has `given` it. A time becomes its distance from `now`, such as
    `<now+60>`, in whole minutes because a transaction reads the clock some time before it commits.
    """
    if value is None or len(value) < 10:
        return value
    return _masked(value, now, value in given)


@lru_cache(1024)  # one statement stamps all its rows alike
def _masked(value: str, now: float, is_given: bool) -> str:
    def mask(found: re.Match[str]) -> str:
        if found["token"]:
            return found[0] if is_given else "<token>"
        moment = float(found["epoch"]) if found["epoch"] else _seconds(found["time"])
        if moment is None or not -86_400 < moment - now < _A_YEAR:
            return found[0]
        # Less a second, so that a span of half a minute always rounds the same way.
        return f"<now{round((moment - now - 1) / 60):+}>"

    return _MADE_UP.sub(mask, value)


def _seconds(text: str) -> float | None:
    """A time with no zone is read as UTC, which shifts every try by the same span."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
