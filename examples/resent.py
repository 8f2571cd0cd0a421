"""Flags a statement that is sent again after it got no reply."""

from collections.abc import Iterator

from indoubt import Evidence, Finding

SEES = {"wire"}


def check(evidence: Evidence) -> Iterator[Finding]:
    unanswered = {}
    for request in evidence.wire:
        if first := unanswered.get(request.sql):
            yield Finding("duplicate", cites=[first.id, request.id], note="sent again after no reply")
        if request.reply is None:
            unanswered[request.sql] = request
