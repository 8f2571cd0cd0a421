"""COPY is two requests, and every fault strikes the second, which holds the data."""

from support.playing import outcomes, play

EXPECTED = {
    "drop-request": "once",
    "error": "once",
    "terminate": "once",
    "drop-reply": "duplicate",
    "late-request": "duplicate",
    "slow-request": "duplicate",
    "slow-reply": "duplicate",
    "blackhole": "duplicate",
}


def test_faults_on_copy(tmp_path):
    scenario = """
        title: t
        setup: CREATE TABLE t (n int)
        configs: [default]
        intents:
          it: {sql: {sql: COPY t FROM STDIN, data: "1\\n2\\n"}, timeout: 100ms, faults: [FAULT]}
    """
    played = play(tmp_path, **{fault: scenario.replace("FAULT", fault) for fault in EXPECTED})
    assert {id.partition("/")[0]: outcomes(recording)["it"] for id, recording in played.items()} == EXPECTED
    assert all(recording.intents[0].faults[0].fired for recording in played.values())
