"""What real clients do on the wire: each must be struck where planned, and judged rightly."""

import asyncio
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import asyncpg
import psycopg
import pytest
import sqlalchemy
from tenacity import retry, stop_after_attempt

CREDIT = "UPDATE accounts SET balance = balance + 100 WHERE id = 1"
thrice = retry(stop=stop_after_attempt(3), reraise=True)


def doubled_by(result):
    assert [run.reason for run in result.runs if run.reason] == []
    return {run.fault for run in result.runs if run.outcome == "duplicate"}


def pipeline(connection):
    with connection.pipeline():
        connection.execute(f"{CREDIT} RETURNING id").fetchone()
        connection.execute("INSERT INTO ledger (amount) VALUES (100)")


def prepared(connection):
    for amount in (0, 100):
        connection.execute("UPDATE accounts SET balance = balance + %s::int WHERE id = 1", [amount], prepare=True)


def copy(connection):
    with connection.cursor().copy("COPY ledger (amount) FROM STDIN") as rows:
        rows.write_row([100])


@pytest.mark.parametrize(
    ("work", "settings"),
    [
        (pipeline, {"sslmode": "disable", "max_protocol_version": "latest"}),
        (prepared, {"sslmode": "require"}),
        (copy, {"sslmode": "require", "sslnegotiation": "direct"}),
    ],
)
def test_every_way_to_send_a_write(sweep, work, settings):
    @thrice
    def program(url):
        with psycopg.connect(url, autocommit=True, **settings) as connection:
            work(connection)

    assert doubled_by(sweep(program, hold="200ms")) >= {"drop-reply", "drop-reply-reset", "late-request"}


def test_copy_in_the_extended_protocol(sweep, script):
    program = script("""
        import sys
        from psycopg import pq

        server = pq.PGconn.connect(b"")
        server.exec_params(b"COPY ledger (amount) FROM STDIN", [])
        server.put_copy_data(b"100")
        server.put_copy_end()
        copied = server.get_result().status == pq.ExecStatus.COMMAND_OK
        sys.exit(not copied or server.get_result() is not None)
    """)
    assert "drop-reply" in doubled_by(sweep(program, rerun=1, hold="200ms"))


def test_each_commit_of_a_pipeline_is_a_point_of_its_own(sweep, script):
    program = script("""
        from psycopg import pq

        server = pq.PGconn.connect(b"")
        server.enter_pipeline_mode()
        for sql in (b"INSERT INTO ledger (amount) SELECT 1 FROM pg_sleep(0.1)", b"SELECT 1"):
            server.send_query_params(sql, [])
            server.pipeline_sync()
        for _ in range(6):
            server.get_result()
    """)
    assert {run.request[:6] for run in sweep(program, quick=True).runs} == {"INSERT"}


def test_binary_integers_are_shown_as_numbers(sweep):
    def program(url):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("SELECT %b, %b, %b", [-100, 2**40, b"ab"])

    assert sweep(program).recordings["clean"].requests[0].params == ["-100", str(2**40), "\\x6162"]


@pytest.mark.parametrize("keyed", [False, True])
def test_a_threaded_pool_with_inlined_uuids_and_savepoints(sweep, keyed):
    def program(url):
        engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), pool_size=3)

        @thrice
        def credit(account, key):
            with engine.begin() as connection:
                connection.exec_driver_sql(f"SAVEPOINT s{uuid.uuid4().hex}")
                claim = f"INSERT INTO keys VALUES ('{key}') ON CONFLICT DO NOTHING"
                if not keyed or connection.exec_driver_sql(claim).rowcount:
                    connection.exec_driver_sql(f"UPDATE accounts SET balance = balance + 100 WHERE id = {account}")

        try:
            with ThreadPoolExecutor(3) as threads:
                list(threads.map(lambda account: credit(account, uuid.uuid4()), range(1, 7)))
        finally:
            engine.dispose()

    result = sweep(program, quick=True)
    assert result.verdict == ("safe" if keyed else "unsafe")
    assert bool(doubled_by(result)) != keyed


def test_another_threads_extra_requests_are_not_taken_for_a_timeout(sweep):
    def program(url):
        def credit():
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(CREDIT)

        with ThreadPoolExecutor(1) as thread, psycopg.connect(url, autocommit=True) as heartbeat:
            work = thread.submit(credit)
            while not wait([work], timeout=0.02).done:
                heartbeat.execute("SELECT 1")
            work.result()

    place = sweep(program, quick=True).runs[0].point.partition("@")[2]
    assert [(run.outcome, run.timed_out) for run in sweep(program, only=f"slow-reply@{place}").runs] == [
        ("once", False)
    ]


def test_an_async_pool_that_times_out_and_cancels_is_not_held_for_longer(sweep):
    async def program(url):
        async with asyncpg.create_pool(url, min_size=2, max_size=2) as pool:

            @thrice
            async def credit():
                await pool.execute(CREDIT, timeout=1)

            await credit()

    place = sweep(program, quick=True).runs[0].point.partition("@")[2]
    for fault in ("slow-reply", "slow-request"):
        # Held to the limit, the run would outlast the deadline.
        result = sweep(program, only=f"{fault}@{place}", hold="1h")
        assert [(run.outcome, run.timed_out) for run in result.runs] == [("duplicate", True)]
        assert "the client asks to cancel" in [event.text for event in result.recordings[f"{fault}@{place}"].events]


def test_a_write_that_lands_after_the_program_has_ended_counts(sweep):
    def program(url):
        connection = psycopg.connect(url, autocommit=True)
        connection.pgconn.send_query(f"{CREDIT} AND pg_sleep(0.2) IS NOT NULL".encode())
        connection.close()

    result = sweep(program)
    assert {run.fault: run.outcome for run in result.runs if run.outcome != "once"} == {
        "drop-request": "lost",
        "error": "lost",
    }


def test_a_connection_that_is_left_open_in_a_transaction_holds_nothing_up(sweep):
    left_open = []

    def program(url):
        left_open.append(connection := psycopg.connect(url))
        connection.execute("UPDATE accounts SET balance = 100 WHERE id = 1")
        connection.commit()
        connection.execute("DELETE FROM accounts")

    result = sweep(program, quick=True, rerun=1, hold="200ms", deadline="2s")
    for connection in left_open:
        connection.close()
    # A second delivery waits for ever for the lock that the first one left behind.
    assert {run.outcome for run in result.runs if run.fault in ("redeliver", "overlap")} == {"inconclusive"}
    assert {run.outcome for run in result.runs if run.fault not in ("redeliver", "overlap")} == {"once"}


def test_a_write_after_a_pause_is_found(sweep):
    @thrice
    def program(url):
        with psycopg.connect(url, autocommit=True) as connection:
            time.sleep(0.6)
            connection.execute(CREDIT)

    assert "drop-reply" in doubled_by(sweep(program, quick=True))


def test_an_async_function_that_hangs_is_cancelled(sweep):
    async def program(url):
        async with await psycopg.AsyncConnection.connect(url):
            await asyncio.Event().wait()

    assert "hangs" in sweep(program, deadline="2s").reason
