"""Writing a checker: score it, read its mistakes, edit it, and score it again."""

import json
import os
from pathlib import Path

import pytest

from support.histories import Credit, decoy, doubled, history, honest
from support.scoring import RESENT, indoubt, save, write_checker

RIGHT = "if len(evidence.wal) > 1: yield Finding('duplicate')"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    stories = [
        *(doubled(id=f"{name}/retry/default", family="doubles") for name in "abc"),
        history(Credit("pay", "lost commit", sql="-- pay\nUPDATE t"), id="lost/retry/default", family="doubles"),
        decoy(family="decoys"),
        honest(),
    ]
    return save(tmp_path_factory.mktemp("run"), stories)


def part(done, heading):
    """The lines under a heading, with their padding taken out."""
    assert done.returncode == 0, done.stderr
    lines = done.stdout.partition(heading)[2].split("\n\n")[0].splitlines()
    return [" ".join(line.split()) for line in lines if not line.startswith("To see why")]


def test_the_starter_checker_beats_silent(corpus_run, tmp_path):
    indoubt("new-checker", "mine", cwd=tmp_path)
    indoubt("score", corpus_run, "--checker", "mine.py", "--out", "out", cwd=tmp_path)
    mine = json.loads((tmp_path / "out/results.json").read_text())["checkers"]["mine"]
    assert mine["duplicates"]["caught"] > mine["false_alarms"]
    assert mine["errors"] == 0


def test_mistakes_are_grouped_by_family_with_an_example_of_each(run, tmp_path):
    checker = write_checker(
        tmp_path, "if len(evidence.wire) > len(evidence.wal) == 1: yield Finding('lost')", sees=["wire", "wal"]
    )
    assert part(indoubt("score", run, "--checker", checker), "Misses and false alarms of mine\n")[:-1] == [
        "decoys",
        "1 false alarm (lost) decoy/retry/default",
        "doubles",
        "3 missed duplicate a/retry/default",
        "1 missed lost lost/retry/default",
    ]


def test_a_mistake_that_cannot_be_told_names_its_twin(run):
    assert part(indoubt("score", run, "--checker", RESENT), "of resent\n")[1:3] == [
        "1 false alarm (duplicate) decoy/retry/default",
        "reads the same as a/retry/default",
    ]


def test_a_keyword_chooses_the_cases_and_lists_them_all(run, tmp_path):
    done = indoubt("score", run, "-k", "DOUBLES/", "--checker", write_checker(tmp_path, "pass"))
    assert part(done, "of mine\n") == [
        "doubles",
        *["3 missed duplicate a/retry/default", "b/retry/default", "c/retry/default"],
        "1 missed lost lost/retry/default",
    ]
    assert "4 cases played" in done.stdout


def test_it_says_what_changed_since_the_last_score(run, tmp_path):
    def since(body, *options):
        done = indoubt("score", run, "--checker", write_checker(tmp_path, body, sees=["wal"]), *options)
        return part(done, "Since the last score of mine, ")

    assert since("pass") == []
    assert since("yield Finding('duplicate')", "-k", "decoy") == [
        "on 1 case",
        *["1 worse: false alarm (duplicate), no → yes", "decoy/retry/default"],
    ]
    assert since(RIGHT) == [
        "on 6 cases",
        *["3 better: duplicate, missed → caught", "a/retry/default", "b/retry/default", "c/retry/default"],
        *["1 better: false alarm (duplicate), yes → no", "decoy/retry/default"],
    ]
    assert since(RIGHT) == ["on 6 cases", "No better and no worse."]
    [remembered] = Path(os.environ["XDG_STATE_HOME"]).rglob("*.json")
    remembered.write_text("{damaged")
    assert since(RIGHT) == []


def test_the_first_score_is_set_against_the_one_that_bench_saved(tmp_path):
    folder = save(tmp_path / "run", [doubled()], write_checker(tmp_path, RIGHT, sees=["wal"]))
    done = indoubt("score", folder, "--checker", write_checker(tmp_path, "pass"))
    assert part(done, "on 1 case\n") == ["1 worse: duplicate, caught → missed", "doubled/retry/default"]


def test_show_has_the_printed_evidence_and_a_comment_on_its_own_line(run, tmp_path):
    checker = write_checker(tmp_path, "print(evidence)")
    assert "It printed on 6 cases" in indoubt("score", run, "--checker", checker).stdout
    timeline, _, printed = indoubt("show", run, "lost/", "--checker", checker).stdout.partition("mine printed\n")
    assert " -- pay\n" in timeline
    assert printed.startswith("wire:\n  q1 at 0.000, sql on connection 1\n    -- pay\n    UPDATE t\n")
