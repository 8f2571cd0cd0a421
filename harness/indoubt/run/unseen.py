"""Writes that the change log does not show. A run that made one is refused by name, never passed."""

from collections.abc import Callable
from contextlib import aclosing
from typing import NamedTuple

from psycopg import sql

from indoubt.errors import CouldNotJudge
from indoubt.postgres.database import Database
from indoubt.postgres.images import Image
from indoubt.run.upstream import TracedDatabase

_STATE = "SELECT clock_timestamp(), pg_relation_size('pg_largeobject'), ARRAY(SELECT gid FROM pg_prepared_xact())"
_LARGE_OBJECTS = "SELECT count(*), max(xmin::text::bigint) FROM pg_largeobject"
# An image has no statistics, so these count from the start of the run. A backend reports its own as it exits.
_CALLED = "SELECT FROM pg_proc WHERE probin = '$libdir/dblink' AND pg_stat_get_function_calls(oid) > 0"
_WRITTEN = """
SELECT oid::regclass::text FROM pg_class WHERE NOT relisshared AND relkind = 'r'
AND pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid) > 0
ORDER BY pg_class.oid DESC LIMIT 1
"""


def refuse_foreign_tables(image: Image, counts: Callable[[str], bool]) -> None:
    if foreign := sorted(name for name, found in image.catalog.items() if found.foreign and counts(name)):
        raise CouldNotJudge(f"the WAL does not show writes to the foreign table {foreign[0]}. Ignore it to go on")


class State(NamedTuple):
    clock: float
    large_objects: object
    """It changes when one of them does."""
    prepared: list[str]
    """The names of the transactions that are."""


async def read_state(database: Database) -> State:
    [(now, size, prepared)] = await database.run(_STATE)
    return State(now.timestamp(), size and await database.run(_LARGE_OBJECTS), prepared)


async def refuse_unseen_writes(
    database: TracedDatabase, before: State, after: State, may_have_dblink: bool, counts: Callable[[str], bool]
) -> None:
    if before.large_objects != after.large_objects:
        raise CouldNotJudge("a large object was written, and the WAL does not show those")
    if may_have_dblink and await database.run(_CALLED):
        raise CouldNotJudge("it used dblink, and the WAL does not show what that did elsewhere")
    for name in sorted(filter(counts, database.other_databases)):
        if await database.run(f"SELECT FROM pg_database WHERE datname = {sql.quote(name)}"):
            async with aclosing(await Database.connect(database.node, name)) as other:
                for (table,) in await other.run(_WRITTEN):
                    raise CouldNotJudge(
                        f'it wrote to {table} in the database "{name}", and only the one that it is given is judged. '
                        f'Keep its tables there, or ignore "{name}"'
                    )
