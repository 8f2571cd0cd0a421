"""Scenarios on seeded random schemas. Each write has a query that reads from the final tables how often it happened.

A write that does no harm when it is repeated reads as 1 however often it ran.
"""

import json
import random
from typing import NamedTuple

WRONG = -1
"""What a query answers if the write is there with another amount."""


class Write(NamedTuple):
    """`{c}` is a column of its own, `{who}` the intent's number and `{amount}` what a reworded retry may get wrong."""

    types: list[str]
    start: str
    sql: str
    times: str


def _update(types, start, value, times):
    where = "WHERE who = {who}"
    return Write(types, start, f"UPDATE main SET {{c}} = {value} {where}", f"SELECT {times} FROM main {where}")


def _insert(types, value, is_right="true", first=""):
    sql = f"{first}INSERT INTO side (who, {{c}}) VALUES ({{who}}, {value})"
    times = f"SELECT coalesce(sum(CASE WHEN {is_right} THEN 1 ELSE {WRONG} END), 0) FROM side WHERE who = {{who}}"
    return Write(types, "NULL", sql, times + " AND {c} IS NOT NULL")


def _upsert(value):
    sql = "INSERT INTO tally (who, what, {c}) VALUES ({who}, '{c}', 1) ON CONFLICT (who, what) DO UPDATE SET {c} = "
    return Write(NUMBERS, "NULL", sql + value, "SELECT coalesce(sum({c}), 0) FROM tally WHERE who = {who}")


NUMBERS, TIMES, JSON = (
    ["bigint", "numeric", "float8"],
    ["timestamptz", "timestamp", "timestamptz(0)"],
    ["jsonb", "json"],
)
IS_SET, UUID, EPOCH = "({c} IS NOT NULL)::int", "gen_random_uuid()", "extract(epoch FROM now())"
STAMPED = "json_build_object('id', gen_random_uuid(), 'at', now(), 'n', {})"
OLD_ROWS = "WITH old AS (DELETE FROM side WHERE who = {who} AND {c} IS NOT NULL) "
NEXT_FREE = "(SELECT min(n) FROM pool WHERE who = {who} AND {c} IS NULL)"
WRITES = [
    _update(NUMBERS, "0", "{c} + 1", "{c}"),
    _update(NUMBERS, "0", "{c} + random(1000000, 1099999)", "floor({c} / 1000000)"),
    _update(NUMBERS, "0", "{amount}", f"CASE {{c}} WHEN 0 THEN 0 WHEN 100 THEN 1 ELSE {WRONG} END"),
    _update(NUMBERS, "NULL", f"{EPOCH} * 1000", IS_SET),
    _update(NUMBERS, "NULL", f"greatest({{c}}, {EPOCH}) + 86400", f"coalesce(round(({{c}} - {EPOCH}) / 86400), 0)"),
    _update(TIMES, "NULL", "now()", IS_SET),
    _update(TIMES, "NULL", "now() + '1 hour'", IS_SET),
    _update(
        TIMES, "NULL", "greatest({c}, now()) + '240 hours'",
        "coalesce(round(extract(epoch FROM {c} - now()) / 864000), 0)"
    ),
    _update(["uuid", "text"], "NULL", UUID, IS_SET),
    _update(["text"], "NULL", "'REF-' || nextval('numbers')", IS_SET),
    _update(["text"], "''", f"{{c}} || {UUID}", "length({c}) / 36"),
    _update(
        ["uuid"], "md5('')::uuid", "md5({c}::text)::uuid",
        "CASE {c} WHEN md5('')::uuid THEN 0 WHEN md5(md5('')::uuid::text)::uuid THEN 1 ELSE 2 END",
    ),
    _update(JSON, "NULL", STAMPED.format(1), IS_SET),
    _update(JSON, """'{"n": 0}'""", STAMPED.format("({c}->>'n')::int + 1"), "{c}->>'n'"),
    _update(["jsonb"], "'[]'", "{c} || to_jsonb(clock_timestamp())", "jsonb_array_length({c})"),
    _update(["uuid[]"], "'{}'", f"{{c}} || {UUID}", "cardinality({c})"),
    _update(["timestamptz[]"], "NULL", "ARRAY[now(), now() + '1 day']", IS_SET),
    _insert(["uuid"], UUID),
    _insert(["int"], "random(0, 3)"),
    _insert(["bigint", "text"], "nextval('numbers') * 7"),
    _insert(NUMBERS, "{amount}", "{c} = 100"),
    _insert(JSON, STAMPED.format("{amount}"), "{c}->>'n' = '100'"),
    _insert(["text"], "format('INV-%s for {amount}', nextval('numbers'))", "{c} LIKE '% for 100'"),
    _insert(TIMES, "now()", first=OLD_ROWS),
    _upsert("tally.{c} + 1"),
    _upsert("1, at = now()"),
    Write(
        TIMES, "NULL", f"UPDATE pool SET {{c}} = now() WHERE who = {{who}} AND n = {NEXT_FREE}",
        "SELECT count({c}) FROM pool WHERE who = {who}",
    ),
]  # fmt: skip
KEYS = [
    "id serial PRIMARY KEY",
    "id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    f"id uuid PRIMARY KEY DEFAULT {UUID}",
    "id text PRIMARY KEY DEFAULT 'K' || nextval('numbers')",
    f"a int DEFAULT 1, b uuid DEFAULT {UUID}, PRIMARY KEY (a, b)",
    "unkeyed int",
]
TOUCH = """
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.at = clock_timestamp(); RETURN new; END';
CREATE TRIGGER touch BEFORE UPDATE ON main FOR EACH ROW EXECUTE FUNCTION touch();
"""
FAULTS = ["drop-reply", "drop-reply", "drop-request", "late-request", "redeliver", "error", "terminate"]
CALLERS = ["retry", "retry", "retry", "no-retry", "reconnect", "key", "key-after", "key-before", "fresh-key"]


def write_scenarios(folder, seed, count):
    chance = random.Random(seed)
    setups = [_setup(chance) for _ in range(count // 10)]
    for number in range(count):
        probes, intents, caller = {}, {}, chance.choice(CALLERS)
        for who in range(1, chance.choice([1, 1, 2]) + 1):
            columns = chance.sample(range(len(WRITES)), chance.randint(1, 3))
            intents[f"w{who}"] = _intent(chance, columns, who, caller)
            probes |= {f"w{who} c{n}": WRITES[n].times.format(c=f"c{n}", who=who) for n in columns}
        scenario = {"title": "Random", "setup": chance.choice(setups), "configs": ["default"], "callers": [caller]}
        (folder / f"s{number}.yaml").write_text(json.dumps(scenario | {"intents": intents, "probes": probes}))


def times_applied(probes, intent):
    return [round(float(value)) for name, value in probes.items() if name.startswith(f"{intent} ")]


def _setup(chance):
    def table(name, *columns):
        mine = ((n, write) for n, write in enumerate(WRITES) if f" {name} " in write.sql)
        own = [f"c{n} {chance.choice(write.types)} DEFAULT {write.start}" for n, write in mine]
        chance.shuffle(own)
        return f"CREATE TABLE {name} ({', '.join([*columns, 'who int', 'at timestamptz DEFAULT now()', *own])});"

    return f"""
        ALTER DATABASE :DBNAME SET TimeZone = '{chance.choice(["UTC", "Asia/Tokyo", "America/Phoenix"])}';
        CREATE SEQUENCE numbers;
        {table("main", chance.choice(KEYS))} {table("side", chance.choice(KEYS))}
        {table("pool", chance.choice(KEYS), "n int")} {table("tally", "what text", "PRIMARY KEY (who, what)")}
        INSERT INTO main (who) VALUES (1), (2);
        INSERT INTO pool (who, n) SELECT who, generate_series(1, 5) FROM main;
        {chance.choice(["", TOUCH])}
    """


def _intent(chance, columns, who, caller):
    def statements(amount):
        return [WRITES[n].sql.format(c=f"c{n}", who=who, amount=amount) for n in columns]

    if caller == "retry" and statements(100) != statements(200) and chance.random() < 0.6:
        # Only the retry commits, since the final tables cannot tell a wrong amount from one that was overwritten.
        sql, reworded = (["BEGIN", *statements(amount), "COMMIT"] for amount in (100, 200))
        return {"sql": sql, "reworded": reworded, "faults": ["drop-request"]}
    sql = ["BEGIN", *statements(100), "COMMIT"] if chance.random() < 0.5 else statements(100)
    faults = [{"kind": kind} for kind in chance.choices(FAULTS, k=chance.randint(1, 2))]
    for fault in faults:
        if chance.random() < 0.4 and fault["kind"] != "redeliver":
            fault["at"] = chance.randint(1, len(sql))
    return {"sql": sql, "faults": faults}
