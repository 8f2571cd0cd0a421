"""A first attempt stands in for the reference run only where that leads to the same truth."""

import pytest
from indoubt.bench.play.stand_in import may_stand_in

from indoubt.bench.cases import load_cases
from indoubt.bench.play import player, runner
from indoubt.truth.judge import Meaning, judge
from support.playing import outcomes, play, play_cases

SETUP = """
          CREATE TABLE t (n int);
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
SLOW = "INSERT INTO t SELECT generate_series(1, 2) FROM pg_sleep(0.8)"


def scenario(sql, fault="kill", configs="[default]", earlier=""):
    return f"""
        title: t
        setup: |{SETUP}
        configs: {configs}
        callers: [no-retry, retry]
        intents:
          {earlier}
          it:
            sql: {sql}
            timeout: 200ms
            faults: [{fault}]
    """


@pytest.fixture
def reference_runs(monkeypatch):
    """The ids of the reference runs that are played."""
    played, play_case = [], player.play_case

    async def noting(case, *rest, **options):
        if not case.digest:
            played.append(case.id)
        return await play_case(case, *rest, **options)

    monkeypatch.setattr(player, "play_case", noting)
    return played


def meant(recording):
    return [change.new["n"] for change in recording.reference.changes["it"]]


@pytest.mark.parametrize(
    "text",
    [
        scenario(SLOW),
        scenario(SLOW, configs="[connection-check, default]"),
        scenario(SLOW, earlier="before: {sql: INSERT INTO t VALUES (7)}"),
        scenario("CALL in_two_parts()", "drop-reply"),
        scenario("[BEGIN, INSERT INTO t VALUES (1), INSERT INTO t VALUES (2), COMMIT]", "drop-reply"),
    ],
    ids=["killed", "beside another config", "after another intent", "a procedure that answered", "a transaction"],
)
def test_an_undisturbed_first_attempt_saves_the_reference_run(tmp_path, reference_runs, text):
    played = play(tmp_path, it=text)
    assert reference_runs == []
    assert {tuple(meant(recording)) for recording in played.values()} == {("1", "2")}
    assert outcomes(played["it/retry/default"])["it"] == "duplicate"


@pytest.mark.parametrize(
    ("sql", "fault", "outcome"),
    [
        # The server notices the dead client at a NOTICE, and gives up there.
        ("CALL in_two_parts()", "kill", "partial"),
        ("INSERT INTO t VALUES (1); COMMIT; INSERT INTO t SELECT chatter()", "kill", "partial"),
        ("[INSERT INTO t VALUES (1), INSERT INTO t SELECT chatter()]", "kill", "partial"),
        ("INSERT INTO t SELECT generate_series(1, chatter())", "kill", "in-doubt"),
        ("INSERT INTO t SELECT generate_series(1, stubborn())", "cancel", "partial"),
        ("[INSERT INTO t VALUES (1), INSERT INTO t VALUES (2)]", "{kind: drop-reply, at: 1}", "partial"),
        ("[INSERT INTO t VALUES (1), INSERT INTO t VALUES (2)]", "drop-request", "partial"),
    ],
)
def test_an_attempt_that_was_cut_short_is_never_taken_for_what_was_meant(tmp_path, reference_runs, sql, fault, outcome):
    recording = play(tmp_path, it=scenario(sql, fault))["it/no-retry/default"]
    assert len(reference_runs) == 1
    assert meant(recording) == ["1", "2"]
    assert outcomes(recording) == {"it": outcome}


def test_the_time_that_retries_take_is_no_part_of_the_reference(tmp_path):
    """Or else a date a little way ahead would pass for a stamp, and the intent for one that commits nothing."""
    text = """
        title: t
        setup: CREATE TABLE leases (until timestamptz); INSERT INTO leases VALUES (NULL)
        configs: [default]
        intents:
          it:
            sql: UPDATE leases SET until = now() + interval '3 seconds'
            reworded: SELECT pg_sleep(2.5)
            faults: [drop-reply]
    """
    [recording] = play(tmp_path, it=text).values()
    assert judge(recording)["it"].intended == {"leases": {"update": 1}}


def twice_over(made_up, client="psycopg"):
    """The retry leaves the row as the first attempt did."""
    return f"""
        title: t
        setup: CREATE TABLE jobs (id int PRIMARY KEY, status text, note text); INSERT INTO jobs VALUES (1)
        client: {client}
        configs: [default]
        intents:
          it:
            sql:
              - UPDATE jobs SET status = 'running', note = coalesce(note, {made_up})
              - UPDATE jobs SET status = 'done'
            faults: [drop-reply]
    """


def test_equal_files_have_one_truth_whichever_is_played_first(tmp_path):
    text = twice_over("random()::text")
    first, second = play(tmp_path, a=text, b=text).values()
    assert judge(first) == judge(second)


def test_a_reference_is_sent_by_the_scenario_s_own_client(tmp_path):
    name = "current_setting('application_name')"
    played = play(tmp_path, a=twice_over(name, "psql"), b=twice_over(name))
    assert [outcomes(recording) for recording in played.values()] == [{"it": "once"}] * 2


def test_the_corpus_means_the_same_with_real_reference_runs(monkeypatch, reference_runs):
    def meaning(recording):
        return judge(recording), [Meaning(recording, intent.name).counts for intent in recording.intents]

    cases = [case for case in load_cases() if may_stand_in(case)]
    stood_in, few = play_cases(cases), len(reference_runs)
    monkeypatch.setattr(runner, "may_stand_in", lambda case: False)
    real = play_cases(cases)
    assert len(reference_runs) - few > few + 20
    assert {id: meaning(each) for id, each in stood_in.items()} == {id: meaning(each) for id, each in real.items()}


def test_a_probe_that_only_a_duplicate_makes_fail_is_no_mistake_in_the_file(tmp_path):
    probes = "    probes: {only: SELECT (SELECT n FROM t)}"
    played = play(tmp_path, it=scenario("INSERT INTO t VALUES (1)", "drop-reply").replace("no-retry, ", "") + probes)
    [recording] = played.values()
    assert outcomes(recording) == {"it": "duplicate"}
    assert "more than one row" in recording.probes["only"]
