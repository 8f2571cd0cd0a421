"""Which changes count, and which values may differ between two honest runs."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from indoubt.recording import Change

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?")
_EPOCH = re.compile(r"(\d{10})(\d{3}|\d{6}|\d{9}|\.\d+)?")
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_ROUNDING = 1.0  # a column may keep whole seconds only


@dataclass(frozen=True)
class Window:
    """The stretch of time that was "now" while one run played."""

    started: float
    seconds: float
    utc_offset: int = 0

    def is_now(self, value: str | None) -> bool:
        if value is None or not 10 <= len(value) <= 40:
            return False
        return any(map(self._holds, _moments(value, self.utc_offset)))

    def _holds(self, moment: float) -> bool:
        return self.started - _ROUNDING <= moment <= self.started + self.seconds + _ROUNDING

    def counts(self, change: Change) -> bool:
        """False for an update that changes nothing, or only stamps the current time."""
        old, new = change.old, change.new
        if change.op != "update" or old is None or new is None:
            return True
        for column, value in new.items():  # noqa: SIM110 - this runs for every row, and a generator costs more
            if value != old.get(column) and not self.is_now(value):
                return True
        return False

    def is_arbitrary(self, value: str | None) -> bool:
        """True for a value that a second honest run would make up afresh."""
        return value is not None and len(value) >= 10 and (_UUID.fullmatch(value) is not None or self.is_now(value))


@lru_cache(1024)  # one statement stamps all its rows alike
def _moments(value: str, utc_offset: int) -> tuple[float, ...]:
    """The times that a value may stand for, in seconds since 1970."""
    if epoch := _EPOCH.fullmatch(value):
        return (float(epoch[1]),)
    if not _TIMESTAMP.fullmatch(value):
        return ()
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return ()
    if moment.tzinfo:
        return (moment.timestamp(),)
    as_utc = moment.replace(tzinfo=UTC).timestamp()
    return as_utc, as_utc - utc_offset
