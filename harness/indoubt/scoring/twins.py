"""Finds the cases that a checker cannot tell apart: they read the same in its views, and their truths differ.

Ids are given out by position, so those of equal views are equal. Uuids and the run's own times are left out, though
not whether one of them comes again.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from hashlib import sha256

import msgspec

from indoubt.recording import WRONG, View
from indoubt.scoring.results import CaseResult

Readings = Mapping[str, bytes]
"""A digest of each view of one case."""

_DAY = 86_400
_SENT_AT = re.compile(rb',"at":[-\d.e]+')
_MADE_UP = re.compile(
    rb"(?P<day>\d{4}-\d\d-\d\d)[ T]\d\d:\d\d:\d\d(?P<fraction>\.\d+)?|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
)


def readings_of(encoded: Mapping[View, msgspec.Raw], started: float) -> Readings:
    days = {datetime.fromtimestamp(started + shift, UTC).date().isoformat().encode() for shift in (-_DAY, 0, _DAY)}

    def digest(view: bytes) -> bytes:
        numbers: dict[bytes, int] = {}

        def numbered(found: re.Match[bytes]) -> bytes:
            if found["day"] and found["day"] not in days:
                return found[0]
            is_coarse = found["day"] and not found["fraction"]  # so two of them are equal by chance
            return b"\0" if is_coarse else b"\0%d" % numbers.setdefault(found[0], len(numbers))

        return sha256(_MADE_UP.sub(numbered, _SENT_AT.sub(b"", view))).digest()[:12]

    return {view: digest(bytes(items)) for view, items in encoded.items()}


class Twins:
    """Among these cases, for a checker with these views."""

    def __init__(self, cases: Iterable[tuple[CaseResult, Readings]], sees: Sequence[str]) -> None:
        self._sees = sees
        self._alike: defaultdict[tuple[bytes, ...], dict[tuple[str, ...], str]] = defaultdict(dict)
        for case, readings in cases:
            self._truths(readings).setdefault(_wrong_outcomes(case), case.id)

    def excusing_a_miss(self, case: CaseResult, readings: Readings, outcome: str) -> str | None:
        """A twin in which fewer intents have that outcome."""
        own = _wrong_outcomes(case).count(outcome)
        return next((twin for truth, twin in self._truths(readings).items() if truth.count(outcome) < own), None)

    def excusing_an_alarm(self, case: CaseResult, readings: Readings, kind: str) -> str | None:
        """A twin in which more intents have that outcome."""
        own = _wrong_outcomes(case).count(kind)
        return next((twin for truth, twin in self._truths(readings).items() if truth.count(kind) > own), None)

    def _truths(self, readings: Readings) -> dict[tuple[str, ...], str]:
        """Each truth that reads like this, with the first case that has it."""
        return self._alike[tuple(readings[view] for view in self._sees)]


def _wrong_outcomes(case: CaseResult) -> tuple[str, ...]:
    return tuple(sorted(intent.outcome for intent in case.intents.values() if intent.outcome in WRONG))
