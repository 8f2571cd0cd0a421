"""`indoubt sweep` as a user types it."""

import os
import shlex
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest

from indoubt.bundled import CORPUS
from indoubt.recording import Request
from indoubt.report.saved import read_recording
from indoubt.sweep.causes import CAUSES
from indoubt.sweep.names import Namer
from support.owners import eventually

PROGRAMS = CORPUS / "programs"
WALLETS = ("--setup", PROGRAMS / "schema.sql")
CREDIT = "import psycopg; psycopg.connect(autocommit=True).execute('UPDATE accounts SET balance = balance + 1')"


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_files_are_written_and_the_printed_command_reproduces(cli, tmp_path):
    ended = cli("--quick", "--", sys.executable, PROGRAMS / "pay_psycopg.py", "naive", setup=WALLETS)
    assert (ended.code, ended.saved["format"], ended.saved["verdict"]) == (1, 1, "unsafe")
    point = ended.saved["runs"][0]["point"]
    assert len(read_recording(tmp_path / "out" / ended.saved["recordings"][point], point).transactions) == 2
    assert len(ElementTree.parse(tmp_path / "out" / "junit.xml").findall(".//failure")) == 4
    assert [problem["cause"] for problem in ended.saved["problems"]] == [CAUSES["retried"].cause]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("unsafe", point, CAUSES["retried"].cause, "balance: clean 100, now 200"))
    [printed] = [line for line in ended.out.splitlines() if "--only" in line]
    again = subprocess.run(
        printed, shell=True, capture_output=True, text=True, input="", env=os.environ | {"PATH": os.defpath}
    )
    assert again.returncode == 1
    assert "wallets[id=1].balance: clean 100, now 200" in again.stdout


def test_the_users_own_variables_are_hidden_and_reruns_share_an_id_and_the_input(cli, script, schema):
    program = script("""
        import os, sys, psycopg
        assert "PGOPTIONS" not in os.environ and "theirs" not in os.environ["DATABASE_URL"]
        print("x" * 1_000_000)
        with psycopg.connect() as connection:
            claim = "INSERT INTO keys VALUES (%s) ON CONFLICT DO NOTHING"
            if connection.execute(claim, [os.environ["INDOUBT_OPERATION_ID"]]).rowcount:
                connection.execute(sys.stdin.read())
    """)
    migrate = f"import psycopg; psycopg.connect(autocommit=True, sslmode='require').execute({schema.read_text()!r})"
    ended = cli(
        *("--quick", "--rerun", "1", "--jobs", "1", "--", *program),
        setup=("--setup-command", shlex.join([sys.executable, "-c", migrate])),
        stdin="INSERT INTO ledger (amount) VALUES (1)",
        PGOPTIONS="-c default_transaction_read_only=on",
        DATABASE_URL="theirs",
    )
    assert (ended.code, [run["outcome"] for run in ended.saved["runs"]]) == (0, ["once"] * 6)


def test_a_background_child_that_writes_after_the_exit_is_waited_for(sweep):
    twice = shlex.join([sys.executable, "-c", CREDIT])
    result = sweep(["sh", "-c", f"({twice} || {twice}) &"], quick=True)
    assert result.runs[0].outcome == "duplicate"


def daemon(tmp_path):
    """Writes, leaves a child outside its session with no environment, and hangs."""
    return f"""{CREDIT}
import os, pathlib, subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True, env={{}})
pathlib.Path({str(tmp_path / "pids")!r}).write_text(f"{{os.getpid()}} {{child.pid}}")
time.sleep(600)
"""


def pids(tmp_path):
    path = tmp_path / "pids"
    return list(map(int, path.read_text().split())) if path.exists() else []


linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the keeper")


@linux
def test_a_command_that_hangs_is_ended_with_its_children(sweep, script, tmp_path):
    assert "hangs" in sweep(script(daemon(tmp_path)), deadline="4s").reason
    assert [is_gone(pid) for pid in pids(tmp_path)] == [True, True]


@linux
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_sweep_that_is_killed(script, schema, tmp_path, number):
    command = [sys.executable, "-m", "indoubt", "sweep", "--backend", "embedded", "--setup", schema, "--"]
    with subprocess.Popen([*command, *script(daemon(tmp_path))], stdin=subprocess.DEVNULL) as process:
        started = eventually(lambda: pids(tmp_path), 60)
        os.kill(process.pid, number)
    assert eventually(lambda: all(map(is_gone, started)))


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [("pay", '{"amount": 1}', 1), ("pay_once", '{"amount": 1, "key": "{operation_id}"}', 0)],
)
def test_an_agent_times_out_and_calls_again(cli, tool, arguments, code):
    namer = Namer()
    for sql in ("UPDATE wallets SET balance = balance + $1 WHERE id = 1", "COMMIT"):
        name = namer.name(Request(connection=1, sql=sql))
    server = ("--", sys.executable, PROGRAMS / "pay_mcp.py")
    ended = cli("--mcp", tool, "--args", arguments, "--only", f"slow-reply@{name}", *server, setup=WALLETS)
    assert (ended.code, ended.err) == (code, "")
    assert ended.saved["runs"][0]["timed_out"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-program"], "not found"),
        (["--hold", "5", "--", "true"], "has no unit"),
        (["--setup", "missing.sql", "--", "true"], "missing.sql: cannot read"),
        (["--setup-command", "echo oh no; exit 4", "--", "true"], "exited with 4: oh no"),
        (["--setup-command", "true", "--", "true"], "never connected"),
        (["--env", "DB_HOST", "--", "true"], "NAME=TEXT"),
        (["--args", "{}", "--", "true"], "--mcp"),
        (["--mcp", "pay", "--args", "{amount: 1}", "--", "true"], "not JSON"),
        (["--mcp", "pey", "--", sys.executable, PROGRAMS / "pay_mcp.py"], 'Did you mean "pay"'),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    ended = cli(*arguments, setup=())
    assert ended.code == 2
    assert message in ended.err
    assert len(ended.err.splitlines()) == 1


@pytest.mark.parametrize("mode", [[], ["--mcp", "pay"]])
def test_no_connection_exits_3(cli, mode, tmp_path):
    ended = cli(*mode, "--", "true")
    assert (ended.code, ended.saved["verdict"], ended.saved["runs"], ended.err) == (3, "inconclusive", [], "")
    assert "never connected" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_slow_start_is_told_about_the_deadline(sweep, script):
    reason = sweep(script("import time; time.sleep(600)"), deadline="300ms").reason
    assert "--deadline" in reason
    assert "URL" not in reason


@pytest.mark.parametrize("ends", [True, False])
def test_input_that_is_slow_to_come_is_waited_for_or_refused(script, schema, ends):
    program = script("import sys, psycopg; psycopg.connect(autocommit=True).execute(sys.stdin.read())")
    options = ["--backend", "embedded", "--setup", schema, "--quick", "--deadline", "30s" if ends else "1s"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "indoubt", "sweep", *options, "--", *program], **pipes) as process:
        if ends:
            time.sleep(2)  # the slowness itself
            assert b"UNREPORTED" in process.communicate(b"INSERT INTO ledger (amount) VALUES (1)")[0]
        else:
            assert process.wait(60) == 2
            assert b"</dev/null" in process.stderr.read()


def test_it_says_what_it_waits_for(cli, script):
    point = f"slow-reply@{Namer().name(Request(connection=1, sql='UPDATE accounts SET balance = balance + 1'))}"
    ended = cli("--hold", "4s", "--only", point, "--", *script(CREDIT))
    assert "Waiting up to 4 s for the program's own timeouts. If they are shorter, lower --hold." in ended.out
