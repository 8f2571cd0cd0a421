"""What the judge needs to know about a database's tables."""

from typing import NamedTuple

from indoubt.postgres.database import Database

_TABLES = """
SELECT indoubt.table_name(c.oid), c.oid::text, indoubt.table_name(coalesce(pg_partition_root(c.oid), c.oid)),
       relkind = 'f',
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
             WHERE indrelid = c.oid AND indisprimary ORDER BY attnum),
       ARRAY(SELECT attname::text FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
             WHERE attrelid = c.oid AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE '%nextval(%')),
       ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
             JOIN pg_type element ON element.oid = CASE t.typelem WHEN 0 THEN t.oid ELSE t.typelem END
             WHERE attrelid = c.oid AND attnum > 0 AND element.typcategory IN ('N', 'T')),
       ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
             WHERE indrelid = c.oid AND indisunique)
FROM pg_class c
WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'f', 'm') AND relpersistence <> 't'
"""


class Relation(NamedTuple):
    oid: str
    root: str
    """Its own name, or for a partition that of the table at the top."""
    foreign: bool
    columns: list[str]
    key: list[str]
    generated: list[str]
    numbers: list[str]
    unique: list[str]
    """The columns that are part of a unique index."""


Catalog = dict[str, Relation]


async def read_catalog(database: Database) -> Catalog:
    return {name: Relation(*facts) for name, *facts in await database.run(_TABLES)}
