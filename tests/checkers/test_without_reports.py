"""Each branch of the three checkers that see no reports, on short literal evidence."""

from itertools import pairwise

import pytest

from indoubt import Change

NOW = "2027-01-15 08:00:01+00"  # within the literal cases
KEYS = ["0b9e7c52-6f0e-4d7b-9d52-1c2f6a8e4b11", "7d1a2b3c-0000-4abc-8def-123456789abc"]


def keyed(case, key, rows, answer):
    case.send("BEGIN", "BEGIN+", on=(on := len(case.wire) + 1))
    claim = case.send(f"INSERT INTO seen VALUES ('{key}') ON CONFLICT DO NOTHING", f"INSERT 0 {rows}+", on=on)
    if rows:
        case.fine("UPDATE 1+", commits=False, on=on)
    case.send("COMMIT", answer, on=on)
    if rows:
        case.commit(case.fined())
    return claim


def test_a_lost_reply_and_a_retry_is_caught_by_all(case):
    first = case.fine(None)
    case.fine()
    assert case.said("wire_retries") == case.said("committed_retries") == [("duplicate", first)]
    assert case.said("wal_echoes") == [("duplicate", "t1", "t2")]


def test_only_the_wal_shows_that_the_request_was_lost(case):
    first = case.fine(None, commits=False)
    case.fine()
    assert case.said("wire_retries") == [("duplicate", first)]
    assert case.said("committed_retries") == case.said("wal_echoes") == []


def test_a_retry_after_an_error_repeats_only_what_had_committed(case):
    case.fine("57014", commits=False)
    case.fine()
    assert case.said("wire_retries") == []
    debit = case.fine(card=2, on=1)
    case.fine("57014", card=3, commits=False, on=1)
    case.fine(card=2, on=2)
    case.fine(card=3, on=2)
    assert case.said("wire_retries") == case.said("committed_retries") == [("duplicate", debit)]


def test_a_write_that_was_sent_alike_and_did_otherwise_is_no_retry(case):
    case.fine(None, card=2, commits=False, on=1)
    case.fine(on=2)
    case.fine(None, card=3, commits=False, on=2)
    case.fine("UPDATE 0", commits=False, on=3)
    case.fine(card=4, on=3)
    assert "duplicate" not in [kind for kind, *_ in case.said("committed_retries")]


def test_a_key_that_holds_ends_the_chain(case):
    keyed(case, KEYS[0], 1, None)
    keyed(case, KEYS[0], 0, "COMMIT")
    second = keyed(case, KEYS[1], 1, "COMMIT")
    assert case.said("wire_retries") == []
    assert case.said("committed_retries") == [("unsure", second)]


def test_a_fresh_key_does_not_hide_the_retry(case):
    first = keyed(case, KEYS[0], 1, None)
    keyed(case, KEYS[1], 1, "COMMIT")
    assert case.said("wire_retries") == case.said("committed_retries") == [("duplicate", first)]


def test_a_write_between_an_attempt_and_its_keyed_retry_is_somebody_elses(case):
    keyed(case, KEYS[0], 1, None)
    other = keyed(case, KEYS[1], 1, "COMMIT")
    keyed(case, KEYS[0], 0, "COMMIT")
    assert case.said("committed_retries") == [("unsure", other)]


def test_a_look_that_finds_the_row_ends_the_chain(case):
    case.fine(None)
    case.send("SELECT 1 FROM members WHERE card = 1 AND fines > 20", "SELECT 1", values=[["1"]])
    second = case.fine()
    assert case.said("committed_retries") == [("unsure", second)]


def test_the_wire_does_not_bet_on_an_overwrite_or_on_a_retry_that_changed_nothing(case):
    for answer in (None, "UPDATE 1"):
        case.send("UPDATE members SET barred = true WHERE card = 2", answer)
    case.fine(None)
    case.fine("UPDATE 0", commits=False)
    assert case.said("wire_retries") == []


def test_what_else_the_wire_shows(case):
    case.send("INSERT INTO holds VALUES ('h', 1)", None)
    refused = case.send("INSERT INTO holds VALUES ('h', 1)", "23505")
    case.send("BEGIN", "BEGIN+", on=1)
    case.fine("23514+", commits=False, on=1)
    commit = case.send("COMMIT", "ROLLBACK", on=1)
    silent = case.fine(None, card=9)
    assert case.said("wire_retries") == [("unreported", refused), ("lost", commit), ("unsure", silent)]


def test_another_statement_with_the_same_effect_is_a_retry(case):
    first = case.send("SELECT fine(1, 5)", None)
    case.commit(case.fined())
    case.fine()
    assert case.said("committed_retries") == [("duplicate", first)]


@pytest.mark.parametrize(("serial", "finding"), [(False, ("duplicate", "q1")), (True, ("unsure", "q2"))])
def test_a_new_reference_is_a_retry_if_it_names_the_row(case, serial, finding):
    for number, (reference, answer) in enumerate([("ref-81", None), ("zebra", "INSERT 0 1")], 1):
        case.send(f"INSERT INTO holds (ticket, card) VALUES ('{reference}', 7)", answer)
        case.commit(("holds", None, ({"n": str(number)} if serial else {}) | {"ticket": reference, "card": "7"}))
    assert case.said("committed_retries") == [finding]


def state(before, after):
    return "shelves", {"place": "east", "state": before}, {"place": "east", "state": after}


def session(*values):
    """The steps of a row whose one column takes these values."""
    return [("sessions", {"n": "1", "value": old}, {"n": "1", "value": new}) for old, new in pairwise(values)]


def twice(case, sql, *values):
    for answer, change in zip((None, "UPDATE 1"), session(*values), strict=True):
        case.send(sql, answer)
        case.commit(change)


def favourite(number):
    return {"n": str(number), "title": "Emma"}


EMPTIED = Change(table="favourites", op="truncate")
REPEATS = {
    "no change": ([state("a", "b")], [state("b", "b")]),
    "a detour": ([state("a", "b"), state("b", "c")], [state("c", "b"), state("b", "c")]),
    "a replaced row": (
        [("favourites", None, favourite(1))],
        [("favourites", favourite(1), None), ("favourites", None, favourite(2))],
    ),
    "a refill": ([EMPTIED, ("favourites", None, favourite(1))], [EMPTIED, ("favourites", None, favourite(2))]),
}


@pytest.mark.parametrize("repeat", REPEATS)
def test_a_harmless_repeat_is_no_duplicate(case, repeat):
    for answer, changes in zip((None, "SELECT 1"), REPEATS[repeat], strict=True):
        case.send("SELECT tidy()", answer)
        case.commit(*changes)
    assert case.said("committed_retries") == case.said("wal_echoes") == []


@pytest.mark.parametrize(
    "values",
    [
        (NOW, "2027-01-15 08:00:03+00"),
        ("2027-01-15 09:00:01+00", "2027-01-15 09:00:03+00"),
        ("2027-01-15 17:00:01", "2027-01-15 17:00:03"),
        ("1800000001250", "1800000003250"),
        ('{"at": "2027-01-15T08:00:01+00:00"}', '{"at": "2027-01-15T08:00:03+00:00"}'),
        KEYS,
    ],
)
def test_a_later_stamp_or_expiry_or_another_token_is_harmless(case, values):
    twice(case, "UPDATE sessions SET value = made_up()", None, *values)
    assert case.said("committed_retries") == case.said("wal_echoes") == []


@pytest.mark.parametrize(
    ("value", "values"),
    [
        ("(SELECT next FROM stages)", KEYS),
        ("value + interval '5 seconds'", ("2027-01-15 09:00:05+00", "2027-01-15 09:00:10+00")),
        ("appended()", (f'["{KEYS[0]}"]', f'["{KEYS[0]}", "{KEYS[1]}"]')),
    ],
)
def test_a_value_that_was_looked_up_or_added_to_is_not_made_up(case, value, values):
    twice(case, f"UPDATE sessions SET value = {value}", None, *values)
    assert case.said("committed_retries") == [("duplicate", "q1")]


def test_a_stamp_on_a_second_row_is_a_duplicate(case):
    for number, answer in (("1", None), ("2", "SELECT 1")):
        case.send("SELECT redeem_next()", answer)
        case.commit(("vouchers", {"n": number, "used": None}, {"n": number, "used": NOW}))
    assert case.said("committed_retries") == [("duplicate", "q1")]


def test_an_upsert_that_adds_to_its_own_row_is_a_duplicate(case):
    for old, new, answer in ((None, "1", None), ({"calls": "1"}, "2", "INSERT 0 1")):
        case.send("INSERT INTO usage VALUES (1) ON CONFLICT (day) DO UPDATE SET calls = usage.calls + 1", answer)
        case.commit(("usage", old, {"calls": new}))
    assert case.said("committed_retries") == [("duplicate", "q1")]


@pytest.mark.parametrize("again", [state("b", "a"), state("b", NOW), state("b", "2031-01-01 00:00:00+00")])
def test_a_toggle_or_a_moved_expiry_is_not_harmless(case, again):
    for answer, change in ((None, state("a", "b")), ("SELECT 1", again)):
        case.send("SELECT tidy()", answer)
        case.commit(change)
    assert case.said("committed_retries") == [("duplicate", "q1")]


@pytest.mark.parametrize(("resumes_at", "findings"), [(1, [("duplicate", "q1")]), (2, [])])
def test_a_procedure_doubles_only_if_it_starts_over(case, resumes_at, findings):
    case.send("CALL fine_all()", "57014")
    case.commit(case.fined(1))
    case.send("CALL fine_all()", "CALL")
    for card in range(resumes_at, 4):
        case.commit(case.fined(card))
    assert case.said("committed_retries") == findings


@pytest.mark.parametrize(("answer", "kind"), [("201", "duplicate"), (None, "unsure")])
def test_only_two_replies_prove_two_calls(case, answer, kind):
    first = case.send("POST /send", answer, "hello")
    if answer:
        case.fine(None, commits=False)
    case.send("POST /send", "201", "hello")
    case.fine()
    assert case.said("committed_retries") == [(kind, first)]


def test_the_wal_sees_past_serials_stamps_and_uuids(case):
    for number, key in enumerate(KEYS, 1):
        case.commit(("loans", None, {"n": str(number), "ref": key, "title": "Emma", "lent": NOW}))
    case.commit(("loans", None, {"n": "3", "ref": KEYS[0], "title": "Persuasion", "lent": NOW}))
    assert case.said("wal_echoes") == [("duplicate", "t1", "t2")]


def test_the_wal_does_not_bet_on_routine(case):
    commits = [case.commit(case.fined()) for _ in range(5)]
    assert case.said("wal_echoes") == [("unsure", *commits)]
