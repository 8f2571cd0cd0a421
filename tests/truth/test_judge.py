"""The outcome table, on short literal histories."""

import pytest

from indoubt.errors import CouldNotJudge
from indoubt.recording import Change
from indoubt.truth.judge import MANY_CLEAN_RUNS
from support.changes import by, credit, entry, outcome, removed, status, truth, update

BOTH = [credit(500), entry(1)]


@pytest.mark.parametrize(
    ("transactions", "done", "failed", "unknown"),
    [
        ([by(1, *BOTH), by(2, credit(600), entry(2))], "duplicate", "duplicate", "duplicate"),
        ([], "lost", "none", "in-doubt"),
        ([by(1, *BOTH)], "once", "unreported", "in-doubt"),
        ([by(1, credit(500))], "partial", "partial", "partial"),
        ([by(1, *BOTH, status("new", "done"))], "misreported", "misreported", "misreported"),
    ],
)
def test_the_table(transactions, done, failed, unknown):
    found = [outcome(BOTH, *transactions, reported=reported) for reported in ("done", "failed", "unknown")]
    assert found == [done, failed, unknown]


def test_only_the_bold_outcomes_are_wrong():
    assert truth(BOTH).wrong
    assert truth(BOTH, by(1, *BOTH), reported="failed").wrong
    assert not truth(BOTH, reported="failed").wrong
    assert not truth(BOTH, reported="unknown").wrong


def test_applied_counts_complete_copies():
    thrice_and_twice = [by(1, *BOTH), by(2, credit(600), entry(2)), by(3, credit(700))]
    assert truth(BOTH, *thrice_and_twice).applied == 2
    assert truth(BOTH, by(1, credit(500))).applied == 0


def test_too_much_by_one_attempt_is_no_duplicate():
    assert outcome([credit(500)], by(1, credit(500)), by(1, credit(600))) == "misreported"


def test_in_a_sweep_each_transaction_is_an_attempt():
    assert outcome([credit(500)], by(None, credit(500)), by(None, credit(600))) == "duplicate"
    assert outcome([credit(500)], by(None, credit(500), credit(600))) == "misreported"


def test_a_retry_that_takes_another_row_is_a_duplicate_overall():
    assert outcome([credit(500)], by(1, credit(500)), by(2, credit(500, id="2"))) == "duplicate"


def test_a_duplicate_on_one_row_shows_though_the_total_is_right():
    intended = [credit(500), credit(500, id="2")]
    assert outcome(intended, by(1, credit(500)), by(2, credit(600))) == "duplicate"


def test_the_same_new_row_twice_shows_though_the_total_is_right():
    intended = [entry(1, what="fee"), entry(2, what="tax")]
    gap = {"later": [entry(102, what="fee"), entry(103, what="tax")]}
    assert outcome(intended, by(1, entry(1, what="fee")), by(2, entry(2, what="fee")), **gap) == "duplicate"
    assert outcome(intended, by(1, entry(1, what="fee")), by(2, entry(3, what="tax")), **gap) == "once"


def test_claims_override_the_clean_runs():
    everyone = [credit(500), credit(500, id="2")]
    assert outcome(everyone, by(1, *everyone), claims={"accounts": {"update": 1}}) == "misreported"
    assert outcome([], by(1, credit(500)), claims={"accounts": {"update": 1}}) == "once"


def test_a_destroyed_commit_is_not_an_effect():
    found = truth([credit(500)], by(1, credit(500), survived=False))
    assert (found.outcome, found.destroyed) == ("lost", 1)


def test_a_row_that_ends_as_intended_counts_however_many_steps_it_took():
    intended = [status("new", "running"), status("running", "done")]
    again = by(2, status("done", "running"), status("running", "done"))
    assert outcome(intended, by(1, *intended), again) == "once"
    assert outcome(intended, by(1, status("new", "done"))) == "once"


def test_a_row_that_was_made_and_removed_again_is_no_effect():
    assert outcome([entry(1)], by(1, entry(1)), by(2, removed(entry(1)), entry(2)), later=[entry(102)]) == "once"


def test_a_row_that_was_put_back_is_no_effect():
    detour = by(1, status("new", "held"), status("held", "new"))
    assert outcome([credit(500)], detour, by(2, credit(500))) == "once"


def test_an_update_that_changes_nothing_does_not_count():
    assert outcome([credit(500)], by(1, credit(500)), by(2, status("new", "new"))) == "once"


@pytest.mark.parametrize("ignore", [["ledger", "jobs.hits"], ["public.ledger", "public.jobs.hits"], ["l*", "*.hit*"]])
def test_what_is_ignored_does_not_count(ignore):
    noise = by(2, entry(2), update("jobs", {"hits": "1"}, {"hits": "2"}))
    assert outcome(BOTH, by(1, *BOTH), noise) == "duplicate"
    assert outcome(BOTH, by(1, *BOTH), noise, ignore=ignore) == "once"


def test_rows_with_no_key_are_followed_by_their_values():
    def move(before, after):
        return Change(table="plain", op="update", old={"state": before}, new={"state": after})

    assert outcome([move("a", "c")], by(1, move("a", "b")), by(2, move("b", "c"))) == "once"
    assert outcome([move("a", "c")], by(1, move("a", "c")), by(2, move("a", "c"))) == "duplicate"


def test_emptying_and_refilling_a_table_twice_is_harmless():
    truncate = Change(table="ledger", op="truncate")
    again = by(2, removed(entry(1), implied=True), truncate, entry(2))
    assert outcome([truncate, entry(1)], by(1, truncate, entry(1)), again, later=[truncate, entry(102)]) == "once"


def test_dropping_a_table_that_was_not_claimed_is_misreported():
    reset = [Change(table="ledger", op="drop"), Change(table="ledger", op="create"), entry(1)]
    assert outcome(reset, by(1, *reset), claims={"ledger": {"insert": 1}}) == "misreported"


def test_a_repeated_alter_is_refused_by_name():
    alter = Change(table="ledger", op="alter")
    assert outcome([alter], by(1, alter)) == "once"
    with pytest.raises(CouldNotJudge, match="ledger was altered again"):
        truth([alter], by(1, alter), by(2, alter))


def test_one_commit_of_a_wrong_value_is_misreported():
    assert outcome([credit(500)], by(2, credit(500, amount=200))) == "misreported"


def test_a_retried_upsert_that_adds_is_a_duplicate():
    first = Change(table="accounts", op="insert", new={"id": "1", "balance": "100"})
    found = truth([first], by(1, first), by(2, credit(100)))
    assert (found.outcome, found.applied, found.excess) == ("duplicate", 2, {1})


def test_a_write_that_a_retry_undoes_is_a_duplicate_unless_the_caller_owns_up():
    toggled = by(1, status("off", "on")), by(2, status("on", "off"))
    assert outcome([status("off", "on")], *toggled) == "duplicate"
    assert outcome([status("off", "on")], *toggled, reported="failed") == "none"
    assert outcome([entry(1)], by(1, entry(1)), by(2, removed(entry(1)))) == "duplicate"


def test_a_row_that_is_deleted_and_inserted_again_is_the_same_row():
    row = Change(table="jobs", op="insert", new={"id": "1", "status": "new"})
    done = Change(table="jobs", op="insert", new={"id": "1", "status": "done"})
    assert outcome([status("new", "done")], by(1, removed(row), done)) == "once"


def test_a_serial_number_that_is_given_out_again_names_another_row():
    old = entry(1, amount="7")
    assert outcome([removed(old), entry(1)], by(1, removed(old), entry(2)), later=[removed(old), entry(102)]) == "once"


def test_a_row_that_takes_the_key_of_another_is_not_mistaken_for_it():
    def shift(name):
        rows = [
            ({"id": "1", "name": "a"}, {"id": "2", "name": name}),
            ({"id": "2", "name": "b"}, {"id": "3", "name": "b"}),
        ]
        return [Change(table="jobs", op="update", old=old, new=new) for old, new in rows]

    assert outcome(shift("x"), by(1, *shift("y"))) == "misreported"
    assert outcome(shift("x"), by(1, *reversed(shift("x")))) == "once"


def test_a_retry_that_deletes_another_row_is_a_duplicate():
    assert outcome([removed(entry(1))], by(1, removed(entry(1))), by(2, removed(entry(2)))) == "duplicate"


def test_rows_that_are_picked_by_chance_are_counted():
    first, other, third = (status("free", "taken", id) for id in "123")
    assert outcome([first], by(1, third), later=[other]) == "once"
    assert outcome([first], by(1, third), by(2, first), later=[other]) == "duplicate"


def test_the_other_rows_of_such_a_table_are_still_compared():
    first, other, third = (status("free", "taken", id) for id in "123")
    steps = [status("new", "running", "9"), status("running", "done", "9")]
    again = by(2, status("running", "new", "9"), *steps, third)
    assert outcome([*steps, first], by(1, steps[0]), again, later=[*steps, other]) == "once"

    def made(status):
        return Change(table="jobs", op="insert", new={"id": "9", "status": status})

    assert outcome([first, made("a")], by(1, third, made("b")), later=[other, made("a")]) == "misreported"


def test_clean_runs_that_write_other_numbers_of_rows_are_refused():
    with pytest.raises(CouldNotJudge, match="ledger: 1 new row, then 2"):
        truth([entry(1)], by(1, entry(1)), later=[entry(102), entry(103)])


def test_empty_claims_mean_nothing():
    assert outcome([credit(500)], claims={}) == "once"
    assert outcome([credit(500)], by(1, credit(500)), claims={}) == "misreported"


def test_a_claim_to_truncate_covers_the_rows_and_a_claim_to_delete_them_covers_the_truncate():
    emptied = [removed(entry(1), implied=True), removed(entry(2), implied=True), Change(table="ledger", op="truncate")]
    claims = [{"truncate": 1}, {"delete": 2}, {"delete": 1}]
    found = [outcome(emptied, by(1, *emptied), claims={"ledger": each}) for each in claims]
    assert found == ["once", "once", "misreported"]


def test_only_what_is_watched_counts():
    noise = by(2, entry(2), update("accounts", {"balance": "600", "n": "1"}, {"balance": "600", "n": "2"}))
    assert outcome(BOTH, by(1, *BOTH), noise, watch=["accounts.balance"]) == "once"
    assert outcome(BOTH, by(1, *BOTH), noise, watch=["ledger"]) == "duplicate"


def test_a_difference_that_could_be_chance_asks_for_many_clean_runs():
    def needed(*transactions):
        return truth([credit(500)], *transactions).clean_runs_needed

    assert needed(by(1, credit(500))) == needed() == 1
    assert needed(by(1, credit(500)), by(2, credit(600))) == 2
    assert needed(by(1, credit(500, amount=7))) == MANY_CLEAN_RUNS


def test_a_wrong_value_is_no_duplicate_just_because_two_attempts_shared_the_work():
    assert outcome([credit(500), credit(600)], by(1, credit(500)), by(2, credit(600, amount=7))) == "misreported"


def test_an_update_that_changes_nothing_does_not_count_against_claims():
    played = by(1, status("new", "done")), by(2, status("done", "done"))
    assert outcome([], *played, claims={"jobs": {"update": 1}}) == "once"
