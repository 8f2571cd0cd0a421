"""A set-up is built once and stopped. That data folder is its image, and every run starts a cluster from it."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

from psycopg import sql

from indoubt.errors import BadInput
from indoubt.postgres.catalog import Catalog, read_catalog
from indoubt.postgres.database import Database
from indoubt.postgres.node import DataFolder
from indoubt.postgres.server import Server
from indoubt.postgres.setup import MissingRoles, SetUp, run_script

CONFIRM_ROLE = "indoubt_confirm"
SLOT = "indoubt"

_FIRST_DATABASE = "postgres"
_ROOM_FOR_A_DUMP = {"max_locks_per_transaction": "1024", "shared_buffers": "32MB", "max_wal_size": "64MB"}
_WATCH = """
SELECT indoubt.watch_tables();
CREATE EVENT TRIGGER indoubt_ddl ON ddl_command_end EXECUTE FUNCTION indoubt.announce_ddl();
CREATE EVENT TRIGGER indoubt_drop ON sql_drop EXECUTE FUNCTION indoubt.announce_ddl();
ALTER EVENT TRIGGER indoubt_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER indoubt_drop ENABLE ALWAYS;
SELECT 'indoubt_' || n, pg_replication_origin_create('indoubt_' || n) FROM generate_series(1, 8) AS n
"""
_DBLINK = "SELECT FROM pg_extension WHERE extname = 'dblink'"


class Origin(NamedTuple):
    """A replication origin. One backend holds it at a time, and it marks that backend's commits."""

    name: str
    id: int


@dataclass(frozen=True, eq=False)
class Image:
    folder: DataFolder
    settings: dict[str, str]
    database: str
    catalog: Catalog
    origins: list[Origin]
    has_dblink: bool


async def build_image(server: Server, setup: SetUp, then: Callable[[Database], Awaitable[None]] | None = None) -> Image:
    """`then` goes on with the set-up after its scripts."""
    roles: set[str] = set()
    while True:
        try:
            return await _build(server, setup, roles, then)
        except MissingRoles as missing:
            if missing.names <= roles:  # the set-up drops it itself
                raise missing.error from None
            roles |= missing.names


async def _build(
    server: Server, setup: SetUp, roles: set[str], then: Callable[[Database], Awaitable[None]] | None
) -> Image:
    settings = {
        "max_connections": str(setup.connections),
        "max_active_replication_origins": str(setup.connections),
        "shared_buffers": f"{max(4, setup.connections // 12)}MB",
        "max_prepared_transactions": str(setup.connections // 4),
        # An asynchronous commit stays in memory for as long as the server allows, so that a crash finds it there.
        "wal_writer_delay": "10s",
    }
    name = next(iter(setup.databases))
    async with server.cluster(settings | _ROOM_FOR_A_DUMP) as node:
        async with aclosing(await Database.connect(node, _FIRST_DATABASE)) as first:
            await first.run(f"CREATE ROLE {CONFIRM_ROLE} LOGIN PASSWORD {sql.quote(server.password)}")
            for role in roles:
                if role.startswith("pg_") or role in ("public", "none"):
                    raise BadInput(f'the set-up needs the role "{role}", which cannot be made: its name is reserved')
                await first.run(f"CREATE ROLE {sql.Identifier(role).as_string()}")
            for other in setup.databases.keys() - {_FIRST_DATABASE}:
                await first.run(f"CREATE DATABASE {other} STRATEGY FILE_COPY")
        for each, scripts in setup.databases.items():
            async with aclosing(await Database.connect(node, each)) as database:
                await database.run(resources.files(__package__).joinpath("helpers.sql").read_text())
                for script in scripts:
                    await run_script(server, database, script, setup.deadline)
        async with aclosing(await Database.connect(node, name)) as database:
            if then:
                await then(database)
            if not setup.makes_databases:
                await database.run("ALTER DATABASE template1 IS_TEMPLATE false")
                await database.run("DROP DATABASE template1 WITH (FORCE)")
            origins = [Origin(*row) for row in await database.run(_WATCH)]
            catalog, dblink = await read_catalog(database), bool(await database.run(_DBLINK))
            if await database.run("SELECT FROM pg_prepared_xacts"):  # making the slot would wait for it
                raise BadInput("the set-up leaves a transaction prepared. End it with COMMIT PREPARED")
            await database.run(f"SELECT pg_create_logical_replication_slot('{SLOT}', 'test_decoding')")
        # One statement may lock every table and index.
        settings["max_locks_per_transaction"] = str(max(64, 8 * len(catalog) // setup.connections))
        return Image(await node.cluster.seal(), settings, name, catalog, origins, dblink)
