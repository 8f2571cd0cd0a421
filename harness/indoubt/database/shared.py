"""The cluster that most cases share. Each gets a whole database, copied from a template that holds its set-up."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

import psycopg
from psycopg import sql

from indoubt.database.control import Connection, Control, connect, fetch
from indoubt.database.database import Database
from indoubt.database.site import FLUSH, Site
from indoubt.postgres.catalog import Catalog
from indoubt.postgres.server import Server
from indoubt.postgres.setup import CONFIRM_ROLE, MissingRoles, create_roles, install_helpers, watch

_MAKERS = 4
_ANCHOR = "anchor"
_ADVANCE_EVERY = 8
_REMOVE_EVERY = 8
_ADVANCE = FLUSH + "; SELECT pg_replication_slot_advance('{slot}', pg_current_wal_flush_lsn())"
# Whether nothing in the cluster refers to it any more: no backend, no slot, and no role's objects or rights.
# The harness's own role has a right in every database, and is never dropped.
# One with unlogged relations counts as referred to, since CHECKPOINT leaves their buffers dirty.
_LET_GO = """
SELECT pg_drop_replication_slot(slot_name) FROM pg_get_replication_slots()
WHERE slot_name = ANY ({names}) AND NOT active;
SELECT datname, oid, NOT EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE datid = oid)
       AND NOT EXISTS (SELECT FROM pg_get_replication_slots() WHERE datoid = oid)
       AND NOT EXISTS (SELECT FROM pg_shdepend WHERE refobjid <> {role}::regrole
                       AND (dbid = oid OR (dbid, classid, objid) = (0, d.tableoid, oid)))
       AND NOT EXISTS (SELECT FROM pg_ls_dir('base/' || oid, true, false) file WHERE right(file, 5) = '_init')
FROM pg_database d WHERE datname = ANY ({names})
"""
_ALTERED = """
SELECT datdba <> 'postgres'::regrole OR datacl IS NOT NULL OR oid IN (SELECT setdatabase FROM pg_db_role_setting)
FROM pg_database WHERE datname = '{name}'
"""
_INHERIT = """
WITH pair AS (
    UPDATE pg_database copy SET datdba = source.datdba, datacl = source.datacl FROM pg_database source
    WHERE copy.datname = '{copy}' AND source.datname = '{source}' RETURNING copy.oid AS copy, source.oid AS source
)
INSERT INTO pg_db_role_setting SELECT copy, setrole, setconfig FROM pair JOIN pg_db_role_setting ON setdatabase = source
"""


@dataclass(frozen=True)
class Template:
    name: str
    catalog: Catalog
    altered: bool
    """Whether the set-up gave the database settings, an owner or rights, which a copy does not inherit."""


class SharedCluster:
    def __init__(self, control: Control, makers: asyncio.Queue[Connection]) -> None:
        self.control = control
        self._makers = makers
        self._numbers = itertools.count(1)
        self._steps = itertools.count(1)
        self._spent: list[str] = []
        self._removable: list[int] = []

    @classmethod
    @asynccontextmanager
    async def open(cls, server: Server, jobs: int, connections_per_job: int = 6) -> AsyncIterator[Self]:
        connections = str(120 + jobs * connections_per_job)
        settings = {
            "shared_buffers": "32MB",  # making a database scans them all
            "shared_preload_libraries": "plpgsql,test_decoding",
            "max_connections": connections,
            "max_active_replication_origins": connections,
            "max_replication_slots": str(2 * jobs + 20),
            "max_prepared_transactions": str(2 * jobs + 10),
        }
        async with AsyncExitStack() as stack:
            control = await stack.enter_async_context(
                Control.open(await stack.enter_async_context(server.cluster(settings)))
            )
            await create_roles(server, control)
            await install_helpers(control, "template1")
            # Making a slot waits for every open write in the cluster. Copying this one does not.
            await control.run(f"SELECT pg_create_logical_replication_slot('{_ANCHOR}', 'test_decoding')")
            makers: asyncio.Queue[Connection] = asyncio.Queue()
            for _ in range(_MAKERS):
                maker = await connect(control.node)
                stack.push_async_callback(maker.close)
                makers.put_nowait(maker)
            yield cls(control, makers)

    async def build(self, set_up: Callable[[str], Awaitable[None]]) -> str:
        """`set_up` is given the name of an empty database to fill."""
        while True:
            name = await self._copy("template1")
            try:
                await set_up(name)
                return name
            except MissingRoles:
                await self._drop(name)

    async def template(self, set_up: Callable[[str], Awaitable[None]]) -> Template:
        name = await self.build(set_up)
        async with self.control.visit(name) as connection:
            catalog = await watch(connection)
        [(altered,)] = await self.control.run(_ALTERED.format(name=name))
        return Template(name, catalog, altered)

    @asynccontextmanager
    async def site(self, template: Template) -> AsyncIterator[Site]:
        async with self.occupy(await self.copy(template), template) as site:
            await self.give_slot(site)
            yield site

    async def copy(self, template: Template) -> str:
        name = await self._copy(template.name)
        if template.altered:
            await self.control.run(_INHERIT.format(source=template.name, copy=name))
        return name

    @asynccontextmanager
    async def occupy(self, name: str, template: Template | None) -> AsyncIterator[Site]:
        """A copy of the template or, with none, what `build` made. It is spent afterwards."""
        try:
            async with Database.open(self.control, name) as database:
                yield Site(database, name, template.catalog if template else await watch(database.admin))
                await self.control.disconnect(database.admin)
        except Exception:
            await self._drop(name)  # now, since its SQL may still be running
            raise
        finally:
            self.spend(name)
        await self._let_spent_go()

    async def give_slot(self, site: Site, *, built_here: bool = False) -> None:
        """Call it just before playing. The site has to read all the cluster's WAL from here on."""
        await self._advance_anchor()
        database, name = site.database, site.database.name
        # Not a temporary slot, which any error would take away, such as a probe's.
        await database.run(f"SELECT pg_copy_logical_replication_slot('{_ANCHOR}', '{name}', false)")
        if built_here:  # its set-up is no part of the case
            await database.run(_ADVANCE.format(slot=name))

    def spend(self, name: str) -> None:
        self._spent.append(name)

    async def _let_spent_go(self) -> None:
        """DROP DATABASE wakes every backend of the cluster, so one that nothing refers to only loses its files."""
        if self._spent:
            names, self._spent = sql.quote(self._spent), []
            for name, oid, unreferred in await self._make(_LET_GO.format(names=names, role=sql.quote(CONFIRM_ROLE))):
                if unreferred:
                    self._removable.append(oid)
                else:
                    await self._drop(name)
        if len(self._removable) >= _REMOVE_EVERY:
            removable, self._removable = self._removable, []
            await self._make("CHECKPOINT")  # a buffer that is still dirty could never be written
            await self.control.node.remove_databases(removable)

    async def _drop(self, name: str) -> None:
        # It can be refused, as over a prepared transaction. Then it goes with the cluster.
        with suppress(psycopg.errors.ObjectInUse):
            await self._make(f"DROP DATABASE {name} WITH (FORCE)")

    async def _copy(self, source: str) -> str:
        name = f"case_{next(self._numbers)}"
        await self._let_spent_go()
        await self._advance_anchor()
        await self._make(f"CREATE DATABASE {name} TEMPLATE {source} STRATEGY FILE_COPY")
        return name

    async def _advance_anchor(self) -> None:
        """Each case reads the WAL from where the anchor stood. A slot can restart only at a logged snapshot."""
        if next(self._steps) % _ADVANCE_EVERY == 0:
            with suppress(psycopg.errors.ObjectInUse):
                await self._make(f"SELECT pg_log_standby_snapshot(); {_ADVANCE.format(slot=_ANCHOR)}")

    async def _make(self, statement: str) -> list[tuple[Any, ...]]:
        maker = await self._makers.get()
        try:
            return await fetch(maker, statement)
        finally:
            self._makers.put_nowait(maker)
