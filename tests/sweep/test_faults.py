"""Bugs that take more than a cut connection to show, and the correct programs that are most like them."""

import asyncio
import contextlib
import sys

import asyncpg
import psycopg
import pytest

from indoubt.recording import Request
from indoubt.sweep.causes import CAUSES
from indoubt.sweep.names import Namer
from indoubt.sweep.options import HOLD
from support.programs import CREDIT, claim, keyed, retrying, sending, wrong

UNLESS_THERE = "INSERT INTO seen SELECT 'k' WHERE NOT EXISTS (SELECT FROM seen WHERE key = {})"
PROGRAM = """
import os, sys, uuid, psycopg
key = os.environ["INDOUBT_OPERATION_ID"]
try:
    with psycopg.connect() as db:
{}
except psycopg.OperationalError:
    sys.exit(75)
"""
CLAIM = "db.execute('INSERT INTO keys VALUES (%s) ON CONFLICT DO NOTHING', [key]).rowcount"
SEEN = "db.execute('SELECT FROM seen WHERE key = %s', [key]).rowcount"
PAY = "db.execute('INSERT INTO seen VALUES (%s)', [key])"


@pytest.mark.parametrize(("value", "params"), [("'k'", None), ("%s", ["k"])], ids=["simple", "extended"])
def test_a_late_commit_finds_the_race_in_a_lone_statement(sweep, value, params):
    result = sweep(retrying(lambda connection, key: connection.execute(UNLESS_THERE.format(value), params)), quick=True)
    assert wrong(result) == {"late-commit": "duplicate"}


def test_a_late_request_waits_through_a_back_off_that_is_longer_than_the_hold(sweep):
    program = retrying(sending(UNLESS_THERE.format("'k'")), pause=1.5, autocommit=False)
    assert wrong(sweep(program, quick=True, hold="500ms")) == {"late-request": "duplicate", "late-commit": "duplicate"}


def after_its_own_timeout(statements, timeout, pause=0, pings=False):
    """It retries only then. After a lost connection it says "unknown"."""

    async def ping(url):
        async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
            while True:
                await connection.execute("SELECT 1")
                await asyncio.sleep(0.5)

    async def attempt(url):
        connection = await asyncpg.connect(url, ssl=False)
        try:
            for statement in statements:
                sent = asyncio.ensure_future(connection.execute(statement))
                if not (await asyncio.wait([sent], timeout=timeout))[0]:
                    sent.add_done_callback(lambda done: done.cancelled() or done.exception())
                    return False
                sent.result()
            return True
        finally:
            connection.terminate()

    async def program(url):
        pinging = asyncio.ensure_future(ping(url) if pings else asyncio.sleep(0))
        try:
            if not await attempt(url):
                await asyncio.sleep(pause)
                await attempt(url)
        except (asyncpg.PostgresError, asyncpg.InterfaceError, OSError):
            sys.exit(75)
        finally:
            pinging.cancel()
            await asyncio.gather(pinging, return_exceptions=True)

    return program


def at(fault, sql):
    return f"{fault}@{Namer().name(Request(connection=1, sql=sql))}"


def test_the_default_hold_outlasts_a_real_timeout_and_ends_with_it(sweep):
    result = sweep(after_its_own_timeout([CREDIT], 3), hold=None)
    assert {fault.partition("-")[0] for fault in wrong(result)} == {"slow"}
    assert max(recording.seconds for recording in result.recordings.values()) < HOLD


def test_a_health_check_is_not_taken_for_the_retry(sweep):
    program = after_its_own_timeout(["SELECT 1", CREDIT], 2, pings=True)
    assert wrong(sweep(program, only=at("slow-reply", CREDIT), hold="20s")) == {"slow-reply": "duplicate"}


def test_a_slow_commit_finds_the_race_behind_a_timeout_and_a_back_off(sweep):
    insert = UNLESS_THERE.format("'k'")
    program = after_its_own_timeout([insert], 1, pause=2)
    assert wrong(sweep(program, only=at("slow-commit", insert), hold="2s")) == {"slow-commit": "duplicate"}


def test_a_finding_spares_the_other_runs_their_wait(sweep):
    result = sweep(retrying(sending(CREDIT)), hold="1h")
    assert result.verdict == "unsafe"
    assert "3 holds ended early" in result.caveats[0]


@pytest.mark.parametrize("commits_first", [False, True])
def test_an_error_finds_the_commit_that_answers_rollback(sweep, commits_first):
    def attempt(connection, key):
        if claim(connection, key):
            connection.execute(CREDIT)
        if commits_first:
            connection.commit()
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            connection.execute("SELECT count(*) FROM ledger")

    result = sweep(retrying(attempt, autocommit=False), hold="100ms")
    assert wrong(result) == ({} if commits_first else {"error": "lost"})
    assert [problem.cause for problem in result.problems] == [CAUSES["swallowed"].cause] * (not commits_first)


@pytest.mark.parametrize(
    ("lines", "faults", "cause"),
    [
        ([f"if {CLAIM}: {PAY}"], set(), None),
        (["key = str(uuid.uuid4())", f"if {CLAIM}: {PAY}"], {"kill", "redeliver", "overlap"}, "key-per-process"),
        ([f"if not {SEEN}: {PAY}"], {"overlap"}, "unenforced-key"),
    ],
    ids=["keyed", "a key for each process", "looks first"],
)
def test_what_a_queue_does_to_a_command(sweep, script, lines, faults, cause):
    result = sweep(script(PROGRAM.format("\n".join(" " * 8 + line for line in lines))), rerun=1, hold="100ms")
    assert {run.fault for run in result.runs} >= {"kill", "kill-before", "redeliver", "overlap"}
    assert wrong(result) == dict.fromkeys(faults, "duplicate")
    assert [problem.cause for problem in result.problems] == ([CAUSES[cause].cause] if cause else [])
    assert result.limits == []


def test_a_kill_leaves_the_program_no_last_word(sweep, script, tmp_path):
    lines = f"        try: {PAY}; db.commit()\n        finally: open({str(tmp_path / 'ended')!r}, 'a').write('x')"
    program = script(PROGRAM.format(lines))
    point = sweep(program, quick=True).runs[0].point.replace("drop-reply", "kill-before")
    (tmp_path / "ended").unlink()
    result = sweep(program, rerun=1, only=point)
    assert [attempt.saw for attempt in result.recordings[point].intents[0].attempts] == ["is killed", "exits with 0"]
    # The two clean runs, and the rerun.
    assert (result.verdict, (tmp_path / "ended").read_text()) == ("safe", "xxx")


def test_a_function_is_redelivered_and_overlapped_and_the_verdict_says_that_it_was_not_killed(sweep):
    result = sweep(retrying(keyed, key="order-17"), rerun=1, hold="100ms")
    assert {run.fault for run in result.runs} & {"kill", "redeliver", "overlap"} == {"redeliver", "overlap"}
    assert (result.verdict, result.limits) == ("safe", ["it was not killed, since a function cannot be"])
