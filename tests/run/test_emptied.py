"""Rows that go with a TRUNCATE, or with their table, are part of the effect."""

import pytest

from indoubt.truth.judge import judge
from support.playing import one_write, outcomes, play_each

SETUP = """
CREATE TABLE a (n int PRIMARY KEY, note text); INSERT INTO a VALUES (1), (2);
CREATE TABLE b (n int); INSERT INTO b VALUES (3), (3);
CREATE TABLE child (n int REFERENCES a); INSERT INTO child VALUES (NULL);
CREATE TABLE parts (n int) PARTITION BY LIST (n);
CREATE TABLE low PARTITION OF parts FOR VALUES IN (4); CREATE TABLE high PARTITION OF parts DEFAULT;
INSERT INTO parts VALUES (4), (5);
CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 6 AS n;
CREATE TABLE guarded AS SELECT 7 AS n; CREATE RULE keep AS ON DELETE TO guarded DO INSTEAD NOTHING;
"""
# The SQL, and the rows that it destroys with no DELETE.
DESTROYS = {
    "truncate": ("TRUNCATE b", ["b 3", "b 3"]),
    "two-tables": ("TRUNCATE b, s.t", ["b 3", "b 3", "s.t 6"]),
    "cascade": ("TRUNCATE a CASCADE", ["a 1", "a 2", "child None"]),
    "one-partition": ("TRUNCATE low", ["parts 4"]),
    "all-partitions": ("TRUNCATE parts", ["parts 4", "parts 5"]),
    "drop": ("DROP TABLE b", ["b 3", "b 3"]),
    "drop-a-partition": ("DROP TABLE high", ["parts 5"]),
    "drop-all-partitions": ("DROP TABLE parts", ["parts 4", "parts 5"]),
    "drop-schema": ("DROP SCHEMA s CASCADE", ["s.t 6"]),
    "renamed": (["ALTER TABLE b RENAME TO old", "DROP TABLE old"], ["old 3", "old 3"]),
    "renamed-in-one-commit": ("ALTER TABLE b RENAME TO old; TRUNCATE old", ["old 3", "old 3"]),
    "name-taken-over": ("ALTER TABLE b RENAME TO old; CREATE TABLE b (n int); DROP TABLE b", []),
    "changed-first": (
        "DELETE FROM a WHERE n = 1; UPDATE a SET n = 8; INSERT INTO a VALUES (9); DROP TABLE a CASCADE", ["a 8", "a 9"]
    ),
    "one-of-equal-rows-first": ("DELETE FROM b WHERE ctid = '(0,1)'; TRUNCATE b", ["b 3"]),
    "twice": ("TRUNCATE b; INSERT INTO b VALUES (9); TRUNCATE b", ["b 3", "b 3", "b 9"]),
    "rolled-back-first": (["BEGIN; DELETE FROM b; ROLLBACK", "TRUNCATE b"], ["b 3", "b 3"]),
    "guarded": ("TRUNCATE guarded", ["guarded 7"]),
}  # fmt: skip
RESET = "DROP SCHEMA s CASCADE; CREATE SCHEMA s; CREATE TABLE s.t (n int); INSERT INTO s.t VALUES (1)"
MOVE = "CREATE TEMP TABLE x AS TABLE b; TRUNCATE b; DELETE FROM s.t; INSERT INTO s.t TABLE x"
OUTCOMES = {
    "claimed-truncate": ("once", one_write(SETUP, "TRUNCATE b", claims={"b": {"truncate": 1}})),
    "claimed-deletes": ("once", one_write(SETUP, "TRUNCATE b", claims={"b": {"delete": 2}})),
    "more-than-claimed": ("misreported", one_write(SETUP, "TRUNCATE b", [], claims={"b": {"delete": 1}})),
    "unclaimed-reset": ("misreported", one_write(SETUP, RESET, [], claims={"s.t": {"insert": 1}})),
    "reset-again": ("once", one_write(SETUP, RESET)),
    "truncate-for-delete": ("once", one_write(SETUP, "DELETE FROM b", ["drop-request"], reworded="TRUNCATE b")),
    "other-partition": ("misreported", one_write(SETUP, "TRUNCATE low", ["drop-request"], reworded="TRUNCATE high")),
    "moved-rows-wiped": ("duplicate", one_write(SETUP, MOVE)),
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    scenarios = {name: one_write(SETUP, sql, []) for name, (sql, _) in DESTROYS.items()}
    return play_each(tmp_path_factory.mktemp("emptied"), scenarios | {n: text for n, (_, text) in OUTCOMES.items()})


@pytest.mark.parametrize("name", DESTROYS)
def test_each_destroyed_row_has_a_delete(played, name):
    assert outcomes(played[name]) == {"it": "once"}
    changes = [change for commit in played[name].transactions for change in commit.changes if change.implied]
    assert sorted(f"{change.table} {change.old.get('n')}" for change in changes) == DESTROYS[name][1]


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_outcome(played, name):
    assert outcomes(played[name]) == {"it": OUTCOMES[name][0]}


def test_the_effect_counts_them(played):
    assert judge(played["unclaimed-reset"])["it"].effect["s.t"]["delete"] == 1
