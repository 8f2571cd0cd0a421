"""Each branch of the checker that sees every view, on short literal evidence."""

from itertools import pairwise

import pytest

from indoubt import Change

TWO = {"members": {"update": 2}}
WITH_CALL = {"members": {"update": 1}, "post.send": {"call": 1}}


@pytest.mark.parametrize(
    ("status", "changes", "kinds"),
    [
        ("done", 0, ["lost"]),
        ("failed", 0, []),
        ("unknown", 0, []),
        ("done", 2, []),
        ("failed", 2, ["unreported"]),
        ("unknown", 2, []),
        ("unknown", 1, ["partial"]),
        ("done", 3, ["misreported"]),
    ],
)
def test_one_attempt_against_its_report(case, status, changes, kinds):
    case.send("SELECT fine_two()", None)
    if changes:
        case.commit(*(case.fined(card) for card in range(changes)))
    case.report(status, TWO)
    assert [finding[0] for finding in case.said("reconciler")] == kinds


def test_the_reports_tell_a_retry_from_a_second_intent(case):
    first = case.fine(None)
    case.fine()
    case.report()
    assert case.said("reconciler") == [("duplicate", first)]
    case.report("unknown")
    assert case.said("reconciler") == []


def test_the_reports_tell_a_redelivery_from_two_deliberate_writes(case):
    case.fine(card=2)
    first = case.fine()
    case.fine()
    case.report(times=2)
    assert case.said("reconciler") == [("duplicate", first)]
    case.report()
    assert case.said("reconciler") == []


def test_a_redelivery_that_goes_unanswered_is_still_a_duplicate(case):
    case.send("DELETE FROM holds", "DELETE 1")
    case.commit(("holds", {"ticket": "a"}, None))
    case.report(changes={"holds": {"delete": 1}})
    sent = {case.fine(), case.fine(None)}
    case.report("unknown")
    [(kind, cited)] = case.said("reconciler")
    assert kind == "duplicate"
    assert cited in sent


def test_it_is_unsure_which_of_two_equal_pairs_was_redelivered(case):
    for card in (1, 1, 2, 2):
        case.fine(card=card)
    case.report(times=3)
    assert {finding[0] for finding in case.said("reconciler")} == {"unsure"}


def test_it_is_unsure_which_of_two_resendings_was_a_second_intent(case):
    for card in (1, 2):
        case.fine(None, card)
        case.fine(card=card)
    case.report(times=2)
    case.report("unknown")
    assert case.said("reconciler") == [("unsure", "q1"), ("unsure", "q3")]


def test_a_redelivery_in_other_words_is_known_by_its_effect(case):
    case.fine(card=2)
    first = case.send("SELECT fine(1, 5)", "SELECT 1")
    case.commit(case.fined())
    case.fine()
    case.report(times=2)
    assert case.said("reconciler") == [("duplicate", first)]


def test_a_debit_made_twice_does_not_pass_for_a_transfer(case):
    for on in (1, 2):
        case.fine(on=on)
        case.fine(None, card=2, commits=False, on=on)
    case.report("unknown", TWO)
    assert case.said("reconciler") == [("duplicate", "q1")]


def test_a_late_step_that_sets_a_row_back_is_not_harmless(case):
    def stage(before, after):
        case.commit(("shelves", {"state": before}, {"state": after}))

    late = case.send("UPDATE shelves SET state = 'counting'", None)
    for before, after in (("idle", "counting"), ("counting", "counted")):
        case.send(f"UPDATE shelves SET state = '{after}'", "UPDATE 1", on=1)
        stage(before, after)
    stage("counted", "counting")
    case.report(changes={"shelves": {"update": 2}})
    assert case.said("reconciler") == case.said("committed_retries") == [("duplicate", late)]


def test_among_equal_reports_a_lost_write_is_cited_by_its_request(case):
    case.fine(card=1)
    lost = case.fine(card=2, commits=False)
    case.fine(card=3)
    case.report(times=3)
    assert case.said("reconciler") == [("lost", lost)]


def test_a_lost_write_does_not_cancel_out_a_redelivery(case):
    first = case.fine()
    case.fine()
    lost = case.fine(card=2, commits=False)
    case.report(times=2)
    assert case.said("reconciler") == [("duplicate", first), ("lost", lost)]


def test_a_look_that_found_another_writers_row_is_the_lost_intent(case):
    case.fine(None, commits=False)
    case.fine()
    look = case.send("SELECT 1 FROM members WHERE fines > 20", "SELECT 1", values=[["1"]])
    case.report(times=2)
    assert case.said("reconciler") == [("lost", look)]


def test_a_redelivery_that_is_refused_leaves_its_write_unreported(case):
    case.fine(card=2)
    first = case.fine()
    case.fine("23505", commits=False)
    case.report()
    case.report("failed")
    assert case.said("reconciler") == [("unreported", first)]


def test_a_pooled_connection_is_cut_into_intents(case):
    for card in (1, 2):
        case.fine(card=card, on=1)
    first = case.fine(None, card=3, on=1)
    for card in (3, 4):
        case.fine(card=card, on=2)
    case.report(times=4)
    assert case.said("reconciler") == [("duplicate", first)]


def test_a_retry_may_follow_another_intent_on_its_pooled_connection(case):
    first = case.fine(None, on=1)
    case.fine(card=2, on=2)
    case.fine(on=2)
    case.report(times=2)
    assert case.said("reconciler") == case.said("committed_retries") == [("duplicate", first)]


def test_a_key_tells_a_retry_from_an_equal_write_that_came_between(case):
    for on, (key, rows, answer) in enumerate(
        [("a" * 32, 1, None), ("b" * 32, 1, "COMMIT"), ("a" * 32, 0, "COMMIT")], 1
    ):
        case.send("BEGIN", "BEGIN+", on=on)
        case.send(f"INSERT INTO seen VALUES ('{key}') ON CONFLICT DO NOTHING", f"INSERT 0 {rows}+", on=on)
        if rows:
            case.fine("UPDATE 1+", commits=False, on=on)
        case.send("COMMIT", answer, on=on)
        if rows:
            case.commit(case.fined())
    case.report(times=2)
    assert case.said("reconciler") == []


def test_a_late_upsert_adds_to_the_row_that_its_retry_made(case):
    upsert = "INSERT INTO usage VALUES (1, 5) ON CONFLICT (day) DO UPDATE SET calls = usage.calls + 5"
    late = case.send(upsert, None)
    case.send(upsert, "INSERT 0 1")
    case.commit(("usage", None, {"day": "1", "calls": "5"}))
    case.commit(("usage", {"day": "1", "calls": "5"}, {"day": "1", "calls": "10"}))
    case.fine()
    case.report(changes={"usage": {"insert": 1}})
    case.report()
    assert case.said("reconciler") == [("duplicate", late)]


def test_a_commit_that_no_report_accounts_for_leaves_it_unsure(case):
    case.fine(card=1)
    case.fine(card=2)
    case.report(times=2)
    stray = case.send("DELETE FROM holds", "DELETE 1")
    case.commit(("holds", {"ticket": "a"}, None))
    assert [kind for kind, *cites in case.said("reconciler") if stray in cites] == ["unsure"]


def test_a_commit_stays_with_its_write_though_the_servers_clock_runs_ahead(case):
    case.fine(commits=False, on=1)
    case.send("INSERT INTO seen VALUES ('a', 'b')", "INSERT 0 1", on=1)
    case.commit(case.fined())
    case.fine(card=2)
    case.report(times=2)
    assert case.said("reconciler") == []


def test_a_redelivery_after_a_retry_can_be_harmless_too(case):
    stamps = [None, *(f"2027-01-15 08:00:0{second}+00" for second in (1, 3, 5))]
    for (old, new), (answer, on) in zip(pairwise(stamps), [(None, 1), ("UPDATE 1", 2), ("UPDATE 1", 2)], strict=True):
        case.send("UPDATE members SET seen = now() WHERE card = 9", answer, on=on)
        case.commit(("members", {"card": "9", "seen": old}, {"card": "9", "seen": new}))
    case.fine()
    case.report(times=2)
    assert case.said("reconciler") == []


def test_a_write_in_a_leaked_transaction_is_lost(case):
    case.send("BEGIN", None, on=1)
    case.fine("UPDATE 1+", commits=False, on=1)
    case.report("unknown")
    done = case.report()
    assert case.said("reconciler") == [("lost", done)]


def test_two_halves_on_two_connections_are_one_intent(case):
    case.fine(card=1)
    case.fine(card=2)
    case.send("INSERT INTO holds VALUES (7)", "INSERT 0 1")
    case.commit(("holds", None, {"card": "7"}))
    case.report(changes=TWO)
    case.report(changes={"holds": {"insert": 1}})
    assert case.said("reconciler") == []


def test_a_surplus_beside_a_shortfall_may_be_a_wrong_pairing(case):
    case.send("SELECT fine_some(1)", "SELECT 1")
    case.commit(*(case.fined(card) for card in range(3)))
    case.fine(card=9)
    case.report(changes=TWO, times=2)
    assert [finding[0] for finding in case.said("reconciler")] == ["unsure", "unsure"]


def test_a_late_commit_goes_to_the_request_whose_values_it_holds(case):
    late = case.fine(None, card=7, amount=3, commits=False)
    case.fine(None, card=8, commits=False)
    case.fine(card=7, amount=3)
    case.fine(card=8)
    case.commit(case.fined(7, 3))
    case.report(times=2)
    assert case.said("reconciler") == [("duplicate", late)]


@pytest.mark.parametrize(
    ("answers", "kinds"),
    [(["201"], []), (["201", "201"], ["duplicate"]), ([None, "201"], ["unsure"]), (["409"], ["partial"])],
)
def test_outside_calls_are_counted_from_their_replies(case, answers, kinds):
    case.fine()
    for answer in answers:
        case.send("POST /send", answer, "hello")
    case.send("POST /ask", "200", "did it?")
    case.report(changes=WITH_CALL)
    assert [finding[0] for finding in case.said("reconciler")] == kinds


def test_a_dropped_table_shows_on_the_wire(case):
    reset = case.send("DROP TABLE holds; CREATE TABLE holds (card int); INSERT INTO holds VALUES (7)", "INSERT 0 1")
    case.commit(("holds", None, {"card": "7"}))
    case.report(changes={"holds": {"insert": 1}})
    assert case.said("reconciler") == [("misreported", reset)]


@pytest.mark.parametrize(("answer", "findings"), [("CREATE TABLE", []), (None, [("unsure", "q1")])])
def test_claimed_ddl_cannot_be_checked(case, answer, findings):
    case.send("CREATE TABLE holds (card int)", answer)
    case.report(changes={"holds": {"create": 1}})
    assert case.said("reconciler") == findings


@pytest.mark.parametrize("pool", [None, 1])
def test_a_thousand_intents(case, pool):
    doubled = []
    for card in range(1000):
        if card % 10 == 3:
            doubled.append(("duplicate", case.fine(None, card, on=pool)))
            pool = pool and pool + 1
        case.fine(card=card, on=pool)
    case.report(times=1000)
    assert case.said("reconciler") == case.said("committed_retries") == case.said("wire_retries") == doubled
    assert len(case.said("wal_echoes")) == len(doubled)


def test_a_large_transaction(case):
    rows = 20_000
    for copy, answer in enumerate((None, f"INSERT 0 {rows}")):
        case.send("INSERT INTO loans (card) SELECT card FROM members", answer)
        new = ({"n": str(copy * rows + card), "card": str(card)} for card in range(rows))
        case.commit(*(Change(table="loans", op="insert", new=row) for row in new))
    case.report(changes={"loans": {"insert": rows}})
    assert case.said("reconciler") == case.said("committed_retries") == [("duplicate", "q1")]
    assert case.said("wal_echoes") == [("duplicate", "t1", "t2")]
