"""Reads what the proxy's clients committed from the WAL, over all the servers that one run has had."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from indoubt.errors import CouldNotJudge
from indoubt.postgres.catalog import Catalog
from indoubt.postgres.database import Database
from indoubt.postgres.images import SLOT
from indoubt.recording import DDL, Change, Transaction
from indoubt.run.attribution import Commit, attribute
from indoubt.run.changelog import BOOKKEEPING, KnownLines, read_commits
from indoubt.run.upstream import TracedDatabase
from indoubt.wire.tap import Tap

# Only what is flushed can be decoded, and a message is the one sure way to flush.
_DECODE = f"""
SELECT pg_logical_emit_message(false, 'indoubt', '', true);
SELECT lsn, xid, CASE WHEN data = 'COMMIT' THEN (pg_xact_commit_timestamp_origin(xid)).roident END, data
FROM pg_logical_slot_peek_binary_changes('{SLOT}', NULL, NULL, 'include-xids', '0', 'skip-empty-xacts', '1')
"""
_MANY_LINES = 500


async def decode(database: Database, known: KnownLines) -> list[Commit]:
    lines = await database.run(_DECODE)
    # Other runs' timers share this thread.
    return (
        await asyncio.to_thread(read_commits, lines, known) if len(lines) > _MANY_LINES else read_commits(lines, known)
    )


class CommitLog:
    def __init__(self, tap: Tap) -> None:
        self.watchers_tables: set[str] | None = None
        """What a live checker has made. That, and whatever it commits for itself, is not the run's doing."""
        self.known_lines: KnownLines = {}
        self._tap = tap
        self._found: list[tuple[int, Transaction]] = []

    async def read(self, database: TracedDatabase) -> None:
        self.keep(await decode(database, self.known_lines), database)

    def keep(self, commits: Sequence[Commit], database: TracedDatabase) -> None:
        origins = {fence.origin for fence in database.fences}
        for commit in commits if self.watchers_tables is None else ():
            if commit.origin not in origins and (stray := next(filter(self._is_effect, commit.changes), None)):
                raise CouldNotJudge(f"{stray.table} was changed by a connection that did not come through the proxy")
        self._found += attribute(commits, database.notifications, database.fences, self._tap.requests)

    def keep_vanished(self, database: TracedDatabase, origin: int, recovered: int) -> None:
        """A commit that never reached the disk can only be put down to the last request of its connection."""
        if fences := [fence for fence in database.fences if fence.origin == origin and fence.request is not None]:
            request = self._tap.requests[fences[-1].request or 0]
            vanished = Transaction(
                changes=[],
                connection=fences[-1].connection,
                intent=request.intent,
                attempt=request.attempt,
                request=fences[-1].request,
                at=request.finished or request.sent,
                survived=False,
                destroyed=self._tap.now(),
            )
            self._found.append((recovered, vanished))

    def destroy_after(self, lsn: int) -> None:
        for end_lsn, transaction in self._found:
            if transaction.survived and end_lsn > lsn:
                transaction.survived, transaction.destroyed = False, self._tap.now()

    def transactions(self) -> list[Transaction]:
        """In commit order. Their changes still name partitions, and not the tables at the top."""
        known = 0.0
        for _, transaction in self._found:
            transaction.at = known = max(known, transaction.at)
            transaction.changes = list(filter(self._is_effect, transaction.changes))
        return [transaction for _, transaction in self._found]

    def _is_effect(self, change: Change) -> bool:
        return not change.table.startswith(f"{BOOKKEEPING}.") and change.table not in (self.watchers_tables or ())


def as_recorded(change: Change, catalog: Catalog) -> Change:
    relation = None if change.op == "notify" else catalog.get(change.table)
    root = relation.root if relation else change.table
    if change.op in DDL:
        return Change(table=root, op=change.op)
    if relation and change.op == "delete":  # printed without its NULLs
        return replace(change, table=root, old=dict.fromkeys(relation.columns) | (change.old or {}))
    return change if change.table == root else replace(change, table=root)
