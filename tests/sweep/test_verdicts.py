"""Programs with a known bug, or with none, as functions on real drivers."""

import itertools
import os
import socket
import sys
import uuid
from contextlib import ExitStack, closing

import psycopg
import pytest

from indoubt.report.sweep import report
from indoubt.sweep.causes import CAUSES
from support.programs import CREDIT, claim, credit, keyed, retrying, sending


def fresh_key(connection, key):
    keyed(connection, str(uuid.uuid4()))


def key_first(connection, key):
    if claim(connection, key):
        credit(connection)


def key_last(connection, key):
    if not connection.execute("SELECT FROM keys WHERE key = %s", [key]).rowcount:
        credit(connection)
        claim(connection, key)


def key_unheeded(connection, key):
    with connection.transaction():
        claim(connection, key)
        credit(connection)


def look_then_insert(connection, key):
    with connection.transaction():
        if not connection.execute("SELECT FROM seen WHERE key = %s", [key]).rowcount:
            connection.execute(CREDIT)
            connection.execute("INSERT INTO seen VALUES (%s)", [key])


def logged(connection, key):
    connection.execute("INSERT INTO attempt_log (key) VALUES (%s)", [key])
    with connection.transaction():
        upsert = "INSERT INTO keys VALUES (%s) ON CONFLICT (key) DO UPDATE SET hits = keys.hits + 1 RETURNING hits"
        if connection.execute(upsert, [key]).fetchone() == (1,):
            credit(connection)


@pytest.mark.parametrize(
    ("attempt", "options", "cause"),
    [
        (credit, {}, "retried"),
        (fresh_key, {}, "fresh-key"),
        (key_last, {}, "unguarded"),
        (look_then_insert, {"hold": "10s"}, "unenforced-key"),
        (key_unheeded, {}, "unheeded-key"),
        (key_first, {}, "several-commits"),
        (key_first, {"ignore": "keys"}, "key-first"),
    ],
)
def test_each_bug_is_found_and_named(sweep, attempt, options, cause):
    result = sweep(retrying(attempt), quick=True, **options)
    assert result.verdict == "unsafe"
    assert [problem.cause for problem in result.problems] == [CAUSES[cause].cause]


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        (["INSERT INTO seen VALUES (NULL) ON CONFLICT DO NOTHING"], "retried"),
        (["INSERT INTO ledger (amount) VALUES (1) ON CONFLICT DO NOTHING"], "retried"),
        (["SELECT count(*) FROM seen", "INSERT INTO seen VALUES ('someone@example.com')"], "retried"),
        (["INSERT INTO accounts VALUES (9, 0) ON CONFLICT DO NOTHING", CREDIT], "retried"),
        (["UPDATE accounts SET balance = balance + 1 WHERE id = 1", "DELETE FROM accounts WHERE id = 2"], "retried"),
        (["INSERT INTO seen VALUES ('{key}') ON CONFLICT DO NOTHING"], "unenforced-key"),
    ],
)
def test_a_key_or_a_driver_is_blamed_only_where_there_is_one(sweep, statements, cause):
    def attempt(connection, key):
        for statement in statements:
            connection.execute(statement.format(key=key))

    assert [problem.cause for problem in sweep(retrying(attempt), quick=True).problems] == [CAUSES[cause].cause]


def test_if_not_exists_is_no_key_and_fails_against_a_commit_that_is_on_its_way(sweep):
    save = sending("CREATE TABLE IF NOT EXISTS notes (body text)", "INSERT INTO notes VALUES ('hello world')")
    duplicate, partial = sweep(retrying(save), quick=True).problems
    assert duplicate.cause == CAUSES["retried"].cause
    assert [point.split(".")[0] for point in partial.points] == ["late-commit@create-table-if"]


@pytest.mark.parametrize("make", [uuid.uuid4, lambda: f"order-{uuid.uuid4()}"])
def test_a_key_that_is_sent_in_binary_is_seen(sweep, make):
    def attempt(connection, key):
        connection.execute("INSERT INTO keys VALUES (%b::text) ON CONFLICT DO NOTHING", [make()])

    assert [problem.cause for problem in sweep(retrying(attempt), quick=True).problems] == [CAUSES["fresh-key"].cause]


@pytest.mark.parametrize(("retries_a_reset", "cause"), [(False, "resent"), (True, "retried")])
def test_a_driver_is_blamed_if_only_a_reset_spares_the_write(sweep, retries_a_reset, cause):
    def program(url):
        for _ in range(2):
            with closing(psycopg.connect(url, autocommit=True, sslmode="disable")) as connection:
                connection.pgconn.send_query(CREDIT.encode())
                with socket.socket(fileno=os.dup(connection.fileno())) as end:
                    end.setblocking(True)
                    try:
                        if end.recv(100).startswith(b"C"):  # CommandComplete
                            return
                    except ConnectionResetError:
                        if not retries_a_reset:
                            sys.exit(75)

    assert [problem.cause for problem in sweep(program, quick=True).problems] == [CAUSES[cause].cause]


def test_a_row_that_is_read_back_by_its_uuid_is_no_key(sweep):
    def save(connection, key):
        ref = uuid.uuid4()
        connection.execute("INSERT INTO ledger (ref, amount) VALUES (%s, 1)", [ref])
        connection.execute("SELECT id FROM ledger WHERE ref = %s", [ref])

    assert [problem.cause for problem in sweep(retrying(save), quick=True).problems] == [CAUSES["retried"].cause]


def test_code_with_one_transaction_is_not_told_to_use_one(sweep):
    def reconnects(url):
        with ExitStack() as stack:
            connection = stack.enter_context(closing(psycopg.connect(url, autocommit=True)))
            for statement in ("BEGIN", CREDIT, "INSERT INTO ledger (amount) VALUES (100)", "COMMIT"):
                try:
                    connection.execute(statement)
                except psycopg.OperationalError:
                    connection.close()
                    connection = stack.enter_context(closing(psycopg.connect(url, autocommit=True)))
                    connection.execute(statement)

    [partial] = [problem for problem in sweep(reconnects).problems if problem.outcome == "partial"]
    assert partial.cause == CAUSES["carried-on"].cause


def test_an_upsert_that_adds_is_named_and_its_row_is_shown(sweep):
    upsert = "INSERT INTO accounts VALUES (9, 100) ON CONFLICT (id) DO UPDATE SET balance = accounts.balance + 100"
    result = sweep(retrying(lambda connection, key: connection.execute(upsert)), quick=True)
    assert [problem.outcome for problem in result.problems] == ["duplicate"]
    assert result.runs[0].differences == ["accounts[id=9].balance: clean 100, now 200"]


def test_a_failure_that_is_noted_in_a_new_row_is_no_duplicate(sweep):
    def job(url):
        with closing(psycopg.connect(url, autocommit=True)) as connection:
            connection.execute("INSERT INTO ledger (amount) VALUES (NULL)")
            try:
                connection.execute("UPDATE ledger SET ref = NULL")
            except psycopg.OperationalError:
                connection.execute("UPDATE ledger SET amount = -1")
                raise

    outcomes = {run.outcome for run in sweep(job).runs if run.fault == "error" and "UPDATE" in run.request}
    assert outcomes == {"misreported"}


def test_a_key_is_safe_under_every_fault_and_made_up_values_raise_no_alarm(sweep):
    result = sweep(retrying(keyed))
    assert result.verdict == "safe"
    # Six faults at each of the seven requests, an error at all but BEGIN and SAVEPOINT, and the commit is also held.
    assert len(result.recordings["clean"].requests) == 7
    assert len(result.runs) == 6 * 7 + 5 + 1
    assert {"ledger.id (varies)", "ledger.ref (varies)", "accounts.touched (varies)"} <= set(result.not_compared)
    assert report(result).splitlines()[-4].startswith("safe: only the program's own retries were tried (--rerun")
    assert "never timed out" in result.caveats[0]


def test_only_repeats_the_failure_and_the_report_shows_the_rows(sweep):
    point = sweep(retrying(credit), quick=True).problems[0].points[0]
    for _ in range(3):
        result = sweep(retrying(credit), only=point)
        assert [(run.point, run.outcome) for run in result.runs] == [(point, "duplicate")]
    text = report(result)
    assert "accounts[id=1].balance: clean 100, now 200" in text
    assert "ledger: clean 1 new row, now 2" in text
    # The line to copy and the verdict's line are each kept whole.
    assert max(len(line) for line in text.splitlines() if "only=" not in line and not line.startswith("unsafe:")) <= 80


def test_failure_after_a_commit_is_wrong_and_unknown_is_not(sweep):
    def honest(url):
        try:
            retrying(credit, 1)(url)
        except psycopg.OperationalError:
            sys.exit(75)

    assert [problem.outcome for problem in sweep(retrying(credit, 1), quick=True).problems] == ["unreported"]
    outcomes = {run.fault: run.outcome for run in sweep(honest, quick=True, rerun=1).runs}
    assert outcomes.pop("redeliver") == "duplicate"
    assert set(outcomes.values()) == {"in-doubt"}


def test_a_rerun_is_judged_with_the_first_run(sweep):
    result = sweep(retrying(credit, 1), quick=True, rerun=1)
    assert [problem.cause for problem in result.problems] == [CAUSES["rerun"].cause]


def test_the_suggested_ignores_clear_a_log_of_attempts_and_never_a_real_duplicate(sweep):
    suggested = sweep(retrying(logged), quick=True).suggested_ignores
    assert suggested == ["attempt_log", "keys.hits"]
    assert sweep(retrying(logged), quick=True, ignore=suggested).verdict == "safe"
    assert sweep(retrying(credit), quick=True).suggested_ignores == []


def test_a_notify_on_a_computed_channel_is_an_effect(sweep):
    def announce(connection, key):
        connection.execute("UPDATE accounts SET balance = 100 WHERE id = 1 RETURNING pg_notify('paid_' || id, '')")

    result = sweep(retrying(announce), quick=True)
    assert result.runs[0].outcome == "duplicate"
    assert result.runs[0].differences[0] == "paid_1: clean 1 notification, now 2"
    assert sweep(retrying(announce), quick=True, ignore="paid_1").verdict == "safe"


def test_a_value_that_only_some_faults_change_is_misreported(sweep):
    def program(url):
        balance = itertools.count(100, 100)  # as an ORM's object that each attempt adds to

        def save(connection, key):
            with connection.transaction():
                connection.execute("UPDATE accounts SET balance = %s WHERE id = 1", [next(balance)])

        retrying(save)(url)

    runs = {run.fault: run for run in sweep(program, quick=True).runs}
    assert (runs["drop-request"].outcome, runs["drop-reply"].outcome) == ("misreported", "duplicate")
    assert runs["drop-request"].differences == ["accounts[id=1].balance: clean 100, now 200"]


def test_hundreds_of_equal_requests_are_sampled_and_the_report_says_so(sweep):
    def many(connection, key):
        with connection.transaction():
            for amount in range(500):
                connection.execute(f"INSERT INTO ledger (amount) VALUES ({amount})")

    result = sweep(retrying(many))
    assert len(result.runs) == 3 * 6 + 2 + 1
    assert any("499 repeats" in caveat for caveat in result.caveats)
    assert result.problems[0].outcome == "duplicate"


def only_reads(url):
    psycopg.connect(url).close()


def fails(url):
    retrying(credit)(url)
    raise ValueError("out of stock")


def writes_elsewhere(url):
    retrying(credit)(url)
    with psycopg.connect(url, dbname="postgres") as connection:
        connection.execute("CREATE TABLE notes AS SELECT 1")


def uses_dblink(connection, key):
    credit(connection)
    connection.execute("CREATE EXTENSION IF NOT EXISTS dblink")
    connection.execute("SELECT dblink_get_connections()")


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (only_reads, "no write"),
        (fails, "out of stock"),
        (writes_elsewhere, 'notes in the database "postgres"'),
        (retrying(uses_dblink), "dblink"),
        (retrying(lambda connection, key: connection.execute("SELECT lo_from_bytea(0, 'x')")), "large object"),
    ],
)
def test_what_cannot_be_judged_is_inconclusive_with_the_cause(sweep, program, cause):
    result = sweep(program)
    assert (result.verdict, result.runs) == ("inconclusive", [])
    assert cause in " ".join(report(result).split())


def test_the_setup_command_may_be_a_list(sweep, script, schema):
    migrate = script(f"import psycopg; psycopg.connect(autocommit=True).execute({schema.read_text()!r})")
    assert sweep(retrying(keyed), setup=None, setup_command=migrate, quick=True).verdict == "safe"


def test_a_program_that_does_not_connect_is_run_once(sweep):
    calls = []
    assert "never connected" in sweep(calls.append).reason
    assert len(calls) == 1


def test_a_fault_is_not_blamed_for_what_differs_between_clean_runs(sweep):
    rows = iter(range(1, 100))
    insert = "INSERT INTO ledger (amount) SELECT generate_series(1, %s::int)"
    result = sweep(retrying(lambda connection, key: connection.execute(insert, [next(rows)])), quick=True)
    assert result.verdict == "inconclusive"
    assert "two clean runs" in result.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "ledgr"}, 'Did you mean "ledger"'),
        ({"watch": "*.balanse"}, "--watch: unknown"),
        ({"only": "drop-reply@commit"}, "The closest is"),
        ({"only": "redeliver@end"}, "Give --rerun"),
    ],
)
def test_a_name_that_matches_nothing_is_refused(sweep, options, message):
    with pytest.raises(pytest.fail.Exception, match=message):
        sweep(retrying(credit), **options)
