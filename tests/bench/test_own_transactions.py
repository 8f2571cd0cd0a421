"""However a scenario words its own BEGIN and COMMIT, a caller that adds to the transaction still gets it through."""

import json

import pytest

from support.playing import outcomes, play

ADD = "INSERT INTO t VALUES (current_setting('transaction_isolation'))"
BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ"
WORDINGS = {
    "comments": [f"/* app */ {BEGIN}", ADD, "COMMIT; -- done"],
    "set-transaction": ["BEGIN;", "set transaction isolation level repeatable read", ADD, "COMMIT"],
    "set-first": ["SET application_name = 'app'", BEGIN, ADD, "COMMIT"],
    "one-request": [f"{BEGIN}; {ADD}; COMMIT;"],
}
CALLERS = ["key", "gateway", "confirm", "look-then-retry", "xact-status", "check-then-insert"]


def scenario(sql, **keys):
    return json.dumps(
        {
            "title": "t",
            "setup": "CREATE TABLE t (level text)",
            "configs": ["default"],
            "intents": {"it": {"sql": sql, "faults": ["drop-reply"]}},
            "probes": {"rows": "TABLE t"},
            **keys,
        }
    )


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play(
        tmp_path_factory.mktemp("own"),
        **{name: scenario(sql, callers=CALLERS) for name, sql in WORDINGS.items()},
        only_a_comment=scenario([ADD, "-- nothing more"], client="psql"),
        copy_out=scenario([ADD, "COPY t TO STDOUT"]),
    )


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("caller", CALLERS)
def test_the_write_commits_once_at_the_level_that_it_asked_for(played, wording, caller):
    recording = played[f"{wording}/{caller}/default"]
    assert outcomes(recording) == {"it": "once"}
    assert recording.probes == {"rows": "repeatable read"}
    assert recording.intents[0].faults[0].fired


@pytest.mark.parametrize("name", ["only-a-comment", "copy-out"])
def test_a_last_statement_that_writes_nothing_adds_no_commit(played, name):
    recording = played[f"{name}/retry/default"]
    assert outcomes(recording) == {"it": "duplicate"}
    assert recording.probes == {"rows": "read committed; read committed"}
