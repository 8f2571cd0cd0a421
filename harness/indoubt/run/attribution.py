"""Says who sent each commit. No I/O.

A commit carries the replication origin of its backend. A fence notes where the WAL stood when a connection took an
origin, and again before each of its requests. So a transaction belongs to the last fence of its origin before its
first write, and was committed by the last one before its commit.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from indoubt.recording import Change, Request, Transaction
from indoubt.sql import keywords, transaction_named

_LSN = attrgetter("lsn")


@dataclass(frozen=True, slots=True)
class Fence:
    origin: int
    lsn: int
    connection: int
    pid: int
    request: int | None
    notifications: int
    """How many had been heard by then."""


@dataclass(slots=True)
class Commit:
    """A transaction as the change log shows it."""

    xid: int
    first_lsn: int
    end_lsn: int = 0
    origin: int = 0
    changes: list[Change] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Notification:
    pid: int
    change: Change


def attribute(
    commits: Sequence[Commit],
    notifications: Sequence[Notification],
    fences: Sequence[Fence],
    requests: Sequence[Request],
) -> list[tuple[int, Transaction]]:
    """The transactions of the proxy's clients in commit order, each with the LSN at which it ends."""
    by_origin: dict[int, list[Fence]] = defaultdict(list)
    by_pid: dict[int, list[Fence]] = defaultdict(list)
    for fence in fences:
        by_origin[fence.origin].append(fence)
        by_pid[fence.pid].append(fence)
    found: list[tuple[int, Transaction]] = []
    latest: dict[Fence, Transaction] = {}
    for commit in commits:
        held = by_origin[commit.origin]
        if before := bisect_left(held, commit.end_lsn, key=_LSN):
            committer = held[before - 1]
            writers = by_origin[_preparer(committer, fences, requests).origin]
            writer = writers[max(bisect_right(writers, commit.first_lsn, key=_LSN) - 1, 0)]
            latest[committer] = _transaction(commit.changes, writer, committer, requests)
            found.append((commit.end_lsn, latest[committer]))
    # The change log has no NOTIFYs. Each joins the last commit of the request that was running, or stands alone.
    for heard, notification in enumerate(notifications):
        held = by_pid[notification.pid]
        if before := bisect_right(held, heard, key=attrgetter("notifications")):
            sender = held[before - 1]
            if sender not in latest:
                latest[sender] = _transaction([], sender, sender, requests)
                found.append((sender.lsn + 1, latest[sender]))
            latest[sender].changes.append(notification.change)
    return sorted(found, key=lambda pair: pair[0])


def _preparer(committer: Fence, fences: Sequence[Fence], requests: Sequence[Request]) -> Fence:
    """A two-phase commit carries the origin of whoever finished it, who need not be whoever wrote it."""
    request = None if committer.request is None else requests[committer.request]
    if request and keywords(request.sql, 2) == ("commit", "prepared"):
        name = transaction_named(request.sql, "commit", "prepared")
        for fence in reversed(fences[: fences.index(committer)]):
            earlier = None if fence.request is None else requests[fence.request]
            succeeded = earlier and not (earlier.answer and earlier.answer.error)
            if earlier and succeeded and transaction_named(earlier.sql, "prepare", "transaction") == name:
                return fence
    return committer


def _transaction(changes: list[Change], writer: Fence, committer: Fence, requests: Sequence[Request]) -> Transaction:
    transaction = Transaction(changes=changes, connection=writer.connection, request=committer.request)
    if writer.request is not None:
        transaction.intent, transaction.attempt = requests[writer.request].intent, requests[writer.request].attempt
    if committer.request is not None:
        request = requests[committer.request]
        transaction.at = request.finished or request.delivered or request.sent
    return transaction
