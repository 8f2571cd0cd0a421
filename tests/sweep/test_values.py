"""Ordinary writes behind a plain retry loop: each is judged by how its rows end, with nothing ignored."""

import itertools
import random
import secrets
import time
import uuid

import pytest
from psycopg.types.json import Jsonb

from support.programs import claim, retrying, sending

SCHEMA = """
CREATE TABLE keys (key text PRIMARY KEY);
CREATE TABLE wallets (id int PRIMARY KEY, balance numeric, changed timestamp);
CREATE TABLE orders (id serial PRIMARY KEY, ref text, total int, shard int, facts jsonb);
CREATE TABLE meters (name text PRIMARY KEY, calls int);
CREATE TABLE logins (id int PRIMARY KEY, expires timestamp, token text, facts jsonb, stage uuid);
CREATE TABLE coupons (id int PRIMARY KEY, used timestamptz);
INSERT INTO wallets VALUES (1, 500);
INSERT INTO logins VALUES (1, NULL, 'old', '{"events": []}', md5('')::uuid);
INSERT INTO coupons SELECT generate_series(1, 4);
INSERT INTO orders (ref) VALUES ('old');
"""
REPLACE = "DELETE FROM orders", "INSERT INTO orders (ref) VALUES ('a'), ('b')"


def once_per_key(sql, values):
    """`values` is told how many attempts there have been, as state that is kept in memory would be."""

    def program(url):
        attempts = itertools.count(1)

        def attempt(connection, key):
            number = next(attempts)
            if claim(connection, key):
                connection.execute(sql, values(number))

        plain(attempt)(url)

    return program


def plain(attempt):
    return retrying(attempt, autocommit=False, options="-c TimeZone=Asia/Kathmandu")


def sql(*statements):
    return plain(sending(*statements))


PROGRAMS = {
    "the next coupon": (
        sql("UPDATE coupons SET used = now() WHERE id = (SELECT min(id) FROM coupons WHERE used IS NULL)"),
        "duplicate",
    ),
    "the next uuid": (sql("UPDATE logins SET stage = md5(stage::text)::uuid"), "duplicate"),
    "an upsert that adds": (
        sql("INSERT INTO meters VALUES ('a', 1) ON CONFLICT (name) DO UPDATE SET calls = meters.calls + 1"),
        "duplicate",
    ),
    "an extended expiry": (
        sql("UPDATE logins SET expires = greatest(expires, now()) + interval '1 minute'"),
        "duplicate",
    ),
    "an appended event": (
        sql("UPDATE logins SET facts = jsonb_insert(facts, '{events,0}', to_jsonb(random()))"),
        "duplicate",
    ),
    "a random bonus": (sql("UPDATE wallets SET balance = balance + 1 + random()"), "duplicate"),
    "children that two attempts replace at once": (sql(*REPLACE), "duplicate"),
    "a balance kept in memory": (
        once_per_key("UPDATE wallets SET balance = %s, changed = now()", lambda n: [500 + 100 * n]),
        "misreported",
    ),
    "a growing batch": (
        once_per_key("INSERT INTO orders (ref, total) VALUES (%s, %s)", lambda n: [secrets.token_hex(), n]),
        "misreported",
    ),
    "an amount in JSON": (
        once_per_key(
            "INSERT INTO orders (facts) VALUES (%s)",
            lambda n: [Jsonb({"id": str(uuid.uuid4()), "at": time.time(), "data": {"n": n}})],
        ),
        "misreported",
    ),
    "a renewed session": (sql("UPDATE logins SET expires = now() + interval '1 hour'"), None),
    "a short lease": (sql("UPDATE logins SET expires = now() + interval '2 seconds' WHERE expires IS NULL"), None),
    "a stamp in JSON": (sql("UPDATE logins SET facts = jsonb_build_object('at', now())"), None),
    "a rotated token": (sql("UPDATE logins SET token = md5(random()::text)"), None),
    "children replaced under a lock": (sql("SELECT FROM wallets FOR UPDATE", *REPLACE), None),
    "a value made from a sequence": (
        once_per_key("INSERT INTO orders (ref) VALUES ('R-' || nextval('orders_id_seq'))", lambda n: None),
        None,
    ),
    "a coarse clock": (
        once_per_key("INSERT INTO orders (ref) VALUES (%s)", lambda n: [time.strftime("%H:%M:%S")[:-1]]),
        None,
    ),
    "one of two values": (
        once_per_key("INSERT INTO orders (shard) VALUES (%s)", lambda n: [random.randrange(2)]),
        None,
    ),
}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    path = tmp_path_factory.mktemp("values") / "schema.sql"
    path.write_text(SCHEMA)
    return path


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_outcome(sweep, name):
    program, outcome = PROGRAMS[name]
    result = sweep(program, quick=True)
    assert (result.verdict, {problem.outcome for problem in result.problems}) == (
        ("unsafe", {outcome}) if outcome else ("safe", set())
    )
