"""Writes whose harm, or lack of it, shows only in their values. Each is played on a real server and retried."""

import pytest

from indoubt.truth.describing import describe_differences
from indoubt.truth.judge import judge
from support.playing import one_write, outcomes, play_each

SETUP = """
CREATE TABLE wallets (id int PRIMARY KEY, balance numeric, updated_at STAMP);
INSERT INTO wallets VALUES (1, 500);
CREATE TABLE orders (id bigserial PRIMARY KEY, ref text, total numeric, shard int, placed text);
CREATE TABLE outbox (id bigserial PRIMARY KEY, payload jsonb);
CREATE TABLE usage (day date PRIMARY KEY, calls int);
CREATE TABLE sessions (id int PRIMARY KEY, expires STAMP, token text, meta jsonb);
INSERT INTO sessions VALUES (1, NULL, 'old', '{"events": []}');
CREATE TABLE vouchers (id int PRIMARY KEY, used_at STAMP);
INSERT INTO vouchers SELECT generate_series(1, 5);
CREATE TABLE stages AS SELECT md5(n::text)::uuid AS id, md5((n + 1)::text)::uuid AS next FROM generate_series(1, 5) n;
CREATE TABLE deals (id int PRIMARY KEY, stage uuid);
INSERT INTO deals VALUES (1, md5('1')::uuid);
CREATE TABLE tags (id bigserial PRIMARY KEY, deal int, name text);
INSERT INTO tags (deal, name) VALUES (1, 'old');
"""
REPLACE = "DELETE FROM tags WHERE deal = 1; INSERT INTO tags (deal, name) VALUES (1, 'a'), (1, 'b')"
SET_BALANCE = "UPDATE wallets SET balance = {}, updated_at = now()"
ORDER = "INSERT INTO orders (ref, total) VALUES (md5(random()::text), {})"
EVENT = """INSERT INTO outbox (payload) VALUES (jsonb_build_object(
    'id', gen_random_uuid(), 'at', extract(epoch FROM now()), 'data', jsonb_build_object('amount', {})))"""


def twice(sql):
    """Both attempts commit."""
    return {"sql": sql, "faults": ["drop-reply"]}


def rolled_back_first(sql, then=None):
    """The first attempt runs and uses up serial numbers, but only the second commits."""
    retry = {"reworded": ["BEGIN", then, "COMMIT"]} if then else {}
    return {"sql": ["BEGIN", sql, "COMMIT"], "faults": ["drop-request"], **retry}


WRITES = {
    "next-voucher": ("duplicate", twice(
        "UPDATE wallets SET balance = 600;"
        "UPDATE vouchers SET used_at = now() WHERE id = (SELECT min(id) FROM vouchers WHERE used_at IS NULL)")),
    "next-stage": ("duplicate", twice("UPDATE deals SET stage = (SELECT next FROM stages WHERE id = stage)")),
    "upsert": ("duplicate", twice(
        "INSERT INTO usage VALUES ('2027-01-01', 1) ON CONFLICT (day) DO UPDATE SET calls = usage.calls + 1")),
    "extend-expiry": ("duplicate", twice("UPDATE sessions SET expires = greatest(expires, now()) + '30 days'")),
    "extend-by-an-hour": ("duplicate", twice("UPDATE sessions SET expires = greatest(expires, now()) + '1 hour'")),
    "append-event": ("duplicate", twice(
        "UPDATE sessions SET meta = jsonb_insert(meta, '{events,-1}', to_jsonb(gen_random_uuid()), true)")),
    "random-bonus": ("duplicate", twice("UPDATE wallets SET balance = balance + random(1, 1000000)")),
    # The first commit is held, so the retry's DELETE cannot see the rows that it is to replace.
    "replace-children": ("duplicate", {
        "sql": f"{REPLACE}; SELECT indoubt.gate('commit')", "faults": ["abandon"], "timeout": "blocked",
        "retry": "at-once", "keys": {"gates": {"commit": "it attempt 2 blocked"}}}),
    "in-memory": ("misreported", rolled_back_first(SET_BALANCE.format(600), SET_BALANCE.format(700))),
    "growing-batch": ("misreported", rolled_back_first(ORDER.format(100), ORDER.format(200))),
    "amount-in-json": ("misreported", rolled_back_first(EVENT.format(100), EVENT.format(200))),
    "same-amount-in-json": ("once", rolled_back_first(EVENT.format(100), EVENT.format("100.0"))),
    "renew": ("once", twice("UPDATE sessions SET expires = now() + '1 hour'")),
    "stamp-in-json": ("once", twice("UPDATE sessions SET token = 'done', meta = jsonb_build_object('at', now())")),
    "rotate-token": ("once", twice("UPDATE sessions SET token = gen_random_uuid()")),
    "short-lease": ("once", twice("UPDATE sessions SET expires = now() + '2 seconds' WHERE expires IS NULL")),
    "derived-from-id": ("once", rolled_back_first(
        "INSERT INTO orders (total) VALUES (100); UPDATE orders SET ref = 'ORD-' || to_char(id, 'FM00000');"
        "INSERT INTO outbox (payload) SELECT jsonb_build_object('order', id, 'amount', 100) FROM orders")),
    "coarse-clock": ("once", rolled_back_first(
        "INSERT INTO orders (total, placed) VALUES (100, to_char(now(), 'DD.MM.YYYY HH24:MI'))")),
    "random-shard": ("once", rolled_back_first("INSERT INTO orders (total, shard) VALUES (100, random(0, 3))")),
    "replace-children-locked": ("once", {
        "sql": f"SELECT FROM deals FOR UPDATE; {REPLACE}; SELECT indoubt.gate('commit')", "faults": ["abandon"],
        "timeout": "blocked", "retry": "at-once", "keys": {"gates": {"commit": "it attempt 2 blocked"}}}),
}  # fmt: skip
LOCAL = SETUP.replace("STAMP", "timestamp")
ZONES = {
    "timestamptz": (SETUP.replace("STAMP", "timestamptz"), {}),
    "zone-of-the-database": (f"{LOCAL} ALTER DATABASE :DBNAME SET TimeZone = 'Asia/Kathmandu'", {}),
    "zone-of-the-config": (LOCAL, {"configs": [{"west": {"TimeZone": "America/Phoenix"}}]}),
}


@pytest.fixture(scope="module", params=ZONES)
def played(request, tmp_path_factory):
    setup, keys = ZONES[request.param]
    scenarios = {
        name: one_write(setup, **write | {"keys": keys | write.get("keys", {})}) for name, (_, write) in WRITES.items()
    }
    return play_each(tmp_path_factory.mktemp("values"), scenarios)


@pytest.mark.parametrize("name", WRITES)
def test_the_outcome(played, name):
    assert outcomes(played[name]) == {"it": WRITES[name][0]}
    assert played[name].intents[0].faults[0].fired


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("in-memory", "wallets[id=1].balance: clean 600, now 700"),
        ("upsert", "usage[day=2027-01-01].calls: clean 1, now 2"),
        ("amount-in-json", "outbox[id=2].payload.data.amount: clean 100, now 200"),
        ("append-event", "sessions[id=1].meta.events: clean 1 element, now 2 elements"),
    ],
)
def test_the_report_shows_the_one_cell_that_decided(played, name, line):
    truth = judge(played[name])["it"]
    assert describe_differences(truth.differences, truth.intended, played[name].tables) == [line]
