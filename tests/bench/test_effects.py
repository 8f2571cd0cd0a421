"""What the plain change log misses is judged rightly or refused by name, never passed in silence."""

import pytest
import yaml

from indoubt.errors import CouldNotJudge
from indoubt.truth.judge import judge
from support.playing import outcomes, play

TABLE = "CREATE TABLE t (n int); INSERT INTO t VALUES (1);"
FOREIGN = "CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE far () SERVER s;"

# Each write loses its reply and is sent again: set-up, SQL, further keys, and the effect of one copy.
DOUBLED = {
    "unlogged": (
        "CREATE UNLOGGED TABLE p (id int PRIMARY KEY); CREATE UNLOGGED TABLE t (p int REFERENCES p)",
        "INSERT INTO t VALUES (NULL)", {}, {"t": {"insert": 1}},
    ),
    "no-key": (TABLE, "UPDATE t SET n = n + 1", {}, {"t": {"update": 1}}),
    "partitions": (
        "CREATE TABLE t (n serial PRIMARY KEY) PARTITION BY RANGE (n); CREATE TABLE rest PARTITION OF t DEFAULT;"
        "CREATE TABLE one PARTITION OF t FOR VALUES FROM (1) TO (2)",
        "INSERT INTO t DEFAULT VALUES", {}, {"t": {"insert": 1}},
    ),
    "odd-names": (
        'CREATE SCHEMA "Zoë\'s"; CREATE TABLE "Zoë\'s"."a""b" ("c d" text)',
        'INSERT INTO "Zoë\'s"."a""b" VALUES (E\'x\\ny\')', {}, {"Zoë's.a\"b": {"insert": 1}},
    ),
    "notify": (TABLE, 'NOTIFY "Orders"', {"listen": ["Orders"]}, {"Orders": {"notify": 1}}),
    "procedure": (
        f"{TABLE} CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN DELETE FROM t WHERE n = 0; "
        "INSERT INTO t VALUES (2); COMMIT; INSERT INTO t VALUES (3); END'",
        "CALL p()", {}, {"t": {"insert": 2}},
    ),
    "discard-all": (TABLE, ["DISCARD ALL", "UPDATE t SET n = n + 1"], {}, {"t": {"update": 1}}),
    "made-on-the-way": (
        TABLE, ["CREATE UNLOGGED TABLE IF NOT EXISTS u AS SELECT 1 AS n WHERE false", "INSERT INTO u VALUES (1)"],
        {}, {"u": {"create": 1, "insert": 1}},
    ),
    "database-settings": (
        "CREATE SCHEMA s; CREATE TABLE s.t (n int); DO $$BEGIN "
        "EXECUTE format('ALTER DATABASE %I SET search_path = s', current_database()); END$$",
        "INSERT INTO t VALUES (1)", {}, {"s.t": {"insert": 1}},
    ),
    "psql-text": (
        "CREATE TABLE t (s text)",
        "INSERT INTO t VALUES (':USER \\! ;'), ($$;\\g$$); INSERT INTO t VALUES ('é'); -- it's",
        {"client": "psql"}, {"t": {"insert": 3}},
    ),
    "foreign-ignored": (TABLE + FOREIGN, "UPDATE t SET n = n + 1", {"ignore": ["far"]}, {"t": {"update": 1}}),
}  # fmt: skip
HARMLESS = {
    "refill": (TABLE, "TRUNCATE t; INSERT INTO t VALUES (5)", {}),
    "rebuild": (TABLE, "DROP TABLE IF EXISTS u; CREATE TABLE u (id serial PRIMARY KEY); INSERT INTO u VALUES (1)", {}),
    "temporary": (TABLE, "CREATE TEMP TABLE x AS SELECT 2 AS n; UPDATE t SET n = x.n FROM x; DROP TABLE x", {}),
}
REFUSED = {
    "large-object": (TABLE, "UPDATE t SET n = length(lo_from_bytea(0, 'x')::text)", {}, "a large object was written"),
    "foreign": (TABLE + FOREIGN, "UPDATE t SET n = 2", {}, "foreign table far"),
    "own-origin": (
        TABLE,
        ["SELECT pg_replication_origin_session_reset()", "UPDATE t SET n = 2"],
        {},
        "t was changed by",
    ),
}
ALTER = {"alter": (TABLE, "ALTER TABLE t ALTER n TYPE int USING n * 100", {})}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    scenarios = {
        name: yaml.safe_dump(
            {"title": name, "setup": setup, "configs": ["default"], **keys}
            | {"intents": {"it": {"sql": sql, "faults": ["drop-reply"]}}}
        )
        for name, (setup, sql, keys, *_) in (DOUBLED | HARMLESS | REFUSED | ALTER).items()
    }
    recordings = play(tmp_path_factory.mktemp("effects"), **scenarios)
    return {id.partition("/")[0]: recording for id, recording in recordings.items()}


@pytest.mark.parametrize("name", DOUBLED)
def test_a_double_is_seen(played, name):
    assert outcomes(played[name]) == {"it": "duplicate"}
    assert judge(played[name])["it"].intended == DOUBLED[name][3]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_repeat_is_fine(played, name):
    assert len(played[name].transactions) == 2
    assert outcomes(played[name]) == {"it": "once"}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_seen_is_refused_by_name(played, name):
    assert played[name].status == "broken"
    assert REFUSED[name][3] in played[name].reason


def test_a_repeated_alter_is_refused_by_name(played):
    with pytest.raises(CouldNotJudge, match="t was altered again"):
        judge(played["alter"])


def test_psql_sends_the_text_as_one_request_and_as_it_is(played):
    recording = played["psql-text"]
    assert len(recording.requests) == 2
    assert [change.new["s"] for change in recording.transactions[0].changes] == [":USER \\! ;", ";\\g", "é"]
