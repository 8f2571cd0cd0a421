"""The commands that need no server, run as a user runs them."""

import json
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from indoubt.report.saved import recording_name
from indoubt.scoring.results import Run
from support.histories import Credit, decoy, doubled, history, honest, unplayed
from support.scoring import COMMAND, RESENT, contents, indoubt, refusal, save, write_checker


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save(tmp_path_factory.mktemp("run"), [doubled(), decoy(), honest()], RESENT)


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def test_a_new_checker_is_scored_and_explained(run, tmp_path):
    before = contents(run)
    assert indoubt("new-checker", "mine", cwd=tmp_path).returncode == 0
    assert "exists" in refusal(indoubt("new-checker", "mine.py", cwd=tmp_path))
    done = indoubt("score", run, "--checker", "mine.py", cwd=tmp_path)
    assert done.returncode == 0
    assert "of mine\nNone.\n\n" in done.stdout
    assert contents(run) == before
    shown = indoubt("show", run, "doubled", "--checker", "mine.py", cwd=tmp_path).stdout
    for text in ("reply never heard (drop-reply)", "balance: 600 -> 700", "accounts: 2 update", "mine", "resent"):
        assert text in shown


def test_show_has_the_rows_that_differ_of_a_wrong_case_only(run):
    _, _, rows = indoubt("show", run, "doubled").stdout.partition("Rows that differ")
    assert "accounts[id=1].balance: clean 600, now 700" in rows
    assert "Rows that differ" not in indoubt("show", run, "decoy").stdout


def test_shards_score_as_one_run(run, tmp_path):
    shards = [save(tmp_path / "a", [honest(), doubled()]), save(tmp_path / "b", [decoy()])]
    assert indoubt("score", *shards, "--checker", RESENT, "--out", tmp_path / "joined").returncode == 0
    assert indoubt("score", run, "--checker", RESENT, "--out", run).returncode == 0
    assert contents(tmp_path / "joined") == contents(run)
    assert "Give each shard once" in refusal(indoubt("score", run, shards[1]))
    assert "--seed" in refusal(indoubt("score", shards[0], save(tmp_path / "c", [decoy()], run=Run(seed=4))))


def test_a_missing_shard_is_named(tmp_path):
    stories = {"1/4": doubled(), "2/4": decoy(), "3/4": honest(), "4/4": unplayed("skipped")}
    shards = [save(tmp_path / shard[0], [story], run=Run(shard=shard)) for shard, story in stories.items()]
    assert indoubt("score", *shards).returncode == 0
    assert "shard 3/4 is missing" in refusal(indoubt("score", *shards[:2], shards[3], "--out", tmp_path / "out"))
    assert not (tmp_path / "out").exists()
    assert "shards 1/4, 3/4, 4/4 are missing" in refusal(indoubt("score", shards[1]))
    assert "1 case played" in indoubt("score", shards[1], "--partial").stdout
    assert indoubt("show", shards[1], "decoy").returncode == 0


def test_cases_reach_a_checker_in_another_order_each_time_and_the_results_stay(tmp_path):
    stories = [history(Credit("pay", "lost reply", "ok", sql=str(n)), id=f"s{n:02}/retry/default") for n in range(20)]
    folder = save(tmp_path / "run", stories)
    checker = write_checker(tmp_path, "with open('order', 'a') as file: print(evidence.wire[0].sql, file=file)")
    for out in "ab":
        assert indoubt("score", folder, "--checker", checker, "--out", out, cwd=tmp_path).returncode == 0
    order = [int(line) for line in (tmp_path / "order").read_text().split()]
    assert sorted(order[:20]) == sorted(order[20:]) == list(range(20))
    assert order[:20] != order[20:]
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_traceback_is_shown_once_with_its_case(run, tmp_path):
    done = indoubt("score", run, "--checker", write_checker(tmp_path, "raise KeyError(len(evidence.wire))"))
    assert (done.returncode, done.stdout.count("Traceback")) == (0, 1)
    assert "mine failed on 3 cases, first on decoy/retry/default" in done.stdout


def test_compare_reads_a_lone_file_as_people_save_it(run, tmp_path):
    baseline = tmp_path / "baseline.json"
    baseline.write_bytes(b"\xef\xbb\xbf" + (run / "results.json").read_bytes().replace(b"\n", b"\r\n"))
    assert indoubt("compare", baseline, run).stdout == "No changes.\n"
    done = indoubt("compare", baseline, save(tmp_path / "fewer", [doubled(), decoy()], RESENT))
    assert done.returncode == 1
    assert "| honest/retry/default | case | played | missing |" in done.stdout
    assert "resent" in refusal(indoubt("compare", baseline, run, "--checker", "nobody"))


@pytest.mark.parametrize("name", ["results.json", "findings.json", recording_name("doubled/retry/default")])
@pytest.mark.parametrize(("text", "message"), [('{"format": 1, "ca', "damaged"), ('{"format": 3}', "format 3")])
def test_a_damaged_file_is_bad_input(run, name, text, message):
    (run / name).write_text(text)
    line = refusal(indoubt("score", run))
    assert name in line
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bnech"], "No such command"),
        (["bench", "--shard", "5/4"], "I/N"),
        (["bench", "--jobs", "0"], "--jobs"),
        (["schema"], "scenario, results"),
        (["compare", "run", "nowhere"], "nowhere"),
        (["score", "run", "--checker", "nowhere.py"], "no such checker file"),
        (["score", "run", "--checker", "no_such_module"], "no such file or module"),
        (["score", "run", "--checker", "cmd:w=true"], "indoubt bench"),
        (["score", "run", "-k", "nothing"], 'no case matches "nothing"'),
        (["score", "run", "-k", "decoy", "--out", "./run"], "would be removed"),
        (["show", "run", "doubeld/retry/default"], 'Did you mean "doubled/retry/default"'),
        (["show", "run", "retry"], "3 case ids"),
        (["new-checker", "silent"], "built-in"),
    ],
)
def test_bad_input_is_one_line(run, arguments, message):
    assert message in refusal(indoubt(*arguments, cwd=run.parent))


def test_output_fits_and_users_text_stays_text(tmp_path):
    hostile = "[bold]:smile:\x1b[2J"
    story = history(
        Credit(hostile, "lost reply", "ok", sql=f"{hostile} {'x' * 300}"), id=f"{'long' * 30}/retry/default"
    )
    folder = save(tmp_path / "run", [story, unplayed("broken", reason=hostile)])
    shown, rescored = indoubt("show", folder, "long"), indoubt("score", folder)
    assert (shown.returncode, rescored.returncode) == (0, 3)
    for done in (shown, rescored):
        assert r"[bold]:smile:\x1b[2J" in done.stdout
        assert "\x1b" not in done.stdout
        assert max(map(len, done.stdout.splitlines())) <= 80


def test_no_room_to_write_is_exit_3_and_keeps_the_results(run):
    before = contents(run)
    done = indoubt("score", run, "--out", run, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
    assert "too large" in refusal(done, 3)
    assert contents(run) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(run, tmp_path, number):
    body = f"os.kill(os.getppid(), {int(number)})\nwhile True: pass"
    done = indoubt("score", run, "--checker", write_checker(tmp_path, body))
    assert (done.returncode, done.stderr.strip()) == (128 + number, "indoubt: interrupted")


def test_version_and_schemas():
    assert indoubt("--version").stdout.startswith("indoubt 0.")
    assert "intents" in json.loads(indoubt("schema", "scenario").stdout)["properties"]
    assert "Results" in json.loads(indoubt("schema", "results").stdout)["$defs"]


def test_help_and_compare_import_nothing_heavy(run):
    for arguments in (["--help"], ["compare", run, run]):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "click" in names
        assert not names & {"asyncio", "psycopg", "pydantic", "rich", "sqlglot", "docker"}
