"""The change log shows a TRUNCATE or a DROP, but not the rows that went with it. This adds a delete for each.

They are the rows that the table had in the image, as the run had changed them by then.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence

from indoubt.postgres.catalog import Catalog
from indoubt.postgres.database import Database
from indoubt.recording import DDL, Change, Row, Transaction
from indoubt.run.commits import decode

_EMPTYING = ("truncate", "drop")
# Deleting them has the change log print them just as it prints every other row.
_DELETE = """
SET session_replication_role = replica;
DO $$BEGIN
    IF (SELECT relkind FROM pg_class WHERE oid = {oid}) = 'r' THEN
        EXECUTE format('ALTER TABLE ONLY %1$s DISABLE TRIGGER ALL; DELETE FROM ONLY %1$s', {oid}::regclass);
    END IF;
END$$
"""


async def read_rows(database: Database, name: str, oid: str) -> list[Row]:
    """It empties the table, so give it a cluster that nothing else needs."""
    await database.run(_DELETE.format(oid=oid))
    changes = (change for commit in await decode(database, {}) for change in commit.changes)
    return [change.old or {} for change in changes if (change.table, change.op) == (name, "delete")]


async def add_implied_deletes(
    transactions: Sequence[Transaction], catalog: Catalog, rows_of: Callable[[str], Awaitable[list[Row]]]
) -> None:
    """`catalog` is the image's, and `rows_of` gives what a table of that name holds there."""
    survivors = [transaction for transaction in transactions if transaction.survived]
    emptied = {oid for _, change, oid in _with_oids(survivors, catalog) if change.op in _EMPTYING}
    if not emptied:
        return
    in_image = {relation.oid: name for name, relation in catalog.items()}
    held: dict[str, dict[Hashable, list[Row]]] = {oid: defaultdict(list) for oid in emptied}

    def place(oid: str, row: Row) -> Hashable:
        key = catalog[in_image[oid]].key if oid in in_image else ()
        return frozenset(cell for cell in row.items() if cell[1] is not None and (not key or cell[0] in key))

    for oid in emptied & in_image.keys():
        for row in await rows_of(in_image[oid]):
            held[oid][place(oid, row)].append(row)
    whole: dict[int, list[Change]] = defaultdict(list)
    for number, change, oid in _with_oids(survivors, catalog):
        if oid in held and change.op in _EMPTYING:
            rows = (row for equal_rows in held[oid].values() for row in equal_rows)
            whole[number] += [Change(table=change.table, op="delete", old=row, implied=True) for row in rows]
            held[oid].clear()
        elif oid in held and change.op not in (*DDL, "notify"):
            if change.old is not None:
                del held[oid][place(oid, change.old)][-1:]
            if change.new is not None:
                held[oid][place(oid, change.new)].append(change.new)
        whole[number].append(change)
    for number, changes in whole.items():
        survivors[number].changes = changes


def _with_oids(transactions: Sequence[Transaction], catalog: Catalog) -> Iterator[tuple[int, Change, str]]:
    """Each change with its transaction's number and its table's oid, which outlasts a change of name."""
    oids = {name: relation.oid for name, relation in catalog.items()}
    for number, transaction in enumerate(transactions):
        for change in transaction.changes:
            if change.op in DDL and change.new:
                oids[change.table] = change.new["oid"] or ""
            yield number, change, oids.get(change.table, change.table)
