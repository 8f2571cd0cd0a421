from indoubt.truth.judge import judge
from support.playing import outcomes, play


def test_adding_a_column_if_it_is_missing_counts_only_when_it_was(tmp_path):
    scenario = """
        title: t
        setup: CREATE TABLE t (n int); INSERT INTO t VALUES (1)
        configs: [default]
        intents:
          it:
            sql: [ALTER TABLE t ADD COLUMN IF NOT EXISTS state text, UPDATE t SET n = 2]
            faults: [drop-reply]
    """
    [recording] = play(tmp_path, startup=scenario).values()
    assert outcomes(recording) == {"it": "once"}
    assert judge(recording)["it"].effect == {"t": {"alter": 1, "update": 1}}
