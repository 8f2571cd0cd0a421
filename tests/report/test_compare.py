import copy
import json

import pytest

from indoubt.recording import Expected, LiveAnswer
from indoubt.report.changes import Change
from indoubt.report.compare import SECTIONS, Comparison, compare
from indoubt.report.saved import read_results, results_json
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


def rows(comparison, section="Regressions"):
    return [[each.place, each.what, each.old, each.new] for each in comparison.section(section)]


@pytest.mark.parametrize(
    ("body", "row"),
    [
        ("pass", [DOUBLED, "mine: duplicate", "caught", "missed"]),
        ("yield Finding('duplicate')", [DECOY, "mine: false alarm (duplicate)", "no", "yes"]),
        (f"{RIGHT}\nelse: {{}}['a']", [DECOY, "mine: error", "no", "KeyError: 'a' (mine.py:7)"]),
        ("if len(evidence.wal) > 1: {}['a']", [DOUBLED, "mine: error", "no", "KeyError: 'a' (mine.py:6)"]),
    ],
)
def test_a_worse_checker_regresses_once_and_a_better_one_improves_once(run, baseline, body, row):
    worse = run(body)
    comparison = compare(baseline, worse)
    assert (comparison.exit_code, rows(comparison), len(comparison.changes)) == (1, [row], 1)
    back = compare(worse, baseline)
    assert (back.exit_code, len(rows(back, "Improvements"))) == (0, 1)
    assert compare(baseline, worse, only="resent").exit_code == 0


def test_one_exception_is_one_row_below_the_checkers(run):
    stories = [doubled(id=f"s{number:03}/retry/default") for number in range(200)]
    comparison = compare(run(RIGHT, *stories), run("raise KeyError(evidence.wal[0].id)", *stories))
    assert [line for line in comparison.markdown().splitlines() if line and "---" not in line] == [
        "## Checkers",
        "| checker | score | dups caught | false alarms | others caught | errors |",
        "| mine | 200 → 0 | 200/200 → 0/200 | 0 | 0/0 | 0 → 200 |",
        "| resent | 200 | 200/200 | 0 | 0/0 | 0 |",
        "200 regressions.",
        "## Regressions",
        "| case | what | old | new |",
        "| s000/retry/default<br>s001/retry/default<br>s002/retry/default<br>and 197 more "
        "| mine: error | no | KeyError: 't1' (mine.py:6) |",
    ]
    assert all(story.id in comparison.markdown(whole=True) for story in stories)


def test_any_number_of_long_changes_fits_a_comment():
    noise = "|<é>" * 500
    changes = [
        Change(section, f"{cause}{noise}", noise, noise, f"{case}{noise}")
        for section in SECTIONS
        for cause in range(30)
        for case in range(5)
    ]
    text = Comparison({}, changes).markdown()
    assert len(text.encode()) < 65_536
    assert text.count("--all lists them") == len(SECTIONS)
    assert text.count("and 2 more") >= len(SECTIONS)


def test_a_catch_elsewhere_does_not_hide_a_lost_one(run):
    other = doubled(id="other/retry/default")
    other.started += 50
    early, late = (f"if evidence.wal[0].at {sign} {other.started}: yield Finding('duplicate')" for sign in "<>")
    comparison = compare(run(early, doubled(), other), run(late, doubled(), other))
    assert rows(comparison) == [[DOUBLED, "mine: duplicate", "caught", "missed"]]


def test_a_changed_outcome_regresses_once_unless_the_scenario_was_edited(run, baseline):
    unmet = honest(id=DOUBLED, expected=Expected(outcomes={"pay": "duplicate"}))
    assert rows(compare(baseline, run(RIGHT, unmet, decoy()))) == [[DOUBLED, "outcome", "duplicate", "once"]]
    edited = compare(baseline, run(RIGHT, honest(id=DOUBLED, digest="edited"), decoy()))
    assert (edited.exit_code, rows(edited, "New or edited scenarios")) == (
        0,
        [[DOUBLED, "edited", "duplicate", "once"]],
    )


def test_an_expectation_that_now_fails_regresses(run, baseline):
    unmet = doubled(expected=Expected(probes={"balance": "1"}))
    assert rows(compare(baseline, run(RIGHT, unmet, decoy()))) == [
        [DOUBLED, "expectation", "met", "probe balance: expected 1, got 700"]
    ]


def test_a_total_that_no_case_explains_still_counts(baseline):
    edited = copy.deepcopy(baseline)
    edited.checkers["mine"].duplicates.caught += 1
    assert rows(compare(edited, baseline)) == [["all", "mine: duplicates caught", "2", "1"]]


def test_a_record_that_no_longer_checks_regresses():
    old, new = (scored([honest(live={"w": LiveAnswer(play=honest(), record=good)})])[0] for good in (True, False))
    assert rows(compare(old, new)) == [["honest/retry/default", "w: record checked", "yes", "no"]]


def test_a_new_case_is_no_regression_and_a_missing_one_is(run, baseline):
    fewer = run(RIGHT, doubled())
    assert compare(fewer, baseline).exit_code == 0
    assert rows(compare(baseline, fewer)) == [[DECOY, "case", "played", "missing"]]


def test_a_new_checker_is_no_regression_and_a_missing_one_is(baseline):
    fewer = copy.deepcopy(baseline)
    del fewer.checkers["mine"]
    assert compare(fewer, baseline).exit_code == 0
    assert rows(compare(baseline, fewer)) == [["all", "checker mine", "scored", "missing"]]


def test_a_baseline_without_the_optional_fields_compares(baseline, tmp_path):
    stored = json.loads(b"".join(results_json(baseline)))
    for score in stored["checkers"].values():
        for field in ("duplicate_precision", "duplicate_recall", "rank", "twins", "failures"):
            del score[field]
    (tmp_path / "results.json").write_text(json.dumps(stored))
    assert compare(read_results(tmp_path), baseline).changes == []


@pytest.mark.parametrize("status", ["skipped", "broken"])
def test_a_case_that_is_no_longer_played_cannot_be_judged(run, baseline, status):
    partial = run(RIGHT, unplayed(status, id=DOUBLED), decoy())
    assert compare(baseline, partial).exit_code == 3
    assert compare(partial, baseline).exit_code == 0
