"""Where one case plays: its database, and the reading of what committed there."""

import asyncio
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from psycopg import sql

from indoubt.database.database import Database
from indoubt.errors import CouldNotJudge, ServerFailed
from indoubt.postgres.catalog import Catalog, read_catalog
from indoubt.recording import DDL, Change, Table, Transaction
from indoubt.run.attribution import Commit, attribute
from indoubt.run.changelog import BOOKKEEPING, Reader
from indoubt.wire.tap import Tap

_STATE = "SELECT clock_timestamp(), pg_relation_size('pg_largeobject')"
_LARGE_OBJECTS = "SELECT count(*), max(xmin::text::bigint) FROM pg_largeobject"
FLUSH = "SELECT pg_logical_emit_message(false, 'indoubt', '', true)"
_DECODE = """
SELECT lsn, xid, CASE WHEN data = 'COMMIT' THEN (pg_xact_commit_timestamp_origin(xid)).roident END, data
FROM pg_logical_slot_peek_binary_changes('{slot}', NULL, NULL, 'include-xids', '0', 'skip-empty-xacts', '1')
"""
_MANY_LINES = 500


class Site:
    """A database on the shared server. `OwnSite` adds what takes a cluster to itself."""

    def __init__(self, database: Database, slot: str, catalog: Catalog) -> None:
        self.database = database
        """On the server that is authoritative now."""
        self.catalog = catalog
        self.tap = Tap()
        self.started = 0.0
        self.reader = Reader()
        self._watched = False
        self._not_ours: set[str] = set()
        self._slot = slot
        self._channels: Sequence[str] = ()
        self._large_objects: object = None
        self._found: list[tuple[int, Transaction]] = []

    async def disown_new_tables(self) -> None:
        """What a live checker has made, and whatever it commits for itself, is not the case's doing."""
        self._watched = True
        self._not_ours = (await read_catalog(self.database.admin)).keys() - self.catalog.keys()

    async def begin(self, listen: Sequence[str] = (), ignore: Sequence[str] = ()) -> None:
        """Start the clock. From here on, what the proxy's clients commit is traced."""
        ignored = {name.removeprefix("public.") for name in ignore}
        if foreign := sorted(name for name, found in self.catalog.items() if found.foreign and name not in ignored):
            raise CouldNotJudge(f"the WAL does not show writes to the foreign table {foreign[0]}. Ignore it to go on")
        self._channels = listen
        await self._trace()
        self.started, self._large_objects = await self._read(_STATE)
        self.tap = Tap()

    async def authority(self) -> Database:
        """The database to write to, as a cluster manager would name it."""
        return self.database

    async def lookups(self) -> Database:
        """Where a caller's reads are routed, which need not be the authority."""
        return await self.authority()

    async def upset(self, kind: str) -> None:
        raise CouldNotJudge(f"{kind} needs a cluster of its own")

    async def finish(self) -> list[Transaction]:
        """All that committed, in order. Call it once every link has ended."""
        self._require_room()
        await self._roll_back_prepared()
        _, large_objects = await self._read(f"{FLUSH}; {_STATE}")
        if large_objects != self._large_objects:
            raise CouldNotJudge("a large object was written, and the WAL does not show those")
        self._keep(await self._decode(self.database), self.database)
        transactions = [transaction for _, transaction in self._found]
        if any(change.op in DDL for transaction in transactions for change in transaction.changes):
            self.catalog = self.catalog | await read_catalog(self.database.admin)
        known = 0.0
        for transaction in transactions:
            transaction.at = known = max(known, transaction.at)
            transaction.changes = [self._tidy(change) for change in transaction.changes if self._is_effect(change)]
        return transactions

    def tables(self, changes: Iterable[Change]) -> dict[str, Table]:
        names = {change.table for change in changes} & self.catalog.keys()
        return {name: self.catalog[name].table for name in sorted(names)}

    async def _read(self, state: str) -> tuple[float, object]:
        """The server's clock, and something that changes when a large object does."""
        [(now, size)] = await self.database.run(state)
        return now.timestamp(), size and await self.database.run(_LARGE_OBJECTS)

    async def _trace(self) -> None:
        self.database.traces_commits = True
        await self.database.listen(self._channels)

    def _require_room(self) -> None:
        """A full disk is no doing of the client's. The message tells it from an `error` fault with that SQLSTATE."""
        for answer in (request.answer for request in self.tap.requests):
            if answer and answer.error == "53100" and "No space left on device" in (answer.message or ""):
                raise ServerFailed(f"the server failed: {answer.message}")

    async def _roll_back_prepared(self) -> None:
        """A prepared transaction can still commit, so a case has not settled while it has one."""
        if any("prepare" in request.sql.lower() for request in self.tap.requests):
            prepared = "SELECT gid FROM pg_prepared_xacts WHERE database = current_database()"
            for (name,) in await self.database.run(prepared):
                self.tap.note("server", f"the harness rolls back the forgotten prepared transaction {name}")
                await self.database.run(f"ROLLBACK PREPARED {sql.quote(name)}")

    async def _flush(self) -> None:
        await self.database.run(FLUSH)

    async def _decode(self, database: Database) -> list[Commit]:
        lines = await database.run(_DECODE.format(slot=self._slot))
        # Other cases' timers share this thread.
        read = self.reader.commits
        return await asyncio.to_thread(read, lines) if len(lines) > _MANY_LINES else read(lines)

    def _keep(self, commits: Sequence[Commit], database: Database) -> None:
        origins = {fence.origin for fence in database.fences}
        for commit in () if self._watched else commits:
            if commit.origin not in origins and (stray := next(filter(self._is_effect, commit.changes), None)):
                raise CouldNotJudge(f"{stray.table} was changed by a connection that did not come through the proxy")
        self._found += attribute(commits, database.notifications, database.fences, self.tap.requests)

    def _is_effect(self, change: Change) -> bool:
        return not change.table.startswith(f"{BOOKKEEPING}.") and change.table not in self._not_ours

    def _tidy(self, change: Change) -> Change:
        relation = self.catalog.get(change.table)
        if change.op == "notify" or relation is None:
            return change
        if change.op == "delete" and change.old is not None:  # printed without its NULLs
            return replace(change, table=relation.root, old=dict.fromkeys(relation.columns) | change.old)
        return change if change.table == relation.root else replace(change, table=relation.root)
