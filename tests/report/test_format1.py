"""format1/results was written by version 0.1.0, with `indoubt bench scenarios`. It must still open whole."""

import json
import shutil
from pathlib import Path

import pytest

from support.corpus import recording_of
from support.scoring import RESENT, indoubt, refusal

FIXTURE = Path(__file__).with_name("format1")
# It was wrong about the last three: they are a duplicate, once and a duplicate.
STORED = {
    "doubled": "duplicate",
    "held": "duplicate",
    "decoy": "once",
    "voucher": "once",
    "renewed": "duplicate",
    "upsert": "misreported",
}
BROKEN = {"altered": "t was altered again", "untimed": "kill never struck"}


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return shutil.copytree(FIXTURE / "results", tmp_path / "old")


def results(folder):
    return json.loads((folder / "results.json").read_text())


def cases(folder):
    return {case["id"].partition("/")[0]: case for case in results(folder)["cases"]}


def case_id(name):
    return f"{name}/retry/default"


def test_the_fixture_is_of_format_1(old):
    assert {json.loads(path.read_text())["format"] for path in old.glob("recordings/*")} == {1}
    assert {name: case["intents"]["it"]["outcome"] for name, case in cases(old).items() if name in STORED} == STORED


def test_score_counts_what_was_stored(old):
    done = indoubt("score", old, "--checker", RESENT)
    assert (done.returncode, done.stderr) == (3, "")
    assert "6 cases played, 2 broken, 3 duplicates, 1 other wrong outcome." in done.stdout


@pytest.mark.parametrize("out", ["new", "old"])
def test_scoring_into_a_folder_keeps_every_case_and_can_be_repeated(old, out):
    new, newer = old.with_name(out), old.with_name("newer")
    for source, target in ((old, new), (new, newer)):
        assert indoubt("score", source, "--out", target).stderr == ""
        assert cases(target) == cases(FIXTURE / "results")
    # This checker reads only the wire, so its marks show that the evidence is whole.
    marks = results(newer)["checkers"]["wire_retries"]["cases"]
    assert {id for id, mark in marks.items() if "caught" in mark} == set(map(case_id, ["doubled", "held", "renewed"]))
    assert all(case_id(name) in (newer / "report.html").read_text() for name in STORED)


@pytest.mark.parametrize("name", STORED)
def test_show_tells_the_stored_outcome(old, name):
    done = indoubt("show", old, case_id(name))
    assert done.stderr == ""
    [truth] = [line.split() for line in done.stdout.splitlines() if line.startswith("it ")]
    assert truth[:4] == ["it", "r1", STORED[name], "done"]
    assert done.stdout.count(" COMMIT ") == (1 if name == "decoy" else 2)
    assert ("the held request goes on" in done.stdout) == (name == "held")


@pytest.mark.parametrize("name", BROKEN)
def test_show_tells_why_a_case_was_broken(old, name):
    assert f"is broken: {BROKEN[name]}" in indoubt("show", old, case_id(name)).stdout


def test_its_one_clean_run_is_kept(old):
    [clean] = recording_of(old, case_id("doubled")).references
    [commit] = clean.transactions
    assert (commit.intent, [change.new["n"] for change in commit.changes]) == ("it", ["1"])


def test_compare_names_just_the_outcomes_that_playing_again_corrects(old):
    new = old.with_name("new")
    assert indoubt("bench", FIXTURE / "scenarios", "--backend", "embedded", "--out", new).returncode == 3
    assert {name: case["digest"] for name, case in cases(new).items()} == {
        name: case["digest"] for name, case in cases(old).items()
    }
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in indoubt("compare", old, new).stdout.split("\n")
    ]
    changed = {(row[0], *row[2:]) for row in rows if len(row) == 4 and row[1] == "outcome"}
    assert changed == {
        (case_id("voucher"), "once", "duplicate"),
        (case_id("renewed"), "duplicate", "once"),
        (case_id("upsert"), "misreported", "duplicate"),
    }


def test_a_damaged_clean_run_is_refused_by_name(old):
    [path] = old.glob("recordings/doubled.*")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"reference": {"changes": 7}}))
    assert f"{path}: damaged" in refusal(indoubt("score", old))
