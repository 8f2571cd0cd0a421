"""The outcome table, on short literal histories."""

from datetime import UTC, datetime

import pytest

from indoubt.errors import CouldNotJudge
from indoubt.recording import FORMAT, Change, Intent, Recording, Reference, Table, Transaction
from indoubt.truth.judge import judge

NOW, THEN = 1_800_000_000.0, 1_700_000_000.0
TABLES = {"accounts": Table(key=["id"]), "jobs": Table(key=["id"]), "ledger": Table(key=["id"], generated=["id"])}


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(" ")


def update(table, before, after, id="1"):
    return Change(table=table, op="update", old={"id": id, **before}, new={"id": id, **after})


def credit(balance, id="1"):
    return update("accounts", {"balance": str(balance)}, {"balance": str(balance + 100)}, id)


def status(before, after):
    return update("jobs", {"status": before}, {"status": after})


def entry(id, **values):
    return Change(table="ledger", op="insert", new={"id": str(id), "amount": "100", **values})


def removed(inserted):
    return Change(table=inserted.table, op="delete", old=inserted.new)


def by(attempt, *changes, intent="it", **fields):
    return Transaction(changes=list(changes), connection=1, intent=intent, attempt=attempt, **fields)


def truth(intended, *transactions, reported="done", claims=None, others=None, **fields):
    recording = Recording(
        format=FORMAT,
        id="a/b/c",
        started=NOW,
        seconds=5,
        intents=[Intent(name="it", reported=reported, claims=claims)],
        transactions=list(transactions),
        tables=TABLES,
        reference=Reference(started=THEN, seconds=5, changes={"it": intended, **(others or {})}),
        **fields,
    )
    return judge(recording)["it"]


def outcome(*arguments, **fields):
    return truth(*arguments, **fields).outcome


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
    assert outcome(intended, by(1, entry(1, what="fee")), by(2, entry(2, what="fee"))) == "duplicate"
    assert outcome(intended, by(1, entry(1, what="fee")), by(2, entry(3, what="tax"))) == "once"


def test_claims_override_the_reference_run():
    everyone = [credit(500), credit(500, id="2")]
    assert outcome(everyone, by(1, *everyone), claims={"accounts": {"update": 1}}) == "misreported"
    assert outcome([], by(1, credit(500)), claims={"accounts": {"update": 1}}) == "once"


def test_a_destroyed_commit_is_not_an_effect():
    found = truth([credit(500)], by(1, credit(500), survived=False))
    assert (found.outcome, found.destroyed) == ("lost", 1)


def test_another_intents_commit_is_not_an_effect():
    assert outcome([credit(500)], by(1, credit(500)), by(1, credit(600), intent="other")) == "once"


def test_a_row_that_ends_as_intended_counts_however_many_steps_it_took():
    intended = [status("new", "running"), status("running", "done")]
    again = by(2, status("done", "running"), status("running", "done"))
    assert outcome(intended, by(1, *intended), again) == "once"
    assert outcome(intended, by(1, status("new", "done"))) == "once"


def test_but_not_if_another_intent_touched_it():
    meddling = by(1, status("done", "new"), intent="other")
    assert outcome([status("new", "done")], by(1, status("new", "done")), meddling, by(2, status("new", "done"))) == (
        "duplicate"
    )


def test_nor_if_it_started_elsewhere():
    # The intent before it was lost, and this one's double ends on the same balance.
    assert outcome([credit(600)], by(1, credit(500)), by(2, credit(600))) == "duplicate"


def test_a_row_that_was_made_and_removed_again_is_no_effect():
    assert outcome([entry(1)], by(1, entry(1)), by(2, removed(entry(1)), entry(2))) == "once"


def test_a_row_that_was_put_back_is_no_effect():
    detour = by(1, status("new", "held"), status("held", "new"))
    assert outcome([credit(500)], detour, by(2, credit(500))) == "once"


@pytest.mark.parametrize(
    "now",
    [stamp(NOW + 2), stamp(NOW + 2)[:19], f"{NOW + 2:.0f}", f"{NOW + 2:.0f}123", stamp(NOW + 3602)[:19]],
    ids=["timestamptz", "timestamp", "epoch", "milliseconds", "local time"],
)
def test_stamping_the_current_time_does_not_count(now):
    touched = update("jobs", {"seen": None}, {"seen": now})
    assert outcome([credit(500)], by(1, credit(500)), by(2, touched), utc_offset=3600) == "once"


def test_moving_an_expiry_date_counts():
    def extend(start, day):
        return update("jobs", {"expires": stamp(start + day * 86400)}, {"expires": stamp(start + (day + 1) * 86400)})

    assert outcome([extend(THEN, 1)], by(1, extend(NOW, 1)), by(2, extend(NOW, 2))) == "duplicate"


def test_an_update_that_changes_nothing_does_not_count():
    assert outcome([credit(500)], by(1, credit(500)), by(2, status("new", "new"))) == "once"


def test_uuids_and_stamps_do_not_keep_rows_from_ending_alike():
    def work(id, token, at):
        made = entry(id, ref=token, at=stamp(at), state="new")
        return made, Change(table="ledger", op="update", old=made.new, new=made.new | {"state": "done"})

    made, done = work(7, "f47ac10b-58cc-4372-a567-0e02b2c3d479", NOW)
    undone = Change(table="ledger", op="update", old=done.new, new=done.old)
    intended = list(work(1, "16fd2706-8baf-433b-82eb-8c7fada847da", THEN))
    assert outcome(intended, by(1, made, done), by(2, undone, done)) == "once"


@pytest.mark.parametrize("ignore", [["ledger", "jobs.hits"], ["public.ledger", "public.jobs.hits"]])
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
    refill = [Change(table="ledger", op="truncate"), entry(1)]
    assert outcome(refill, by(1, *refill), by(2, refill[0], entry(2))) == "once"


def test_dropping_a_table_that_was_not_claimed_is_misreported():
    reset = [Change(table="ledger", op="drop"), Change(table="ledger", op="create"), entry(1)]
    assert outcome(reset, by(1, *reset), claims={"ledger": {"insert": 1}}) == "misreported"


def test_a_repeated_alter_is_refused_by_name():
    alter = Change(table="ledger", op="alter")
    assert outcome([alter], by(1, alter)) == "once"
    with pytest.raises(CouldNotJudge, match="ledger was altered again"):
        truth([alter], by(1, alter), by(2, alter))
