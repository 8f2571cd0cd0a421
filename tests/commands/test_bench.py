"""`indoubt bench` on a real server."""

import json
import os
import pty
import select
import shlex
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from support.scoring import COMMAND, EXAMPLES, RESENT, contents, indoubt, refusal, write_checker

SCENARIO = """
title: A credit meets one fault
setup: |
  CREATE TABLE accounts (id int PRIMARY KEY, balance int);
  INSERT INTO accounts VALUES (1, 500);
configs: [default]
intents:
  credit:
    sql: UPDATE accounts SET balance = balance + 100 WHERE id = 1
    faults: [{fault}]
probes:
  balance: SELECT balance FROM accounts
"""
BENCH = ["bench", "--backend", "embedded"]


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    for fault in ("drop-reply", "drop-request"):
        (folder / f"{fault}.yaml").write_text(SCENARIO.format(fault=fault))
    return folder


@pytest.fixture(scope="module")
def run(scenarios, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = indoubt(*BENCH, scenarios, "--checker", RESENT, "--out", out)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return out, done.stdout


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_a_lost_reply_doubles_and_the_checkers_are_scored(run):
    played = results(run[0])
    assert [(case["id"], case["intents"]["credit"]["outcome"], case["probes"]) for case in played["cases"]] == [
        ("drop-reply/retry/default", "duplicate", {"balance": "700"}),
        ("drop-request/retry/default", "once", {"balance": "600"}),
    ]
    scores = {name: (each["duplicates"]["caught"], each["false_alarms"]) for name, each in played["checkers"].items()}
    assert scores.items() >= {"silent": (0, 0), "alarmist": (1, 1), "per_statement": (0, 0), "resent": (1, 1)}.items()
    assert played["run"]["backend"] == "embedded"


def test_piped_output_is_plain_and_fits(run):
    first, *rest = run[1].splitlines()
    assert "embedded back end" in first
    assert "duplicate ×2" in run[1]
    assert "\x1b" not in run[1]
    assert all(len(line) <= 80 for line in rest if str(run[0]) not in line)


def test_show_has_both_commits(run):
    shown = indoubt("show", run[0], "drop-reply").stdout
    assert shown.index("500 -> 600") < shown.index("reply never heard") < shown.index("600 -> 700")


def test_shards_give_the_same_results(scenarios, run, tmp_path):
    for shard in "12":
        assert indoubt(*BENCH, scenarios, "--shard", f"{shard}/2", "--out", tmp_path / shard).returncode == 0
    assert indoubt("score", "1", "2", "--checker", RESENT, "--out", "joined", cwd=tmp_path).returncode == 0
    assert results(tmp_path / "joined") | {"run": None} == results(run[0]) | {"run": None}


def test_the_live_example_catches_the_double_and_changes_no_truth(scenarios, run, tmp_path):
    spec = f"cmd:counter=sh {shlex.quote(str(EXAMPLES / 'count_changes.sh'))}"
    done = indoubt(*BENCH, scenarios, "--checker", spec, "--out", tmp_path)
    watched = results(tmp_path)
    assert watched["checkers"]["counter"]["sees"] == ["live"]
    assert watched["checkers"]["counter"]["cases"] == {
        "drop-reply/retry/default": {"caught": ["credit"], "effect": True},
        "drop-request/retry/default": {"effect": True},
    }, done.stdout
    assert watched["cases"] == results(run[0])["cases"]
    assert "public.accounts: 2 updates, 1 reported" in indoubt("show", tmp_path, "drop-reply").stdout


GUARD = """
[ $1 = after ] && exec echo '{"flag": "none"}'
psql "$CORPUS_DSN" -c "ALTER TABLE accounts ADD CHECK (balance <= %d)"
"""
WRECKER = """
[ $1 = after ] && exec echo '{"flag": "none"}'
psql "$CORPUS_DSN" -c "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
"""


def test_live_checkers_that_meddle_change_nothing_for_anybody_else(scenarios, run, tmp_path):
    scripts = {"guard": GUARD % 600, "wall": GUARD % 500, "wrecker": WRECKER}
    for name, script in scripts.items():
        (tmp_path / name).write_text(script)
    specs = [f"cmd:counter=sh {shlex.quote(str(EXAMPLES / 'count_changes.sh'))}", *(f"cmd:{n}=sh {n}" for n in scripts)]
    done = indoubt(*BENCH, scenarios, *(f"--checker={spec}" for spec in [RESENT, *specs]), "--out=out", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    watched, untouched = results(tmp_path / "out"), results(run[0])
    scores = watched["checkers"]
    assert watched["cases"] == untouched["cases"]
    assert scores.items() >= untouched["checkers"].items()
    assert (scores["counter"]["duplicates"]["caught"], scores["counter"]["false_alarms"]) == (1, 0)
    assert scores["guard"]["cases"] == {"drop-reply/retry/default": {"caught": ["credit"], "prevented": ["credit"]}}
    assert scores["wall"]["cases"]["drop-request/retry/default"] == {"false_alarms": ["harm"]}
    assert (scores["wall"]["rank"], scores["wrecker"]["errors"]) == (None, 2)
    assert "prevented credit" in indoubt("show", tmp_path / "out", "drop-reply").stdout
    assert indoubt("score", "out", "--checker", RESENT, "--out", "again", cwd=tmp_path).returncode == 0
    assert results(tmp_path / "again") == watched


def test_a_live_checker_meets_the_cases_in_another_order_each_time(tmp_path):
    for number in range(10):
        scenario = SCENARIO.format(fault="").replace("+ 100", f"+ {number + 1}")
        (tmp_path / f"{number}.yaml").write_text(scenario)
    (tmp_path / "note.sh").write_text('[ $1 = before ] || psql "$CORPUS_DSN" -Atc "TABLE accounts" >> order')
    for _ in range(2):
        indoubt(*BENCH, *tmp_path.glob("*.yaml"), "--jobs=1", "--checker=cmd:note=sh note.sh", cwd=tmp_path)
    order = (tmp_path / "order").read_text().split()
    assert sorted(order[:10]) == sorted(order[10:]) == [f"1|{501 + number}" for number in range(10)]
    assert order[:10] != order[10:]  # equal once in 3,628,800 times


def test_after_a_failover_a_live_checker_is_given_the_new_server(tmp_path):
    script = tmp_path / "watch.sh"
    script.write_text("""psql "$CORPUS_DSN" -Atc "SELECT json_build_object('flag', 'after')" """)
    spec = f"cmd:watch=sh {shlex.quote(str(script))}"
    indoubt(*BENCH, "-k", "failover-before-reply/retry", "--checker", spec, "--out", tmp_path / "out")
    score = results(tmp_path / "out")["checkers"]["watch"]
    assert (score["errors"], score["duplicates"]["caught"]) == (0, 1)


def test_a_live_checker_can_commit_beside_a_lost_standby_and_outlast_a_failover(tmp_path):
    script = tmp_path / "watch.sh"
    example = shlex.quote(str(EXAMPLES / "count_changes.sh"))
    script.write_text(f'[ $1 = after ] || psql "$CORPUS_DSN" -c "CREATE TABLE mine ()" && sh {example} $1')
    spec = f"cmd:watch=sh {shlex.quote(str(script))}"
    done = indoubt(*BENCH, "-k", "cancelled-synchronous-commit/key", "--checker", spec, "--out", tmp_path / "out")
    score = results(tmp_path / "out")["checkers"]["watch"]
    assert (done.returncode, score["errors"], score["unsure"]) == (0, 0, 1), done.stdout


def test_bad_input_is_refused_before_a_server_starts(scenarios, tmp_path):
    (tmp_path / "junit.xml").write_text("mine")
    broken = write_checker(tmp_path, "pass", top="import no_such_library")
    for extra, message in ([["--checker", broken], "no_such_library"], [[], "junit.xml"]):
        done = indoubt(*BENCH, scenarios, "--out", tmp_path, *extra)
        assert message in refusal(done)
        assert done.stdout == ""


def test_a_terminal_gets_a_progress_bar(scenarios, tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, *BENCH, scenarios, "--out", tmp_path]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        # Linux reports the end of a terminal as an error.
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert b"Playing" in shown


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_play_keeps_earlier_results_and_leaves_nothing(scenarios, run, tmp_path, number):
    before = contents(run[0])
    playing = tmp_path / "playing"
    os.mkfifo(playing)
    stall = f"cmd:stall=sh -c {shlex.quote(f'echo > {playing}; sleep 600')}"
    command = [*COMMAND, *BENCH, scenarios, "-k", "drop-reply", "--checker", stall, "--out", run[0]]
    # Open for writing too, so that opening does not wait.
    with (
        playing.open("r+b", buffering=0) as fifo,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
    ):
        assert select.select([fifo], [], [], 60)[0]
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.strip()) == (128 + number, "indoubt: interrupted")
    _, alive = psutil.wait_procs(children, timeout=10)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert contents(run[0]) == before
