"""What the judge needs to know about a database's tables."""

from dataclasses import dataclass

from indoubt.database.control import Connection, fetch
from indoubt.recording import Table

_TABLES = """
SELECT indoubt.table_name(c.oid), indoubt.table_name(coalesce(pg_partition_root(c.oid), c.oid)), relkind = 'f',
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
             WHERE indrelid = c.oid AND indisprimary ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
             WHERE attrelid = c.oid AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE '%nextval(%'))
FROM pg_class c
WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'f', 'm') AND relpersistence <> 't'
"""


@dataclass(frozen=True)
class Relation:
    root: str
    """Its own name, or for a partition that of the table at the top."""
    foreign: bool
    columns: list[str]
    table: Table


Catalog = dict[str, Relation]


async def read_catalog(connection: Connection) -> Catalog:
    return {
        name: Relation(root, foreign, columns, Table(key=key, generated=generated))
        for name, root, foreign, columns, key, generated in await fetch(connection, _TABLES)
    }


def knows(catalog: Catalog, name: str) -> bool:
    """Whether this is a table, or a table.column."""
    name = name.removeprefix("public.")
    table, _, column = name.rpartition(".")
    return name in catalog or (table in catalog and column in catalog[table].columns)
