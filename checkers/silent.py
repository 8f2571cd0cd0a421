"""Says nothing. The floor for recall: it has no false alarms, and catches nothing."""

from collections.abc import Iterator

from indoubt import Evidence, Finding

SEES = {"wire"}


def check(evidence: Evidence) -> Iterator[Finding]:
    yield from ()
