"""Whatever a run does to its cluster, the next run sees exactly the image."""

import asyncio

import psycopg
import pytest

from indoubt.postgres.server import without_pg_environment
from indoubt.postgres.setup import Script, SetUp
from indoubt.run.engine import Engine
from support.backends import backend  # noqa: F401

SETUP = """
CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) SELECT generate_series(1, 1000);
CREATE TABLE doomed AS SELECT 1 AS n; CREATE ROLE veteran; CREATE DATABASE reports TEMPLATE template1;
"""
DAMAGE = {
    "nothing": [],
    "unflushed": ["UPDATE t SET n = -n"],
    "same size": ["UPDATE t SET n = 0 WHERE id = 1000", "SELECT nextval('t_id_seq')", "CHECKPOINT"],
    "tables": ["CREATE TABLE u AS TABLE t", "DROP TABLE doomed", "DELETE FROM t", "VACUUM t", "CHECKPOINT"],
    "rewritten": ["VACUUM FULL t", "VACUUM FULL pg_class", "CHECKPOINT"],
    "roles": ["CREATE ROLE tenant", "DROP ROLE veteran", "ALTER ROLE postgres SET work_mem = '1MB'", "CHECKPOINT"],
    "databases": ["CREATE DATABASE more", "DROP DATABASE reports", "CHECKPOINT"],
    "tablespace": ["CREATE TABLESPACE more LOCATION ''", "ALTER TABLE t SET TABLESPACE more", "CHECKPOINT"],
    "slots": [
        "SELECT pg_create_physical_replication_slot('theirs', true)",
        "SELECT pg_drop_replication_slot('indoubt')",
        "SELECT pg_switch_wal()",
        "CHECKPOINT",
    ],
    "settings": ["ALTER SYSTEM SET work_mem = '77MB'", "SELECT pg_reload_conf()"],
    "prepared": ["BEGIN; LOCK t; PREPARE TRANSACTION 'left'", "CHECKPOINT"],
    "a file": ["DO $$BEGIN EXECUTE format('COPY t TO %L', current_setting('data_directory') || '/an export'); END$$"],
}
STATE = """
SELECT (SELECT sum(n) FROM t), (SELECT last_value FROM t_id_seq), (SELECT n FROM doomed), current_setting('work_mem'),
    ARRAY(SELECT rolname FROM pg_roles ORDER BY 1), ARRAY(SELECT datname FROM pg_database ORDER BY 1),
    ARRAY(SELECT slot_name FROM pg_replication_slots), ARRAY(SELECT gid FROM pg_prepared_xacts)
"""
# A starting server writes to the files that are left out.
FILES = r"""
WITH RECURSIVE files (path, is_folder) AS (
    SELECT '.', true UNION ALL
    SELECT path || '/' || name, (pg_stat_file(path || '/' || name, true)).isdir
    FROM files, pg_ls_dir(CASE WHEN is_folder THEN path END) AS name
)
SELECT path, CASE WHEN NOT is_folder THEN md5(pg_read_binary_file(path)) END FROM files
WHERE path !~ 'postmaster\.|server\.log|pg_control|pg_dynshmem/|pg_internal\.init|pg_wal/0|postgresql\.conf'
"""


@pytest.fixture(scope="module")
def seen(backend, tmp_path_factory):  # noqa: F811
    """By damage, what the run after it sees."""

    script = Script(SETUP, tmp_path_factory.mktemp("image") / "setup.sql")

    async def look_and_damage(engine, image, statements):
        async def subject(run):
            async with await psycopg.AsyncConnection.connect(run.database.url(), autocommit=True) as connection:
                found = [await (await connection.execute(query)).fetchall() for query in (FILES, STATE)]
                for statement in statements:
                    await connection.execute(statement)
            return dict(found[0]), found[1][0], run.database.node.folder

        return await engine.play(image, subject)

    async def play():
        async with Engine.open(backend) as engine:
            image = await engine.image(SetUp({"app": (script,)}, makes_databases=True))
            return [await look_and_damage(engine, image, statements) for statements in (*DAMAGE.values(), [])]

    with without_pg_environment():
        return dict(zip(("first", *DAMAGE), asyncio.run(play()), strict=True))


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_next_run_sees_the_image(seen, damage):
    (files, state, folder), (first_files, first_state, first_folder) = seen[damage], seen["first"]
    assert folder == first_folder, "it was a fresh copy, so nothing was put back"
    assert state[:4] == (500500, 1000, 1, "4MB")
    assert state == first_state
    assert files == first_files
