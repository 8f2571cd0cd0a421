import copy

import pytest

from indoubt.report.compare import compare
from support.histories import decoy, doubled, honest, unplayed
from support.scoring import RESENT, scored, write_checker

DOUBLED, DECOY = "doubled/retry/default", "decoy/retry/default"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def run(body, *recordings):
        checker = write_checker(tmp_path_factory.mktemp("checker"), body, sees=["wal"])
        return scored(recordings or [doubled(), decoy()], checker, RESENT)[0]

    return run


RIGHT = "if len(evidence.wal) > 1: yield Finding('duplicate')"


@pytest.fixture(scope="module")
def baseline(run):
    return run(RIGHT)


def test_the_run_block_is_not_compared(baseline):
    other = copy.deepcopy(baseline)
    other.run.backend = "docker"
    comparison = compare(baseline, other)
    assert (comparison.exit_code, comparison.markdown()) == (0, "No changes.\n")


@pytest.mark.parametrize(
    ("body", "cell", "total"),
    [
        ("pass", [DOUBLED, "mine: pay", "caught", "missed"], ["mine: duplicates caught", "1", "0"]),
        (
            "yield Finding('duplicate')",
            [DECOY, "mine: false alarm (duplicate)", "no", "yes"],
            ["mine: false alarms", "0", "1"],
        ),
        (f"{RIGHT}\nelse: 1 / 0", [DECOY, "mine: error", "no", "yes"], ["mine: errors", "0", "1"]),
    ],
)
def test_a_worse_checker_regresses_and_a_better_one_improves(run, baseline, body, cell, total):
    worse = run(body)
    comparison = compare(baseline, worse)
    assert (comparison.exit_code, comparison.rows["Regressions"]) == (1, [cell, ["all", *total]])
    back = compare(worse, baseline)
    assert (back.exit_code, len(back.rows["Improvements"])) == (0, 2)
    assert compare(baseline, worse, only="resent").exit_code == 0


def test_a_catch_elsewhere_does_not_hide_a_lost_one(run):
    other = doubled(id="other/retry/default")
    other.started += 50
    early, late = (f"if evidence.wal[0].at {sign} {other.started}: yield Finding('duplicate')" for sign in "<>")
    comparison = compare(run(early, doubled(), other), run(late, doubled(), other))
    assert comparison.rows["Regressions"] == [[DOUBLED, "mine: pay", "caught", "missed"]]


def test_a_changed_outcome_regresses_unless_the_scenario_was_edited(run, baseline):
    changed = compare(baseline, run(RIGHT, honest(id=DOUBLED), decoy()))
    assert [DOUBLED, "pay: outcome", "duplicate", "once"] in changed.rows["Regressions"]
    edited = compare(baseline, run(RIGHT, honest(id=DOUBLED, digest="edited"), decoy()))
    assert (edited.exit_code, edited.rows["New or edited scenarios"]) == (0, [[DOUBLED, "edited", "duplicate", "once"]])


def test_a_new_case_is_no_regression_and_a_missing_one_is(run, baseline):
    fewer = run(RIGHT, doubled())
    assert compare(fewer, baseline).exit_code == 0
    assert compare(baseline, fewer).rows["Regressions"] == [[DECOY, "case", "once", "missing"]]


def test_a_new_checker_is_no_regression_and_a_missing_one_is(baseline):
    fewer = copy.deepcopy(baseline)
    del fewer.checkers["mine"]
    assert compare(fewer, baseline).exit_code == 0
    assert compare(baseline, fewer).rows["Regressions"] == [["all", "checker mine", "scored", "missing"]]


@pytest.mark.parametrize("status", ["skipped", "broken"])
def test_a_case_that_is_no_longer_played_cannot_be_judged(run, baseline, status):
    partial = run(RIGHT, unplayed(status, id=DOUBLED), decoy())
    assert compare(baseline, partial).exit_code == 3
    assert compare(partial, baseline).exit_code == 0
