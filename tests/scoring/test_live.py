import asyncio
import json
import os
import select
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from indoubt.errors import BadInput
from indoubt.recording import Effect, LiveAnswer, LiveFinding
from indoubt.scoring.live import LiveChecker
from indoubt.scoring.specs import parse
from support.histories import doubled


def watch(tmp_path, after, before=":", seconds=30):
    script = tmp_path / "my watcher.sh"
    script.write_text(f"case $1 in\nbefore) {before}\n;;\nafter) {after}\n;;\nesac\n")
    checker = LiveChecker(parse(f"cmd:watcher=sh {shlex.quote(str(script))}"), seconds)

    async def play():
        async with checker.watch("dbname=case") as settled:
            return await settled(doubled(), "dbname=case")

    return asyncio.run(play())


def says(**line):
    return f"echo chatter; echo {shlex.quote(json.dumps(line))}; echo"


@pytest.mark.parametrize(
    ("flag", "kinds"),
    [
        ("none", []),
        ("unverifiable", ["unsure"]),
        *((flag, ["any"]) for flag in ("before", "after", "effect", "record")),
    ],
)
def test_flags(tmp_path, flag, kinds):
    answer = watch(tmp_path, says(flag=flag, notes=["why"], actions=[]))
    assert answer == LiveAnswer(findings=[LiveFinding(kind=kind) for kind in kinds], notes=["why"])


def test_null_stands_for_an_empty_list(tmp_path):
    answer = watch(tmp_path, says(flag="after", notes=None, findings=None, effect=None, record=None))
    assert answer == LiveAnswer(findings=[LiveFinding(kind="any")])


def test_findings_take_the_place_of_the_flag(tmp_path):
    answer = watch(tmp_path, says(flag="after", findings=[{"kind": "duplicate", "cites": ["t2"]}]))
    assert answer.findings == [LiveFinding(kind="duplicate", cites=["t2"])]


def test_the_effect_is_kept_and_the_record_is_checked_in_the_scratch_folder(tmp_path):
    effect, record = {"changes": {"public.t": {"update": 2}}, "notifications": None}, {"check": "test -f log"}
    last = says(flag="none", effect=effect, record=record)
    kept = watch(tmp_path, last, before='touch "$CORPUS_DIR/log"')
    assert kept == LiveAnswer(effect=Effect(changes={"public.t": {"update": 2}}), record=True)
    missing = watch(tmp_path, last)
    assert (missing.record, missing.error, missing.notes) == (False, None, ["record: it exited with status 1"])


@pytest.mark.parametrize(
    ("effect", "record"), [({"a": 1}, True), ({"changes": 3}, {"check": " "}), ([], {"kind": "log"})]
)
def test_an_effect_or_a_record_of_another_shape_earns_nothing(tmp_path, effect, record):
    answer = watch(tmp_path, says(flag="after", effect=effect, record=record))
    assert (answer.effect, answer.record, answer.error, len(answer.findings)) == (None, False, None, 1)
    assert [note.partition(":")[0] for note in answer.notes] == ["effect", "record"]


def test_what_the_command_is_given(tmp_path):
    keep = f'cp "$CORPUS_REPORT" "$CORPUS_EVIDENCE" "$CORPUS_DIR/kept" {tmp_path}; {says(flag="none")}'
    assert watch(tmp_path, keep, before='echo "$CORPUS_DSN $CORPUS_SCENARIO" > "$CORPUS_DIR/kept"').error is None
    dsn, opaque = (tmp_path / "kept").read_text().split()
    assert dsn == "dbname=case"
    assert "doubled" not in opaque
    report, evidence = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("report", "evidence"))
    assert report == {"summary": "1 done", "changes": {"public.accounts": {"update": 1}}}
    assert {view: len(items) for view, items in evidence.items()} == {"wire": 2, "wal": 2, "reports": 1}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"after": "echo hello"}, "after: its last line is not"),
        ({"after": says(flag="maybe")}, "after: its last line is not"),
        ({"after": "echo no slot >&2; exit 4"}, "after: it exited with status 4: no slot"),
        ({"after": says(flag="after"), "before": "exit 1"}, "before: it exited with status 1"),
        ({"after": ":", "before": "sleep 600", "seconds": 0.2}, "before: no answer within 0.2 s"),
    ],
)
def test_a_failure_is_an_error_on_the_case(tmp_path, script, message):
    answer = watch(tmp_path, **script)
    assert answer.error.startswith(message)
    assert answer.findings == []


def test_what_before_starts_lives_until_the_case_is_over(tmp_path):
    pid = tmp_path / "pid"
    answer = watch(tmp_path, f"kill -0 $(cat {pid}) && {{ {says(flag='none')}; }}", f"sleep 600 & echo $! > {pid}")
    assert answer.error is None
    left = [process for process in psutil.process_iter() if process.pid == int(pid.read_text())]
    _, alive = psutil.wait_procs(left, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_nothing_outlives_a_harness_that_is_killed(tmp_path):
    fifo = tmp_path / "started"
    os.mkfifo(fifo)
    script = f'[ $1 = before ] && {{ sleep 600 & exit; }}; echo "$CORPUS_DIR" > {fifo}; sleep 600'
    (tmp_path / "stall.sh").write_text(script)
    bench = ["bench", "--backend", "embedded", "-k", "lost-reply-credit/retry/default"]
    command = [sys.executable, "-m", "indoubt", *bench, "--checker", "cmd:stall=sh stall.sh"]
    # Open for writing too, so that opening does not wait.
    with fifo.open("r+b", buffering=0) as started, subprocess.Popen(command, cwd=tmp_path) as harness:
        assert select.select([started], [], [], 60)[0]
        scratch = Path(started.readline().decode().strip())
        ours = [
            each for each in psutil.process_iter(["environ"]) if str(scratch) in (each.info["environ"] or {}).values()
        ]
        ours += psutil.Process(harness.pid).children()
        harness.kill()
    _, alive = psutil.wait_procs(ours, timeout=10)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert not scratch.exists()


@pytest.mark.parametrize("spec", ["cmd:watcher", "cmd:=true", "cmd:watcher= ", "cmd:w=no-such-program", "cmd:w=sh 'a"])
def test_a_command_that_cannot_start_is_bad_input(spec):
    with pytest.raises(BadInput):
        LiveChecker(parse(spec), 1)
