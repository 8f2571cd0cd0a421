"""A case whose server would wait for ever is settled or refused, without running into its deadline."""

from support.playing import outcomes, play


def test_a_commit_that_waits_for_a_lost_standby_settles(tmp_path):
    scenario = """
        title: t
        setup: CREATE TABLE t (n int)
        configs: [default]
        standby: [synchronous, cut-off]
        callers: [no-retry]
        intents:
          it: {sql: INSERT INTO t VALUES (1), timeout: blocked, faults: [kill], afterwards: [AFTER]}
        probes: {rows: SELECT count(*) FROM t}
    """
    played = play(tmp_path, stays=scenario.replace("AFTER", ""), promoted=scenario.replace("AFTER", "failover"))
    for name, rows in (("stays", "1"), ("promoted", "0")):
        recording = played[f"{name}/no-retry/default"]
        assert outcomes(recording) == {"it": "in-doubt"}
        assert recording.probes == {"rows": rows}


def test_a_probe_that_fails_between_attempts_costs_only_its_value(tmp_path):
    scenario = """
        title: t
        setup: accounts.sql
        configs: [default]
        intents:
          it: {sql: UPDATE accounts SET balance = balance + 50, faults: [drop-request]}
        probes: {share: SELECT 100 / (balance - 500) FROM accounts}
    """
    [recording] = play(tmp_path, divides=scenario).values()
    assert outcomes(recording) == {"it": "once"}
    probed = [attempt.probes["share"] for attempt in recording.intents[0].attempts]
    assert probed == ["the probe failed: division by zero", "2"]


def test_a_prepared_transaction_that_outlives_its_server_is_refused_by_name(tmp_path):
    scenario = """
        title: t
        setup: CREATE TABLE t (n int)
        configs: [default]
        intents:
          it:
            sql: [BEGIN, INSERT INTO t VALUES (1), PREPARE TRANSACTION 'half', COMMIT PREPARED 'half']
            faults: [{kind: crash, at: 3}]
    """
    [recording] = play(tmp_path, prepared=scenario).values()
    assert recording.status == "broken"
    assert "prepared transaction half outlived its server" in recording.reason


def test_a_held_commit_goes_on_when_a_dead_client_s_backend_comes_to_wait_for_it(tmp_path):
    scenario = """
        title: t
        setup: accounts.sql
        configs: [default]
        intents:
          it:
            sql: [BEGIN, UPDATE accounts SET balance = balance + 100 WHERE slow(600), COMMIT]
            timeout: 100ms
            faults: [late-request, {kind: kill, at: 2}]
        probes: {balance: SELECT balance FROM accounts}
    """
    [recording] = play(tmp_path, held=scenario).values()
    assert (outcomes(recording), recording.probes) == ({"it": "duplicate"}, {"balance": "700"})
