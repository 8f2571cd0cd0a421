"""The kinds of write that applications make, each played on a real server and retried."""

import pytest

from support.playing import one_write, outcomes, play_each

SETUP = """
CREATE EXTENSION hstore;
CREATE TYPE phase AS ENUM ('new', 'paid', 'sent', 'done');
CREATE TYPE share AS (mine int, yours int);
CREATE TABLE t (
    id int PRIMARY KEY, n bigint, flag bool, note text, doc jsonb, list int[], pairs hstore, phase phase,
    at timestamptz, day date, span tstzrange, band numrange, share share, cash money, token uuid, former uuid,
    blob bytea
);
INSERT INTO t (id, n, flag, note, doc, list, pairs, phase, day, cash, token, blob)
VALUES (1, 0, false, '<log></log>', '{"n": 0}', '{1,2,3}', 'n=>0', 'new', '2030-01-01', 0, gen_random_uuid(), 'x');
CREATE TABLE many (id int PRIMARY KEY, flag bool DEFAULT false, n int DEFAULT 0, note text);
INSERT INTO many SELECT generate_series(1, 200);
CREATE TABLE few (id int PRIMARY KEY, taken bool DEFAULT false);
INSERT INTO few VALUES (1), (2), (3);
CREATE TABLE keyless (name text, n int, at timestamptz);
INSERT INTO keyless VALUES ('a', 1), ('a', 1), ('a', 2);
CREATE TABLE lines (cart int, item text, n int, at timestamptz, PRIMARY KEY (cart, item));
INSERT INTO lines VALUES (1, 'a', 1), (1, 'b', 1);
CREATE TABLE ranked (place int PRIMARY KEY DEFERRABLE, name text);
INSERT INTO ranked VALUES (1, 'a'), (2, 'b'), (3, 'c');
CREATE TABLE versions (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int);
INSERT INTO versions (n) VALUES (1);
CREATE TABLE log (id serial PRIMARY KEY, note text, flag bool, at timestamptz, doc jsonb);
"""
EPOCH = "extract(epoch FROM now())"
SHUFFLED = "(SELECT array_agg(n ORDER BY random()) FROM unnest('{{{}}}'::int[]) n)"
ANY_FREE = "(SELECT id FROM few WHERE NOT taken ORDER BY random() LIMIT 1)"

# Both attempts commit.
HARMFUL = {
    "toggle": "UPDATE t SET flag = NOT flag",
    "toggle-and-stamp": "UPDATE t SET flag = NOT flag, at = now()",
    "enum": "UPDATE t SET phase = (enum_range(phase, NULL))[2]",
    "date": "UPDATE t SET day = greatest(day, current_date) + 1",
    "record": "UPDATE t SET share = ROW(coalesce((share).mine, 0) + random(1, 1000000), 1)",
    "money": "UPDATE t SET cash = cash + random(1, 1000000)::money",
    "epoch": f"UPDATE t SET n = greatest(n, {EPOCH}) + 3600",
    "epoch-milliseconds": f"UPDATE t SET n = greatest(n, {EPOCH} * 1000) + 3600000",
    "expiry-with-jitter": "UPDATE t SET at = greatest(at, now()) + '30 days' + random() * interval '1 hour'",
    "range": "UPDATE t SET span = tstzrange(now(), greatest(upper(span), now()) + '1 day')",
    "former-token": "UPDATE t SET former = token, token = gen_random_uuid()",
    "text-appended": "UPDATE t SET note = note || ' ' || now()",
    "text-prepended": "UPDATE t SET note = '[' || gen_random_uuid() || ']' || note",
    "text-inserted": "UPDATE t SET note = replace(note, '</log>', '<e>' || gen_random_uuid() || '</e></log>')",
    "bytes-appended": "UPDATE t SET blob = blob || uuid_send(gen_random_uuid())",
    "hstore-counter": "UPDATE t SET pairs = hstore(ARRAY['n', ((pairs->'n')::int + 1)::text, 'at', now()::text])",
    "hstore-expiry": "UPDATE t SET pairs = hstore('to', (greatest((pairs->'to')::timestamptz, now()) + '1 day')::text)",
    "hstore-random-key": "UPDATE t SET pairs = pairs || hstore(gen_random_uuid()::text, 'x')",
    "json-counter": "UPDATE t SET doc = jsonb_build_object('n', (doc->'n')::int + 1, 'at', now())",
    "json-random-key": "UPDATE t SET doc = doc || jsonb_build_object(gen_random_uuid(), 1)",
    "latest-three": "UPDATE t SET list = list[2:] || random(10, 1000000)",
    "rotation": "UPDATE t SET list = list[2:] || list[1]",
    "keyless-counter": "UPDATE keyless SET n = n + 1, at = now()",
    "keyless-shift": "UPDATE keyless SET n = n + 1",
    "keyless-insert": "INSERT INTO keyless VALUES ('a', 1)",
    "keyless-pop": "DELETE FROM keyless WHERE ctid = (SELECT min(ctid) FROM keyless)",
    "composite-key": "INSERT INTO lines VALUES (1, 'c', 1) ON CONFLICT (cart, item) DO UPDATE SET n = lines.n + 1",
    "moved-key": "UPDATE lines SET cart = cart + 1",
    "shifted-keys": "UPDATE ranked SET place = place + 1",
    "swapped-keys": "UPDATE ranked SET place = 3 - place WHERE place < 3",
    "next-version": "WITH old AS (DELETE FROM versions RETURNING n) INSERT INTO versions (n) SELECT n + 1 FROM old",
    "random-row": f"UPDATE few SET taken = true WHERE id = {ANY_FREE}",
    "random-pop": f"DELETE FROM few WHERE id = {ANY_FREE}",
    "many-bonuses": "UPDATE many SET n = n + random(0, 1)",
    "many-coins-and-a-counter": "UPDATE many SET flag = random() < 0.5, n = n + (id = 7)::int",
    "notify": "SELECT pg_notify('paid', 'order:' || gen_random_uuid())",
}
HARMLESS = {
    "stamp": "UPDATE t SET flag = true, at = now()",
    "stamp-in-seconds": "UPDATE t SET at = date_trunc('second', now()), note = localtime(0)",
    "epoch": f"UPDATE t SET n = {EPOCH} + 3600",
    "epoch-microseconds": f"UPDATE t SET n = {EPOCH} * 1000000",
    "expiry-with-jitter": "UPDATE t SET at = now() + '30 days' + random() * interval '1 hour'",
    "date": "UPDATE t SET day = current_date + 30, at = now()",
    "range": "UPDATE t SET span = tstzrange(now(), now() + '1 day')",
    "open-range": "UPDATE t SET span = tstzrange(now(), NULL)",
    "sentence": "UPDATE t SET note = format('paid 100 at %s, ref %s', now(), gen_random_uuid())",
    "base64": "UPDATE t SET note = encode(sha256(random()::text::bytea), 'base64')",
    "hstore": "UPDATE t SET pairs = pairs || hstore('at', now()::text)",
    "json-random-key": "UPDATE t SET doc = jsonb_build_object(gen_random_uuid(), 1)",
    "shuffle": f"UPDATE t SET list = {SHUFFLED.format('1,2,3,4,5,6')}",
    "keyless-stamp": "UPDATE keyless SET at = now()",
    "keyless-replace": "DELETE FROM keyless; INSERT INTO keyless VALUES ('a', 1, now()), ('a', 1, now())",
    "composite-key": "INSERT INTO lines VALUES (1, 'c', 1, now()) ON CONFLICT (cart, item) DO UPDATE SET at = now()",
    "reinsert": "DELETE FROM lines; INSERT INTO lines VALUES (1, 'b', 2, now()), (1, 'c', 1, now())",
    "reinsert-with-a-new-key": "DELETE FROM versions; INSERT INTO versions (n) VALUES (2)",
    "random-key": "UPDATE versions SET id = gen_random_uuid()",
    "reordering": "UPDATE ranked SET place = position(name IN 'cab')",
    "many-coins": "UPDATE many SET flag = random() < 0.5",
    "many-nulls": "UPDATE many SET note = CASE WHEN random() < 0.5 THEN 'x' END",
    "many-words": "UPDATE many SET note = format('group %s ref %s', random(0, 1), gen_random_uuid())",
    "restarted-ids": "TRUNCATE log RESTART IDENTITY; INSERT INTO log (at) VALUES (now()), (now())",
}
# The first attempt is rolled back, and the second commits.
ONCE = {
    "random-row": f"UPDATE few SET taken = true WHERE id = {ANY_FREE}",
    "random-pop": f"DELETE FROM few WHERE id = {ANY_FREE}",
    "many-bonuses": "UPDATE many SET n = n + random(0, 1)",
    "many-new-coins": "INSERT INTO log (flag) SELECT nullif(random() < 0.5, true) FROM generate_series(1, 200)",
    "random-order": "INSERT INTO log (note, at) SELECT n, now() + n * interval '1 day' "
    "FROM generate_series(1, 30) n ORDER BY random()",
    "serial-in-a-payload": "INSERT INTO log DEFAULT VALUES; SELECT pg_notify('paid', 'log:' || lastval() || ':100')",
    "transaction-id": "INSERT INTO log (note) VALUES (pg_current_xact_id())",
}
# The same, but the second sends the other value.
WRONG_VALUE = {
    "sentence": ("INSERT INTO log (note) VALUES ('paid {} at ' || now())", 100, 200),
    "payload": ("SELECT pg_notify('paid', gen_random_uuid() || ':{}')", 100, 200),
    "under-a-random-key": ("UPDATE t SET doc = jsonb_build_object(gen_random_uuid(), '{{\"n\": {}}}'::json)", 1, 2),
    "in-a-shuffle": (f"UPDATE t SET list = {SHUFFLED}", "1,2,3,4,5,6", "1,2,3,4,5,5"),
    "bound": ("UPDATE t SET band = '{}'", "(1,2)", "(1,2]"),
    "side-of-a-record": ("UPDATE t SET share = '{}'", "(5,)", "(,5)"),
    "json-key": ("UPDATE t SET doc = '{{\"{}\": null}}'", "a", "b"),
    "expiry": ("UPDATE t SET at = now() + '{} days'", 30, 60),
    "null": ("UPDATE t SET flag = true, token = {}", "gen_random_uuid()", "NULL"),
    "first-of-shifted-keys": ("UPDATE ranked SET place = place + 1, name = replace(name, 'a', '{}')", "x", "y"),
    "among-many-coins": ("UPDATE many SET flag = random() < 0.5, n = (id = 7)::int * {}", 1, 2),
}
KEYS = {"listen": ["paid"]}
STARTUP = """
CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY);
CREATE TABLE IF NOT EXISTS items (id int GENERATED ALWAYS AS IDENTITY, of int REFERENCES orders)
"""
ORDER = "INSERT INTO orders DEFAULT VALUES; INSERT INTO items (of) VALUES (lastval())"
RESERVE, RELEASE = "INSERT INTO log (note) VALUES ('held'); UPDATE t SET n = n + 1", "DELETE FROM log"


def rolled_back_first(sql, then=None):
    retry = {"reworded": ["BEGIN", then, "COMMIT"]} if then else {}
    return one_write(SETUP, ["BEGIN", sql, "COMMIT"], ["drop-request"], KEYS, **retry)


CASES = {
    **{f"harmful-{name}": ("duplicate", one_write(SETUP, sql, keys=KEYS)) for name, sql in HARMFUL.items()},
    **{f"harmless-{name}": ("once", one_write(SETUP, sql)) for name, sql in HARMLESS.items()},
    **{f"once-{name}": ("once", rolled_back_first(sql)) for name, sql in ONCE.items()},
    **{
        f"wrong-{name}": ("misreported", rolled_back_first(sql.format(meant), sql.format(sent)))
        for name, (sql, meant, sent) in WRONG_VALUE.items()
    },
    "tables-made-at-startup": ("once", one_write(SETUP, [STARTUP, "BEGIN", ORDER, "COMMIT"], ["drop-request"])),
    "compensated": ("none", one_write(SETUP, RESERVE, reworded=[f"{RELEASE}; UPDATE t SET n = n - 1", "SELECT 1/0"])),
    "half-compensated": ("partial", one_write(SETUP, RESERVE, reworded=[RELEASE, "SELECT 1/0"])),
    "many-coins-lost": ("lost", rolled_back_first(HARMLESS["many-coins"], "SELECT")),
    "stamp-lost": ("lost", rolled_back_first("UPDATE t SET at = now()", "SELECT")),
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play_each(tmp_path_factory.mktemp("ordinary"), {name: text for name, (_, text) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_the_outcome(played, name):
    assert outcomes(played[name]) == {"it": CASES[name][0]}
    assert played[name].intents[0].faults[0].fired
