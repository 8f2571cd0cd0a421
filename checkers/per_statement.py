"""Compares each statement's reply with its own commit, as a gateway that checks one write at a time does.

It notices a statement that changed more rows than its reply says. It misses the double credit, because each of the
two attempts is a correct statement.
"""

from collections.abc import Iterator

from indoubt import Evidence, Finding, Request

SEES = {"wire", "wal"}

WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")


def check(evidence: Evidence) -> Iterator[Finding]:
    for request, next_sent in _windows(evidence.wire):
        reply = request.reply
        if reply is None or reply.rows is None or reply.in_transaction or not reply.tag.startswith(WRITES):
            continue
        commits = [commit for commit in evidence.wal if request.at <= commit.at < next_sent]
        if len(commits) != 1:
            continue
        changed = len(commits[0].changes)
        # A statement may also store its key or an outbox row, so only a count beyond that is a surprise.
        if reply.rows and changed > 2 * reply.rows:
            yield Finding(
                "misreported",
                cites=[request.id, commits[0].id],
                note=f"the reply says {reply.tag}, and its commit holds {changed} changes",
            )


def _windows(wire: list[Request]) -> Iterator[tuple[Request, float]]:
    """Each request, with the time at which the next was sent."""
    return zip(wire, [*(request.at for request in wire[1:]), float("inf")], strict=False)
