"""Spent databases leave the shared cluster, which goes on working."""

import asyncio
from functools import partial

from indoubt.database.control import connect
from indoubt.database.setup import Script, SetUp, run_setup
from indoubt.database.shared import SharedCluster
from indoubt.postgres.server import open_server, without_pg_environment

WITH_FILES = """
SELECT datname FROM pg_database
WHERE datname LIKE 'case%' AND oid::text IN (SELECT pg_ls_dir('base'))
"""


def test_spent_databases_go_even_if_somebody_is_still_in_one(tmp_path):
    setup = SetUp((Script("CREATE TABLE t (n int)", tmp_path / "setup.sql"),))

    async def spend_many():
        async with open_server("embedded") as server, SharedCluster.open(server, jobs=1) as cluster:
            control = cluster.control
            template = await cluster.template(partial(run_setup, server, control, setup=setup))
            for number in range(40):
                async with cluster.site(template) as site:
                    await site.database.run("INSERT INTO t VALUES (1)")
                    assert await site.database.run("SELECT count(*) FROM t") == [(1,)]
                    if number == 0:
                        stray = await connect(control.node, site.database.name)
                        stray_pid = stray.info.backend_pid
            await control.run("CHECKPOINT")
            assert await control.run(f"SELECT FROM pg_stat_activity WHERE pid = {stray_pid}") == []
            await stray.close()
            assert await control.run(WITH_FILES) == [(template.name,)]
            assert await control.run("SELECT slot_name FROM pg_replication_slots") == [("anchor",)]

    with without_pg_environment():
        asyncio.run(spend_many())
