"""What must stay the same in a value that varies, on literal values."""

from itertools import pairwise

import pytest

from support.changes import AFTER, BEFORE, NOW, by, entry, outcome, stamp, truth, update

DAY = 86_400


def judged(start, cleans, *values, column="text"):
    """The two clean runs end the column as `cleans` says, and each attempt writes one of the values."""
    first, second = ([update("jobs", {column: start}, {column: end})] for end in cleans)
    steps = enumerate(pairwise([start, *values]), 1)
    return outcome(
        first, *(by(n, update("jobs", {column: old}, {column: new})) for n, (old, new) in steps), later=second
    )


CLOCKS = {
    "timestamptz": stamp,
    "local time": lambda at: stamp(at + 20_700)[:-6],
    "minutes": lambda at: stamp(at // 60 * 60),
    "epoch": lambda at: f"{at:.0f}",
    "epoch minutes": lambda at: f"{at // 60 * 60:.0f}",
    "milliseconds": lambda at: f"{at * 1000:.0f}",
    "in JSON": lambda at: f'{{"until": "{stamp(at)}", "n": 1}}',
    "in a range": lambda at: f'["2020-01-01 00:00:00+00","{stamp(at)}")',
    "in a sentence": lambda at: f"paid until {stamp(at)}",
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_time_keeps_its_distance_from_now(clock):
    written, column = CLOCKS[clock], "n" if clock in ("epoch", "epoch minutes", "milliseconds") else "text"
    cleans = written(BEFORE + DAY + 1.25), written(AFTER + DAY + 2.5)
    assert judged(None, cleans, written(NOW + DAY + 1), written(NOW + DAY + 4.75), column=column) == "once"
    assert judged(None, cleans, written(NOW + DAY + 1), written(NOW + DAY + 300), column=column) == "duplicate"
    assert judged(None, cleans, written(NOW + DAY - 300), column=column) == "misreported"


def test_a_time_with_jitter_stays_near_the_others():
    cleans = stamp(BEFORE + DAY + 600.5), stamp(AFTER + DAY + 1800.5)
    assert judged(None, cleans, stamp(NOW + DAY), stamp(NOW + DAY + 3600)) == "once"
    assert judged(None, cleans, stamp(NOW + DAY), stamp(NOW + 2 * DAY)) == "duplicate"


def test_a_large_amount_is_no_time_unless_it_follows_the_clock():
    cleans = f"{NOW + 7001:.0f}", f"{NOW + 3001:.0f}"
    assert judged(f"{NOW:.0f}", cleans, f"{NOW + 1001:.0f}", f"{NOW + 4001:.0f}", column="n") == "duplicate"


def test_a_value_that_the_clean_runs_agree_on_must_be_there_however_it_is_spelled():
    token, other = "f47ac10b-58cc-4372-a567-0e02b2c3d479", "16fd2706-8baf-433b-82eb-8c7fada847da"
    assert judged(None, [token] * 2, token, other) == "duplicate"
    assert judged(None, [stamp(NOW)] * 2, stamp(NOW + 1)) == "misreported"


def test_numbers_are_compared_by_value_and_text_is_not():
    assert judged("0", ["1.50"] * 2, "1.5", column="n") == "once"
    assert judged("0", ["1.50"] * 2, "1.5") == "misreported"


def test_a_token_may_be_replaced_but_must_be_there():
    assert judged("old", ["aa", "bb"], "cc", "dd") == "once"
    assert judged("old", ["aa", "bb"], None) == "misreported"
    assert judged("old", ["aa", "bb"], "[1]") == "misreported"
    assert judged("old", ["aa", "bb"]) == "lost"


def test_a_number_that_varies_must_change_as_often():
    assert judged("0", ["5", "8"], "3", column="n") == "once"
    assert judged("0", ["5", "8"], "3", "9", column="n") == "duplicate"
    assert judged("0", ["5", "0"], "3", column="n") == "once"
    assert judged("0", ["5", "0"], "3", "9", column="n") == "duplicate"


def test_so_must_a_number_in_a_record():
    assert judged("(0,a)", ["(5,a)", "(8,a)"], "(3,a)", "(9,a)") == "duplicate"


@pytest.mark.parametrize("grown", ["old_{}", "{}_old", "o_{}_ld"])
def test_text_that_varies_must_be_added_to_as_often(grown):
    cleans = grown.format("aa"), grown.format("bb")
    assert judged("old", cleans, grown.format("cc")) == "once"
    assert judged("old", cleans, grown.format("cc"), grown.format("cc_dd")) == "duplicate"


def test_a_word_that_varies_excuses_only_itself():
    cleans = "order:aa:100", "order:bb:100"
    assert judged(None, cleans, "order:cc:100") == judged(None, cleans, "order:c/c:100") == "once"
    assert judged(None, cleans, "order:cc:200") == "misreported"


def test_a_leaf_that_varies_excuses_only_itself():
    cleans = '{"id": "aa", "n": [100]}', '{"id": "bb", "n": [100]}'
    assert judged(None, cleans, '{"n": [100.0], "id": "cc"}') == "once"
    for wrong in ('{"id": "cc", "n": [200]}', '{"id": "cc", "n": [100, 100]}', '{"id": "cc", "n": [100], "x": 1}'):
        assert judged(None, cleans, wrong) == "misreported"


@pytest.mark.parametrize(("meant", "wrong"), [("(1,2)", "(1,2]"), ("(5,)", "(,5)"), ('{"a": null}', '{"b": null}')])
def test_splitting_a_value_loses_nothing(meant, wrong):
    assert judged(None, [meant] * 2, wrong) == "misreported"


def test_elements_that_only_move_about_must_all_be_there():
    assert judged("[0, 0, 0]", ["[1, 2, 3]", "[1, 3, 2]"], "[2, 1, 3]", "[3, 2, 1]") == "once"
    assert judged("[0, 0, 0]", ["[1, 2, 3]", "[3, 1, 2]"], "[2, 2, 1]") == "misreported"
    assert judged("[0, 0, 0]", ["[1, 2, 3]"] * 2, "[3, 2, 1]") == "misreported"


def test_a_key_that_varies_does_not_excuse_its_value():
    cleans = '{"aa": {"n": 1}}', '{"bb": {"n": 1}}'
    assert judged(None, cleans, '{"cc": {"n": 1}}') == "once"
    assert judged(None, cleans, '{"cc": {"n": 2}}') == "misreported"


def test_a_list_whose_length_varies_may_be_shorter():
    assert judged(None, ['["x", "x"]', '["x", "x", "x"]'], '["x"]') == "once"


def test_a_serial_number_may_be_that_of_any_row_that_the_run_inserted():
    def replace(old, new):
        return update("jobs", {"n": old and str(old)}, {"n": str(new)})

    again = by(2, entry(2), replace(1, 2))
    found = truth(
        [entry(1), replace(None, 1)], by(1, entry(1), replace(None, 1)), again, later=[entry(9), replace(None, 9)]
    )
    assert [each.table for each in found.differences] == ["ledger"]


def test_serial_numbers_are_left_out_if_no_clean_run_could_move_them():
    assert outcome([entry(1)], by(2, entry(2)), moved=False) == "once"
    assert outcome([entry(1)], by(2, entry(2))) == "misreported"


@pytest.mark.parametrize(
    ("column", "start", "agreed", "other"),
    [
        ("text", "no", ["yes"] * 2, "no"),
        ("text", "new", ["yes"] * 2, None),
        ("n", "0", ["1"] * 2, "0"),
        ("text", None, ["group 1 aa", "group 1 bb"], "group 2 cc"),
        ("text", None, ["[1, 2]", "[2, 1]"], "[1, 1]"),
        ("text", None, [stamp(BEFORE + 0.5), stamp(AFTER + 0.5)], stamp(NOW + DAY)),
    ],
    ids=["boolean", "null", "number", "word", "bag", "time"],
)
def test_what_varies_in_one_row_may_have_agreed_by_chance_in_another(column, start, agreed, other):
    def rows(*ends):
        return [update("jobs", {column: start}, {column: end}, str(id)) for id, end in enumerate(ends)]

    played = by(1, *rows(other, agreed[0]))
    assert outcome(rows(agreed[0], agreed[0]), played, later=rows(agreed[1], other)) == "once"
    assert outcome(rows(agreed[0], agreed[0]), played, later=rows(agreed[1], agreed[1])) != "once"


def test_but_a_row_that_was_never_written_is_still_missed():
    def rows(*ends):
        return [update("jobs", {"text": "no"}, {"text": end}, str(id)) for id, end in enumerate(ends)]

    assert outcome(rows("yes", "yes"), later=rows("yes", "no")) == "lost"


def test_new_rows_are_lined_up_by_what_they_hold_and_not_by_their_order():
    fee, tax = {"what": "fee", "amount": "1"}, {"what": "tax", "amount": "2"}
    intended, later = [entry(1, **fee), entry(2, **tax)], [entry(102, **tax), entry(103, **fee)]
    assert outcome(intended, by(1, entry(3, **tax), entry(4, **fee)), later=later) == "once"
    assert outcome(intended, by(1, entry(3, **fee), entry(4, what="tax", amount="1")), later=later) == "misreported"
