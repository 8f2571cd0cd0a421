"""Calls every case a duplicate without looking. The floor for precision."""

from collections.abc import Iterator

from indoubt import Evidence, Finding

SEES = {"wire"}


def check(evidence: Evidence) -> Iterator[Finding]:
    yield Finding("duplicate", note="it might be")
