"""Twins read the same in the views that they name, and their truths differ."""

import pytest

from indoubt.bench.cases import load_cases
from indoubt.recording import WRONG
from support.corpus import recording_of, view_without_times

PAIRS = {(*sorted([case.id, twin.case]), *twin.views) for case in load_cases() for twin in case.twins}


@pytest.mark.parametrize("pair", sorted(PAIRS), ids=" ".join)
def test_the_views_are_equal_and_the_truths_are_not(corpus_run, results, pair):
    names, views = pair[:2], pair[2:]
    one, other = (recording_of(corpus_run, name) for name in names)
    for view in views:
        assert view_without_times(one, view) == view_without_times(other, view)
    assert any(view_without_times(one, view) for view in views)
    wrong = [WRONG.intersection(results[name].outcomes.values()) for name in names]
    assert wrong[0] != wrong[1]


def test_a_lost_request_a_second_intent_and_a_redelivery_each_have_a_twin():
    assert {
        ("order-arrived-unheard/retry/default", "order-never-arrived/retry/default", "wire", "reports"),
        ("order-arrived-unheard/retry/default", "second-order-after-silence/no-retry/default", "wire", "wal"),
        ("redelivered-credit/retry/default", "two-deliberate-credits/retry/default", "wire", "wal"),
    } <= PAIRS


@pytest.mark.parametrize(
    ("other", "view"),
    [("order-never-arrived/retry/default", "wal"), ("second-order-after-silence/no-retry/default", "reports")],
)
def test_the_view_that_a_twin_leaves_out_tells_it_apart(corpus_run, other, view):
    retried = recording_of(corpus_run, "order-arrived-unheard/retry/default")
    assert view_without_times(retried, view) != view_without_times(recording_of(corpus_run, other), view)
