"""Intents that meet. Each answers for its own changes, and not for what another left it."""

from indoubt.recording import Intent
from support.changes import by, credit, entry, status, truths, update


def outcomes(clean, *transactions, reworded=False):
    intents = [Intent(name="other", reported="done"), Intent(name="it", reported="done", reworded=reworded)]
    return {name: truth.outcome for name, truth in truths([clean, clean], transactions, intents).items()}


def other(attempt, *changes):
    return by(attempt, *changes, intent="other")


def test_another_intent_s_commit_is_not_an_effect():
    clean = [by(1, credit(500)), other(1, credit(600))]
    assert outcomes(clean, *clean) == {"other": "once", "it": "once"}


def test_a_double_shows_though_another_intent_s_loss_makes_up_for_it():
    clean = [other(1, credit(500)), by(1, credit(600))]
    assert outcomes(clean, by(1, credit(500)), by(2, credit(600))) == {"other": "lost", "it": "duplicate"}


def test_a_bystander_on_a_doubled_row_is_fine():
    clean = [other(1, credit(500)), by(1, credit(600))]
    played = other(1, credit(500)), other(2, credit(600)), by(1, credit(700))
    assert outcomes(clean, *played) == {"other": "duplicate", "it": "once"}


def test_a_retry_that_overwrites_another_intent_is_a_duplicate():
    clean = [by(1, status("new", "done")), other(1, status("done", "new"))]
    assert outcomes(clean, *clean, by(2, status("new", "done"))) == {"other": "once", "it": "duplicate"}


def test_on_a_shared_row_a_stamp_counts():
    clean = [other(1, update("jobs", {"at": None}, {"at": "a"})), by(1, update("jobs", {"at": "a"}, {"at": "b"}))]
    assert outcomes(clean, *clean, by(2, update("jobs", {"at": "b"}, {"at": "c"})))["it"] == "duplicate"


def test_a_wrong_value_that_it_read_from_another_intent_is_not_its_doing():
    clean = [other(1, credit(500)), by(1, entry(1, amount="600"))]
    played = other(1, credit(500)), other(2, credit(600)), by(1, entry(1, amount="700"))
    assert outcomes(clean, *played) == {"other": "duplicate", "it": "once"}
    assert outcomes(clean, *played, reworded=True)["it"] == "misreported"


def test_nor_is_one_that_comes_of_going_first():
    clean = [other(1, credit(500)), by(1, entry(1, amount="600"))]
    assert outcomes(clean, by(1, entry(1, amount="500")), other(1, credit(500)))["it"] == "once"
    assert outcomes(clean, other(1, credit(500)), by(1, entry(1, amount="500")))["it"] == "misreported"


def test_sharing_one_row_does_not_excuse_a_wrong_value_that_it_sent_to_another():
    clean = [other(1, credit(500)), by(1, credit(600), credit(0, id="2"))]
    played = other(1, credit(500)), by(2, credit(600), credit(0, id="2", amount=7))
    assert outcomes(clean, *played, reworded=True) == {"other": "once", "it": "misreported"}


def test_a_missing_write_shows_beside_another_s_loss_though_a_harmless_repeat_makes_up_the_count():
    def step(before, after):
        return update(
            "jobs", dict(zip(("token", "n"), before, strict=True)), dict(zip(("token", "n"), after, strict=True))
        )

    cleans = [[other(1, credit(500)), by(1, step("-0", f"{token}0"), step(f"{token}0", f"{token}1"))] for token in "ab"]
    intents = [Intent(name=name, reported="done") for name in ("other", "it")]
    assert truths(cleans, [by(1, step("-0", "c0")), by(2, step("c0", "d0"))], intents)["it"].outcome == "partial"
