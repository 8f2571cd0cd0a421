"""What a test may pass to `indoubt.sweep`, and do to it."""

import signal
import sys
import threading

import psycopg
import pytest

# It fails at each of the quick faults, and its write commits unless the request itself is lost.
WITH_NO_RETRY = ["unreported", "unreported", "none", "unreported", "unreported"]


def overwrite(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("UPDATE accounts SET balance = 1 WHERE id = 1")


def test_none_means_the_default(sweep):
    nothing = dict.fromkeys(
        ["setup_command", "ignore", "watch", "env", "allow", "rerun", "only", "hold", "deadline", "jobs"]
    )
    result = sweep(overwrite, quick=True, **nothing)
    assert [run.outcome for run in result.runs] == WITH_NO_RETRY


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hold": [1]}, r"hold: give seconds, .* not \[1\]"),
        ({"deadline": 0}, "deadline: .* not a duration above zero"),
        ({"ignore": 3}, "ignore: give strings, not 3"),
        ({"ignore": ["seen", None]}, "ignore: give strings, not None"),
        ({"allow": "redis"}, "neither HOST:PORT"),
        ({"env": {"A": "b"}}, "env: it is for a command"),
        ({"subject": ["true"], "env": {"A": "${PGHOTS}"}}, 'Did you mean "PGHOST"'),
        ({"rerun": "2"}, "rerun: give a whole number, not '2'"),
        ({"jobs": 1.5}, "jobs: give a whole number, not 1.5"),
        ({"only": 1}, "only: give a point"),
        ({"setup": ["a.sql", "b.sql"]}, "setup: give the path of an SQL file"),
        ({"setup": "CREATE TABLE t (n int); " * 20}, "indoubt: CREATE TABLE .* too long"),
        ({"setup": None, "setup_command": ["migrate", 7]}, "setup_command: give strings, not 7"),
        ({"subject": [sys.executable, "pay.py", 100]}, "the command: give strings, not 100"),
    ],
)
def test_a_wrong_argument_is_named(sweep, arguments, message):
    with pytest.raises(pytest.fail.Exception, match=message):
        sweep(**{"subject": overwrite} | arguments)


def test_a_path_as_the_setup_command_is_run(sweep, tmp_path):
    migrate = tmp_path / "my migrations"
    migrate.write_text("#!/bin/sh\nexit 9\n")
    migrate.chmod(0o755)
    with pytest.raises(pytest.fail.Exception, match="exited with 9"):
        sweep(overwrite, setup=None, setup_command=migrate)


@pytest.mark.parametrize("message", ["", ["no funds"]])
def test_an_exit_with_anything_but_a_number_is_a_failure(sweep, message):
    def write_and_exit(url):
        overwrite(url)
        sys.exit(message)

    assert "fails with no fault" in sweep(write_and_exit, quick=True).reason


def test_a_sweep_that_is_interrupted_leaves_the_server_fit_for_the_next(sweep):
    """As pytest-timeout does it. A TLS connection outlives its proxy, and its descriptor must stay its own."""
    interrupted = threading.Event()

    def give_up(*_):
        raise TimeoutError

    def hangs(url):
        with psycopg.connect(url, sslmode="require"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            interrupted.wait(60)

    before = signal.signal(signal.SIGUSR1, give_up)
    try:
        with pytest.raises(TimeoutError):
            sweep(hangs)
        assert [run.outcome for run in sweep(overwrite, quick=True).runs] == WITH_NO_RETRY
    finally:
        interrupted.set()
        signal.signal(signal.SIGUSR1, before)
