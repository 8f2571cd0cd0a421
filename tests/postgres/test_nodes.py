"""What a node does, on both back ends."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import AsyncExitStack, ExitStack

import psycopg
import pytest

from indoubt.errors import CouldNotJudge
from indoubt.postgres.server import open_server, without_pg_environment
from support.owners import eventually


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="module")
def server(runner, backend):
    stack = AsyncExitStack()
    yield runner.run(stack.enter_async_context(open_server(backend)))
    runner.run(stack.aclose())


@pytest.fixture
def cluster(runner, server):
    stack = AsyncExitStack()
    yield lambda nodes=1, **settings: runner.run(stack.enter_async_context(server.cluster(settings, nodes)))
    runner.run(stack.aclose())


def ask(node, sql, *params):
    with psycopg.connect(node.conninfo(), autocommit=True) as connection:
        cursor = connection.execute(sql, params or None)
        return [row[0] for row in cursor] if cursor.description else None


def log(node):
    return ask(node, "SELECT pg_read_file('server.log')")[0]


def pid_of(node, backend_type):
    return eventually(lambda: ask(node, "SELECT pid FROM pg_stat_activity WHERE backend_type = %s", backend_type))[0]


def test_it_is_postgres_18_with_logical_decoding(server, backend, cluster):
    node = cluster()
    assert (server.backend, server.version[:3]) == (backend, "18.")
    ask(node, "CREATE TABLE t (name text)")
    ask(node, "SELECT pg_create_logical_replication_slot('s', 'test_decoding')")
    ask(node, "INSERT INTO t VALUES (upper('é'))")
    changes = ask(node, "SELECT data FROM pg_logical_slot_get_changes('s', NULL, NULL)")
    assert "table public.t: INSERT: name[text]:'É'" in changes


def test_the_shrunken_template_is_small_and_whole(cluster):
    node = cluster()
    # initdb leaves it at 7.7 MB.
    assert ask(node, "SELECT pg_database_size('template1') < 7000 * 1024") == [True]
    assert ask(node, "SELECT obj_description('pg_sleep'::regproc) IS NOT NULL") == [True]
    assert ask(node, "SELECT count(*) > 100 FROM information_schema.tables") == [True]


def test_the_password_is_required(server, cluster):
    node = cluster()
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(node.conninfo(), password=server.password + "x")
    assert ask(node, "SELECT rolpassword LIKE 'SCRAM-SHA-256$1:%' FROM pg_authid WHERE rolname = 'postgres'") == [True]
    assert ask(node, "SHOW unix_socket_directories") == [""]


def test_psql_runs_on_the_host(server, cluster):
    assert subprocess.check_output([server.psql, "-XAtc", "SELECT 6 * 7", cluster().conninfo()], text=True) == "42\n"


def test_a_settings_value_stays_text(cluster):
    value = 'it\'s \\ "$(echo no)" `echo no` * é\nport = 1'
    assert ask(cluster(**{"my.text": value}), "SHOW my.text") == [value]


def test_a_server_that_will_not_start_says_why_and_gives_its_room_back(cluster):
    for _ in range(3):
        with pytest.raises(CouldNotJudge, match=r'could not start Postgres: .*"work_mem": "plenty"'):
            cluster(nodes=8, work_mem="plenty")


def test_clusters_beyond_the_room_wait_their_turn(runner, server):
    async def use(name):
        async with server.cluster({"cluster_name": name}, nodes=3) as node:
            return ask(node, "SHOW cluster_name")[0]

    async def use_all():
        return await asyncio.gather(*map(use, "abcdefgh"))

    assert runner.run(use_all()) == list("abcdefgh")


def test_a_cancelled_cluster_leaves_no_node(runner, server):
    async def cancel_after(seconds):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(seconds), server.cluster({}):
                await asyncio.Event().wait()
        async with server.cluster({}) as node:
            return ask(node, "SELECT name FROM pg_ls_dir('..') name WHERE name LIKE 'node-%' AND name NOT LIKE '%.up'")

    for milliseconds in range(0, 80, 10):
        assert len(runner.run(cancel_after(milliseconds / 1000))) == 1


def test_a_crash_loses_what_was_not_flushed_and_tells_no_client(runner, cluster):
    node = cluster(wal_writer_delay="10s")
    ask(node, "CREATE TABLE t AS SELECT 'flushed' AS name")
    runner.run(node.signal(pid_of(node, "walwriter"), "STOP"))
    with psycopg.connect(node.conninfo(), autocommit=True) as client:
        notices = []
        client.add_notice_handler(notices.append)
        client.execute("SET synchronous_commit = off")
        client.execute("INSERT INTO t VALUES ('acknowledged')")
        runner.run(node.crash())
        with pytest.raises(psycopg.OperationalError):
            client.execute("SELECT")
    assert not notices
    runner.run(node.start())
    assert ask(node, "SELECT name FROM t") == ["flushed"]
    assert "automatic recovery in progress" in log(node)


def test_a_stop_is_clean_even_with_a_stopped_process(runner, cluster):
    node = cluster()
    ask(node, "CREATE UNLOGGED TABLE t AS SELECT 1")
    runner.run(node.signal(pid_of(node, "walwriter"), "STOP"))
    runner.run(node.stop())
    runner.run(node.start())
    assert ask(node, "TABLE t") == [1]


def test_a_promoted_standby_has_only_what_it_received(runner, cluster):
    primary = cluster(nodes=2, max_connections="150")
    standby = runner.run(primary.copy(standby=True))
    ask(primary, "CREATE TABLE t AS SELECT 'streamed' AS name")
    eventually(lambda: ask(standby, "SELECT 1 FROM pg_class WHERE relname = 't'"))
    runner.run(standby.signal(pid_of(standby, "walreceiver"), "STOP"))
    ask(primary, "INSERT INTO t VALUES ('cut off')")
    eventually(lambda: ask(primary, "SELECT 1 FROM pg_stat_replication WHERE sent_lsn = pg_current_wal_flush_lsn()"))
    runner.run(primary.crash())
    runner.run(standby.promote())
    ask(standby, "INSERT INTO t VALUES ('promoted')")
    assert ask(standby, "TABLE t") == ["streamed", "promoted"]
    assert ask(standby, "SHOW max_connections") == ["150"]


def test_an_older_copy_takes_over_without_the_slots_or_the_log(runner, cluster):
    primary = cluster(nodes=2)
    ask(primary, "SELECT pg_create_logical_replication_slot('s', 'test_decoding')")
    ask(primary, "CREATE TABLE t AS SELECT 'before' AS name")
    older = runner.run(primary.copy(standby=False, settings={"work_mem": "7MB"}))
    ask(primary, "INSERT INTO t VALUES ('after')")
    runner.run(older.start())
    ask(older, "INSERT INTO t VALUES (current_setting('work_mem'))")
    assert ask(older, "TABLE t") == ["before", "7MB"]
    assert ask(older, "SELECT slot_name FROM pg_replication_slots") == []
    assert "logical decoding" in log(primary)
    assert "logical decoding" not in log(older)


def test_only_a_nodes_own_processes_can_be_signalled(runner, cluster):
    node, other = cluster(), cluster()
    with pytest.raises(CouldNotJudge, match="not a process of this server"):
        runner.run(node.signal(pid_of(other, "walwriter"), "CONT"))


def test_keepalive_ends_silenced_connections_and_no_others(runner, backend, cluster):
    if backend == "embedded" and sys.platform != "linux":
        pytest.skip("only Linux can silence a socket")
    node = cluster(
        tcp_keepalives_idle="1",
        tcp_keepalives_interval="1",
        tcp_keepalives_count="1",
        tcp_user_timeout="2s",
        client_connection_check_interval="100ms",
    )
    with ExitStack() as stack:

        def client(sql):
            connection = psycopg.connect(node.conninfo(), autocommit=True)
            stack.callback(connection.close)
            pid, port = connection.execute("SELECT pg_backend_pid(), inet_client_port()").fetchone()
            connection.pgconn.send_query(sql.encode())
            eventually(lambda: ask(node, "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND query = %s", pid, sql))
            return pid, stack.enter_context(socket.socket(fileno=socket.dup(connection.fileno()))), port

        async def each(action):
            await asyncio.gather(*(action(end, port) for _, end, port in silenced))

        def backends():
            return ask(node, "SELECT pid FROM pg_stat_activity WHERE query LIKE 'SELECT pg_sleep%'")

        unread, _, _ = client("SELECT pg_sleep(60)")
        silenced = [client("SELECT pg_sleep(60)") for _ in range(10)]
        # This one has a reply to send into the silence, so tcp_user_timeout has to end it.
        gate = stack.enter_context(psycopg.connect(node.conninfo()))
        gate.execute("SELECT pg_advisory_xact_lock(1)")
        silenced.append(client("SELECT pg_sleep(0), pg_advisory_lock(1)"))
        runner.run(each(node.silence))
        gate.commit()

        eventually(lambda: backends() == [unread])
        assert log(node).count("connection to client lost") == 10
        for _, end, _ in silenced:
            with pytest.raises(BlockingIOError):
                end.recv(1, socket.MSG_DONTWAIT)
        runner.run(each(lambda _, port: node.unsilence(port)))


def test_a_link_in_docker_carries_traffic_again_once_unsilenced(runner, backend, cluster):
    if backend != "docker":
        pytest.skip("an embedded silence belongs to one socket, not to its port")
    node = cluster()
    with psycopg.connect(node.conninfo(), autocommit=True) as connection, socket.socket() as unused:
        (port,) = connection.execute("SELECT inet_client_port()").fetchone()
        runner.run(node.silence(unused, port))
        runner.run(node.unsilence(port))
        assert connection.execute("SELECT 1").fetchone() == (1,)


def test_the_users_pg_variables_are_ignored_and_restored(runner, backend, monkeypatch, tmp_path):
    hostile = {
        "PGDATA": str(tmp_path),
        "PGHOST": str(tmp_path),
        "PGSERVICE": "production",
        "PGOPTIONS": "-c default_transaction_read_only=on",
        "PGDATESTYLE": "German",
        "PGTZ": "Asia/Tokyo",
        "PGSSLMODE": "require",
        "DATABASE_URL": f"postgresql:///production?host={tmp_path}",
    }
    for name, value in hostile.items():
        monkeypatch.setenv(name, value)

    async def settings():
        async with open_server(backend) as server, server.cluster({}, nodes=2) as node:
            older = await node.copy(standby=False)
            await older.start()
            with without_pg_environment():
                assert not hostile.keys() & os.environ.keys()
                names = ["DateStyle", "TimeZone", "default_transaction_read_only"]
                return ask(older, "SELECT current_setting(unnest(%s::text[]))", names)

    assert runner.run(settings()) == ["ISO, MDY", "UTC", "off"]
    assert hostile.items() <= os.environ.items()
    assert not any(tmp_path.iterdir())
