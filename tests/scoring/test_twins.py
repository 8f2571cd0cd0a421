import pytest

from indoubt import bundled
from indoubt.recording import Twin
from support.histories import Credit, decoy, doubled, history, honest
from support.scoring import RESENT, scored

SILENT, PER_STATEMENT = (bundled.CHECKERS / f"{name}.py" for name in ("silent", "per_statement"))
DOUBLED, DECOY = "doubled/retry/default", "decoy/retry/default"
ONE, TWO, THREE = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "123")
TODAY = "2027-01-15"  # the day on which the stories start


def excused(recordings):
    checkers = scored(recordings, RESENT, SILENT, PER_STATEMENT)[0].checkers
    assert all(score.cannot_be_told == len(score.twins) for score in checkers.values())
    return {name: score.twins for name, score in checkers.items() if score.twins}


def test_a_twin_is_found_for_the_checkers_to_which_it_reads_the_same():
    later = decoy()
    later.started += 1234.5
    assert excused([doubled(), later, honest()]) == {"resent": {DECOY: DOUBLED}, "silent": {DOUBLED: DECOY}}


def test_a_declared_twin_need_not_be_played():
    twins = [Twin(case="other/retry/default", views=["wire"])]
    assert excused([doubled(twins=twins)]) == {"silent": {DOUBLED: "other/retry/default"}}


def test_cases_with_one_truth_are_no_twins():
    assert excused([decoy(), decoy(id="again/retry/default")]) == {}


def test_a_twin_excuses_only_a_claim_that_is_true_of_it():
    lost = history(Credit("pay", "lost request", "lost commit"))
    assert excused([decoy(), lost]) == {"resent": {lost.id: DECOY}, "silent": {lost.id: DECOY}}


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ([ONE, ONE], [TWO, TWO], True),
        ([ONE, ONE], [TWO, THREE], False),
        ([f"{TODAY} 08:00:00.12+00"] * 2, [f"{TODAY} 08:00:07.5+00"] * 2, True),
        ([f"{TODAY} 08:00:00", f"{TODAY} 08:00:01"], [f"{TODAY} 08:00:07"] * 2, True),
        (["2020-01-01 08:00:00"] * 2, ["2020-01-01 09:00:00"] * 2, False),
        (["100", "100"], ["200", "200"], False),
    ],
)
def test_only_ids_and_the_runs_own_times_may_differ(one, other, alike):
    stories = [doubled(), decoy()]
    for story, values in zip(stories, (one, other), strict=True):
        for request, value in zip(story.requests, values, strict=True):
            request.params = [value]
    assert bool(excused(stories)) == alike
