"""A case and its clean runs start from the same rows, even if the set-up makes other ids each time it runs."""

import pytest

from indoubt.bench import runner
from indoubt.errors import OutOfOrder
from support.playing import outcomes, play

SETUP = """
          CREATE TABLE jobs (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text, status text, runs int);
          INSERT INTO jobs (name, status, runs) VALUES ('a', 'new', 0), ('b', 'new', 0);
"""
# Running it again leaves the row as it was meant to be.
HARMLESS = "sql: [UPDATE jobs SET status = 'running', UPDATE jobs SET status = 'done']"
# As many updates as were meant, but both of one row.
HARMFUL = """sql: [UPDATE jobs SET runs = runs + 1 WHERE name = 'a', UPDATE jobs SET runs = runs + 1 WHERE name = 'b']
            reworded: UPDATE jobs SET runs = runs + 1 WHERE name = 'a'"""


def scenario(intent, fault, callers="retry", more=""):
    return f"""
        title: t
        setup: |{SETUP}{more}
        configs: [default]
        callers: [{callers}]
        intents:
          it:
            {intent}
            faults: [{fault}]
    """


@pytest.mark.parametrize("fault", ["drop-reply", "crash"])
def test_a_retry_that_changes_nothing_in_the_end_is_no_duplicate(tmp_path, fault):
    [recording] = play(tmp_path, it=scenario(HARMLESS, fault)).values()
    assert len(recording.transactions) == 4
    assert outcomes(recording) == {"it": "once"}


@pytest.mark.parametrize("fault", ["drop-reply", "crash"])
def test_one_row_changed_twice_is_a_duplicate(tmp_path, fault):
    [recording] = play(tmp_path, it=scenario(HARMFUL, f"{{kind: {fault}, at: 1}}")).values()
    assert outcomes(recording) == {"it": "duplicate"}


def test_a_replay_starts_from_those_rows_too(tmp_path, monkeypatch):
    play_case, disturbed = runner.play_case, set()

    async def out_of_order_once(case, *rest, **options):
        played = await play_case(case, *rest, **options)
        if case.digest and case.id not in disturbed:
            disturbed.add(case.id)
            raise OutOfOrder("as on a busy machine")
        return played

    monkeypatch.setattr(runner, "play_case", out_of_order_once)
    played = play(tmp_path, it=scenario(HARMFUL, "{kind: drop-reply, at: 1}", "retry, no-retry"))
    assert len(disturbed) == 2
    assert outcomes(played["it/retry/default"]) == {"it": "duplicate"}


def test_a_set_up_that_cannot_run_twice_does_not(tmp_path):
    [recording] = play(tmp_path, it=scenario(HARMLESS, "drop-reply", more="          CREATE DATABASE reports")).values()
    assert outcomes(recording) == {"it": "once"}


def test_a_clean_run_leaves_nothing_in_a_case_s_own_cluster(tmp_path):
    intent = "sql: [CREATE ROLE carol, UPDATE jobs SET runs = runs + 1]"
    [recording] = play(tmp_path, it=scenario(intent, "{kind: crash, when: before, at: 1}")).values()
    assert outcomes(recording) == {"it": "once"}


def test_a_clean_run_waits_for_no_standby(tmp_path):
    intent = "sql: [SET synchronous_commit = remote_apply, UPDATE jobs SET runs = runs + 1]"
    text = scenario(intent, "failover", more="        standby: [synchronous]\n        deadline: 10s")
    [recording] = play(tmp_path, it=text).values()
    assert outcomes(recording) == {"it": "duplicate"}


def test_a_run_keeps_the_database_s_owner_and_settings(tmp_path):
    more = """
          CREATE ROLE app; GRANT ALL ON jobs TO app; REVOKE ALL ON SCHEMA public FROM PUBLIC;
          ALTER DATABASE :DBNAME OWNER TO app; ALTER DATABASE :DBNAME SET app.step = 5;
    """
    intent = "sql: [SET ROLE app, UPDATE jobs SET runs = runs + current_setting('app.step')::int]"
    played = play(tmp_path, it=scenario(intent, "drop-reply", "retry, no-retry", more))
    assert {id: outcomes(recording)["it"] for id, recording in played.items()} == {
        "it/retry/default": "duplicate",
        "it/no-retry/default": "in-doubt",
    }
