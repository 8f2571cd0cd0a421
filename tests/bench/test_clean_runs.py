"""A case's clean runs say what it meant, and what may vary."""

import pytest

from indoubt.bench import runner
from indoubt.errors import BadInput, CouldNotJudge
from indoubt.truth.judge import MANY_CLEAN_RUNS, judge
from support.playing import one_write, outcomes, play, play_each

TABLE = "CREATE TABLE t (n int);"
ROUTINES = """
CREATE FUNCTION chatter() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
  FOR n IN 1..8 LOOP PERFORM pg_sleep(0.1); RAISE NOTICE 'working'; END LOOP; RETURN 2;
END $$;
CREATE FUNCTION stubborn() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
  PERFORM pg_sleep(0.8); RETURN 2; EXCEPTION WHEN query_canceled THEN RETURN 1;
END $$;
CREATE PROCEDURE in_two_parts() LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO t VALUES (1); COMMIT; INSERT INTO t SELECT chatter();
END $$;
"""
ONE, TWO = "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)"
CUT_SHORT = {
    # The server notices the dead client at a NOTICE, and gives up there.
    "procedure": ("CALL in_two_parts()", "kill", "partial"),
    "one-request": (f"{ONE}; COMMIT; INSERT INTO t SELECT chatter()", "kill", "partial"),
    "two-requests": ([ONE, "INSERT INTO t SELECT chatter()"], "kill", "partial"),
    "one-statement": ("INSERT INTO t SELECT generate_series(1, chatter())", "kill", "in-doubt"),
    "caught-cancel": ("INSERT INTO t SELECT generate_series(1, stubborn())", "cancel", "partial"),
    "lost-reply": ([ONE, TWO], {"kind": "drop-reply", "at": 1}, "partial"),
    "lost-request": ([ONE, TWO], "drop-request", "partial"),
}
ORDERS = "CREATE TABLE orders (id serial PRIMARY KEY, paid int); CREATE TABLE items (of int REFERENCES orders);"
PLACE = "INSERT INTO orders (paid) VALUES (0)"


def only(folder, text):
    [recording] = play(folder, it=text).values()
    return recording


@pytest.fixture(scope="module")
def cut_short(tmp_path_factory):
    scenarios = {
        name: one_write(TABLE + ROUTINES, sql, [fault], {"callers": ["no-retry"]}, timeout="200ms")
        for name, (sql, fault, _) in CUT_SHORT.items()
    }
    return play_each(tmp_path_factory.mktemp("short"), scenarios)


@pytest.mark.parametrize("name", CUT_SHORT)
def test_an_attempt_that_was_cut_short_is_never_taken_for_what_was_meant(cut_short, name):
    assert outcomes(cut_short[name]) == {"it": CUT_SHORT[name][2]}
    assert judge(cut_short[name])["it"].intended == {"t": {"insert": 2}}


def test_only_a_difference_takes_a_second_clean_run_and_only_a_wrong_value_takes_many(tmp_path):
    scenarios = {
        "alike": one_write(TABLE, ONE, ["drop-request"]),
        "doubled": one_write(TABLE, TWO),
        "wrong": one_write(TABLE, "INSERT INTO t VALUES (3)", ["drop-request"], reworded=ONE),
    }
    played = play_each(tmp_path, scenarios)
    assert {name: len(each.references) for name, each in played.items()} == {
        "alike": 1,
        "doubled": 2,
        "wrong": MANY_CLEAN_RUNS,
    }
    doubled = played["doubled"]
    assert [each.moved_sequences for each in doubled.references] == [False, True]
    assert doubled.references[1].started > doubled.started + doubled.seconds


@pytest.mark.parametrize(("began", "status"), [(-100, "played"), (100, "broken")], ids=["before", "after"])
def test_a_wrong_value_that_does_not_come_again_is_not_blamed_on_the_fault(tmp_path, monkeypatch, began, status):
    """If it came before the first clean run, a coarse clock explains it, and the replay stands."""
    play_case, plays = runner.play_case, []

    async def wrong_at_first(case, *rest):
        played = await play_case(case, *rest)
        if case.digest:
            plays.append(played)
            if len(plays) == 1:
                played.transactions[0].changes[0].new = {"n": "7"}
                played.started += began
        return played

    monkeypatch.setattr(runner, "play_case", wrong_at_first)
    recording = only(tmp_path, one_write(TABLE, ONE, ["drop-request"]))
    assert (recording.status, len(plays)) == (status, 2)
    assert outcomes(recording) == {"it": "once"} if began < 0 else "Ignore what is random" in recording.reason


def test_a_clean_run_is_sent_by_the_scenario_s_own_client(tmp_path):
    sql = "INSERT INTO t VALUES (length(current_setting('application_name')))"
    clients = {name: one_write(TABLE, sql, ["drop-request"], {"client": name}) for name in ("psql", "psycopg")}
    assert [outcomes(each) for each in play_each(tmp_path, clients).values()] == [{"it": "once"}] * 2


def test_a_clean_run_has_the_settings_that_shape_values_and_no_timer(tmp_path):
    configs = {
        "five": {"app.step": "5"},
        "six": {"app.step": "6"},
        "hasty": {"app.step": "6", "statement_timeout": "1s"},
    }
    sql = "INSERT INTO t SELECT current_setting('app.step')::int FROM pg_sleep(1.1)"
    played = play(tmp_path, it=one_write(TABLE, sql, [], {"configs": configs}))
    assert [outcomes(played[f"it/retry/{name}"])["it"] for name in configs] == ["once", "once", "none"]


def test_a_probe_that_only_a_duplicate_makes_fail_is_no_mistake_in_the_file(tmp_path):
    recording = only(tmp_path, one_write(TABLE, ONE, keys={"probes": {"only": "SELECT (SELECT n FROM t)"}}))
    assert outcomes(recording) == {"it": "duplicate"}
    assert "more than one row" in recording.probes["only"]


def test_a_clean_run_that_fails_halfway_is_bad_input_unless_claims_say_what_was_meant(tmp_path):
    half = [ONE, "INSERT INTO t VALUES (1 / 0)"]
    with pytest.raises(BadInput, match=r'it\.yaml:1: .*it fails: division by zero\. Mend "it" or give it "claims"'):
        only(tmp_path, one_write(TABLE, half, []))
    assert outcomes(only(tmp_path, one_write(TABLE, half, [], claims={"t": {"insert": 2}}))) == {"it": "partial"}


def test_empty_claims_mean_nothing(tmp_path):
    scenarios = {"reads": one_write(TABLE, "SELECT", claims={}), "writes": one_write(TABLE, ONE, [], claims={})}
    played = play_each(tmp_path, scenarios)
    assert [outcomes(played[name])["it"] for name in scenarios] == ["once", "misreported"]


def test_a_scenario_may_spell_out_the_serial_ids_that_it_expects(tmp_path):
    """With its sequences moved on, the first fails and the second does less."""
    scenarios = {
        "refers": one_write(ORDERS, f"{PLACE}; INSERT INTO items VALUES (1)"),
        "updates": one_write(ORDERS, f"{PLACE}; UPDATE orders SET paid = 1 WHERE id = 1"),
        "spare": one_write(
            ORDERS,
            ["BEGIN", PLACE, "INSERT INTO items SELECT NULL FROM orders WHERE id < 9", "COMMIT"],
            ["drop-request"],
        ),
    }
    played = play_each(tmp_path, scenarios)
    assert [outcomes(played[name])["it"] for name in scenarios] == ["duplicate", "duplicate", "once"]
    assert not any(clean.moved_sequences for each in played.values() for clean in each.references)


def test_clean_runs_that_write_other_numbers_of_rows_are_refused(tmp_path):
    sql = "INSERT INTO t SELECT generate_series(1, nextval('s'))"
    recording = only(tmp_path, one_write(f"{TABLE} CREATE SEQUENCE s", sql))
    with pytest.raises(CouldNotJudge, match=r"two clean runs commit different changes \(t: 1 new row, then 102\)"):
        judge(recording)


def test_intents_that_share_a_row_each_answer_for_their_own_changes(tmp_path):
    add, stamp = "UPDATE t SET n = n + 1", "UPDATE t SET at = now()"
    intents = {
        "lost": {"sql": add, "faults": ["drop-request"], "caller": "no-retry"},
        "doubled": {"sql": add, "faults": ["drop-reply"]},
        "bystander": {"sql": add},
        "stamped": {"sql": stamp, "faults": ["drop-reply"]},
    }
    setup = "CREATE TABLE t (id int PRIMARY KEY, n int, at timestamptz); INSERT INTO t VALUES (1, 0)"
    recording = only(tmp_path, one_write(setup, None, keys={"intents": intents, "probes": {"n": "SELECT n FROM t"}}))
    assert recording.probes == {"n": "3"}  # as in a clean run
    assert outcomes(recording) == {
        "lost": "in-doubt",
        "doubled": "duplicate",
        "bystander": "once",
        "stamped": "duplicate",
    }


UPSERT = "INSERT INTO t VALUES (2, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1"
COPY = "INSERT INTO log SELECT n FROM t"
ADD = "INSERT INTO log VALUES (1)"


@pytest.mark.parametrize(
    ("first", "second", "meant"),
    [
        ({"sql": UPSERT, "faults": ["error"], "caller": "no-retry"}, {"sql": UPSERT}, "none"),
        (
            {"sql": "UPDATE t SET n = n + 1", "faults": ["drop-reply"]},
            {"sql": COPY, "reworded": COPY.lower(), "faults": ["drop-request"]},
            "duplicate",
        ),
        (
            {"sql": ADD, "reworded": ADD.lower(), "faults": ["drop-reply"], "caller": "gateway", "pool": "p"},
            {"sql": "INSERT INTO log VALUES (2)", "pool": "p"},
            "in-doubt",
        ),
    ],
)
def test_an_intent_is_not_blamed_for_what_befell_the_one_before(tmp_path, first, second, meant):
    setup = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0); CREATE TABLE log (n int)"
    recording = only(tmp_path, one_write(setup, None, keys={"intents": {"first": first, "second": second}}))
    assert outcomes(recording) == {"first": meant, "second": "once"}


def test_a_rule_that_soft_deletes_is_judged_by_its_stamp(tmp_path):
    setup = """
        CREATE TABLE t (id int PRIMARY KEY, deleted_at timestamptz); INSERT INTO t VALUES (1), (2);
        CREATE RULE soft AS ON DELETE TO t DO INSTEAD UPDATE t SET deleted_at = now() WHERE id = old.id
    """
    scenarios = {
        "same": one_write(setup, "DELETE FROM t WHERE id = 1"),
        "next": one_write(setup, "DELETE FROM t WHERE id = (SELECT min(id) FROM t WHERE deleted_at IS NULL)"),
        "claimed": one_write(setup, "DELETE FROM t WHERE id = 1", [], claims={"t": {"delete": 1}}),
    }
    played = play_each(tmp_path, scenarios)
    assert [outcomes(played[name])["it"] for name in scenarios] == ["once", "duplicate", "misreported"]
    assert judge(played["claimed"])["it"].effect == {"t": {"update": 1}}
