"""A verdict stands on evidence: clean runs that agree, faults that fired, and findings that come again alone."""

import itertools
import socket
import threading
import time

import psycopg
import pytest

from indoubt.report.sweep import report
from support.programs import CREDIT, claim, credit, keyed, retrying, sending

VISIT = "INSERT INTO keys VALUES ('visits') ON CONFLICT (key) DO UPDATE SET hits = keys.hits + 1"
ORDER = "INSERT INTO ledger (amount) VALUES (100)"


def test_a_program_that_fails_in_every_run_after_the_first_is_not_safe(sweep):
    calls = itertools.count()

    def program(url):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("UPDATE accounts SET balance = 1 WHERE id = %s", [99 if next(calls) else 1])
            if next(calls) > 1:
                raise ValueError("already ran")

    result = sweep(program)
    assert (result.verdict, result.runs) == ("inconclusive", [])
    assert "a further clean run fails" in result.reason
    assert "already ran" in result.output


def first_and_moved_runs_only(program, otherwise):
    """Runs `program` where the sequences show a clean run, and `otherwise` in the runs that have a fault."""
    calls = itertools.count()

    def choose(url):
        with psycopg.connect(url, dbname="swept", autocommit=True) as connection:
            try:
                moved = connection.execute("SELECT is_called FROM ledger_id_seq").fetchone()[0]
            except psycopg.OperationalError:
                moved = False
        (program if moved or not next(calls) else otherwise)(url)

    return choose


def test_a_fault_that_never_fires_is_inconclusive(sweep):
    result = sweep(first_and_moved_runs_only(retrying(credit), lambda url: None), quick=True)
    assert result.verdict == "inconclusive"
    assert all("never fired" in run.reason for run in result.runs)


def test_a_commit_that_goes_missing_without_cause_is_inconclusive(sweep):
    def update(account):
        return retrying(sending(f"UPDATE accounts SET balance = 1 WHERE id = {account}"), tries=1)

    result = sweep(first_and_moved_runs_only(update(1), update(99)), quick=True)
    assert result.verdict == "inconclusive"
    assert "committed nothing" in result.runs[0].reason


def through_a_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    def program(url):
        with socket.create_server(address):
            retrying(keyed, pause=0.3)(url)

    return program


def through_a_file():
    lines = []

    def program(url):
        own = object()

        def attempt(connection, key):
            """Its key stays the same unless another run makes an attempt between two of its own."""
            lines.append(own)
            keyed(connection, str(sum(line is not own for line in lines)))

        retrying(attempt, pause=0.5)(url)

    return program


@pytest.mark.parametrize("make", [through_a_port, through_a_file])
def test_runs_that_disturb_each_other_go_on_one_at_a_time(sweep, make):
    result = sweep(make(), quick=True)
    assert result.verdict == "safe"
    assert "one at a time" in result.caveats[0]


def test_a_run_that_meets_its_deadline_beside_others_plays_alone(sweep):
    running, crowded = set(), threading.Event()

    def program(url):
        running.add(url)
        retrying(keyed, pause=0.3)(url)
        running.remove(url)
        if running and not crowded.is_set():
            crowded.set()
            time.sleep(4)  # as if starved

    result = sweep(program, quick=True, deadline="2s", hold="100ms")
    assert result.verdict == "safe"
    assert "one at a time" in result.caveats[0]


def test_a_duplicate_that_does_not_come_again_is_neither_blamed_nor_passed(sweep):
    slips = iter([True])

    def attempt(connection, key):
        with connection.transaction():
            if claim(connection, key) or next(slips, False):
                connection.execute(CREDIT)

    result = sweep(retrying(attempt), quick=True)
    assert result.verdict == "inconclusive"
    assert ["duplicate once" in run.reason for run in result.runs if run.reason] == [True]


def test_a_program_may_look_into_other_databases_and_make_them_and_roles(sweep):
    def program(url):
        with psycopg.connect(url, dbname="postgres", autocommit=True) as connection:
            if not connection.execute("SELECT FROM pg_database WHERE datname = 'reports'").rowcount:
                connection.execute("CREATE DATABASE reports")
            connection.execute("CREATE ROLE reader")
        retrying(keyed)(url)

    assert sweep(program, quick=True).verdict == "safe"


def test_a_harmless_finding_does_not_hide_a_second_order(sweep):
    def program(url):
        retrying(sending(VISIT))(url)
        retrying(sending(ORDER))(url)

    result = sweep(program, quick=True)
    assert [problem.ignore for problem in result.problems] == [["ledger"], ["keys.hits"]]
    text = report(result)
    assert text.index("ledger: clean 1 new row, now 2") < text.index("keys[key=visits].hits: clean 1, now 2")
    assert "The clean run committed keys: 1 insert, ledger: 1 insert." in text
    for options in ({"ignore": result.problems[1].ignore}, {"ignore": "*.hi*"}, {"watch": "led*"}):
        [left] = sweep(program, quick=True, **options).problems
        assert left.points == result.problems[0].points


@pytest.mark.parametrize(
    ("statements", "twice"), [([ORDER] * 2, ["ledger"]), ([CREDIT] * 2, ["accounts"]), ([ORDER, CREDIT], [])]
)
def test_it_says_when_the_clean_run_already_writes_twice(sweep, statements, twice):
    assert sweep(retrying(sending(*statements)), quick=True).written_twice == twice


def test_a_wrong_run_comes_with_its_output(sweep, script):
    program = script(f"import psycopg; print('paying'); psycopg.connect(autocommit=True).execute({CREDIT!r})")
    assert "OperationalError" in report(sweep(program, quick=True))
