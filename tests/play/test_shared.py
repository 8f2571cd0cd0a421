"""Spent databases leave the shared cluster, which goes on working."""

import asyncio
from functools import partial

import pytest
from indoubt.database.control import connect
from indoubt.database.shared import SharedCluster

from indoubt.postgres.server import open_server, without_pg_environment
from indoubt.postgres.setup import Script, SetUp, run_setup

SCHEMA = "CREATE TABLE t (n int)"
WITH_FILES = "SELECT count(*) FROM pg_ls_dir('base')"
SLOTS = "SELECT slot_name FROM pg_replication_slots ORDER BY 1"


@pytest.fixture
def on_a_cluster(tmp_path):
    async def run(test):
        async with open_server("embedded") as server, SharedCluster.open(server, jobs=1) as cluster:
            setup = SetUp((Script(SCHEMA, tmp_path / "setup.sql"),))
            await test(cluster, await cluster.template(partial(run_setup, server, cluster.control, setup=setup)))

    with without_pg_environment():
        yield lambda test: asyncio.run(run(test))


@pytest.mark.parametrize(
    "work",
    [
        "SELECT",
        "CREATE UNLOGGED SEQUENCE s; SELECT nextval('s')",
        "DROP ROLE IF EXISTS tenant; CREATE ROLE tenant; GRANT SELECT ON t TO tenant",
        "DROP ROLE IF EXISTS tenant; CREATE ROLE tenant; GRANT CONNECT ON DATABASE {name} TO tenant",
        "SELECT pg_copy_logical_replication_slot('anchor', 'theirs', false)",
    ],
)
def test_a_spent_database_leaves_nothing_that_the_next_one_meets(on_a_cluster, work):
    async def spend_many(cluster, template):
        for _ in range(30):
            async with cluster.site(template) as site:
                await site.database.run(work.format(name=site.database.name))
                await site.database.run("INSERT INTO t VALUES (1)")
                assert await site.database.run("SELECT count(*) FROM t") == [(1,)]
        [(folders,)] = await cluster.control.run(WITH_FILES)
        assert folders < 15

    on_a_cluster(spend_many)


def test_a_spent_database_that_nothing_refers_to_is_spared_the_slow_drop(on_a_cluster):
    async def spend_two(cluster, template):
        async with cluster.site(template) as first:
            await first.database.run("INSERT INTO t VALUES (1)")
        async with cluster.site(template):
            assert (first.database.name,) in await cluster.control.run("SELECT datname FROM pg_database")

    on_a_cluster(spend_two)


def test_a_backend_that_stays_in_a_spent_database_is_ended(on_a_cluster):
    async def leave_one(cluster, template):
        async with cluster.site(template) as site:
            stray = await connect(cluster.control.node, site.database.name)
        async with cluster.site(template):
            assert await cluster.control.run(f"SELECT FROM pg_stat_activity WHERE pid = {stray.info.backend_pid}") == []
        await stray.close()

    on_a_cluster(leave_one)


def test_a_cancelled_run_gives_its_slot_back(on_a_cluster):
    async def cancel_one(cluster, template):
        with pytest.raises(asyncio.CancelledError):
            async with cluster.site(template):
                raise asyncio.CancelledError
        async with cluster.site(template) as site:
            assert await cluster.control.run(SLOTS) == [("anchor",), (site.database.name,)]

    on_a_cluster(cancel_one)
