"""What the built-in checkers claim on generated cases, with a seed that none of them was tuned on."""

import pytest

from indoubt.report.saved import read_results


@pytest.fixture(scope="module")
def scores(generated_run):
    return read_results(generated_run).checkers


def test_none_raises(scores):
    assert {name: score.errors for name, score in scores.items() if score.errors} == {}


@pytest.mark.parametrize(("checker", "least"), [("reconciler", 0.9), ("committed_retries", 0.6)])
def test_duplicates_caught_less_false_alarms(scores, checker, least):
    score = scores[checker]
    assert score.duplicates.total >= 100
    assert score.points >= least * score.duplicates.total


def test_each_further_view_helps(scores):
    assert scores["reconciler"].points > scores["committed_retries"].points > scores["wire_retries"].points > 0
