"""Which tables and columns a name in `ignore` or `watch` stands for."""

import pytest

from indoubt.errors import BadInput
from indoubt.recording import Change
from indoubt.truth.scope import Scope, unknown_name
from support.playing import one_write, outcomes, play

COLUMNS = {"jobs": ["id", "seen_at"], "job_log": ["id"], "audit.jobs": ["id", "made_at"], "a+b": ["id"]}
ALL = {f"{table}.{column}" for table, columns in COLUMNS.items() for column in columns}


def counted(scope):
    inserts = (Change(table=table, op="insert", new=dict.fromkeys(columns)) for table, columns in COLUMNS.items())
    return {f"{seen.table}.{column}" for seen in map(scope.visible, inserts) if seen for column in seen.new}


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("jobs", {"jobs.id", "jobs.seen_at"}),
        ("jobs.*", {"jobs.id", "jobs.seen_at"}),
        ("public.jobs.id", {"jobs.id"}),
        ("job*", {"jobs.id", "jobs.seen_at", "job_log.id"}),
        ("*_log", {"job_log.id"}),
        ("audit.*", {"audit.jobs.id", "audit.jobs.made_at"}),
        ("public.*", ALL - {"audit.jobs.id", "audit.jobs.made_at"}),
        ("*.*_at", {"jobs.seen_at", "audit.jobs.made_at"}),
        ("a+b", {"a+b.id"}),
        ("*", ALL),
        ("job", set()),
        ("j.bs", set()),
        ("seen_at", set()),
    ],
)
def test_what_a_name_stands_for(name, meant):
    assert counted(Scope(watch=[name])) == meant
    assert counted(Scope(ignore=[name])) == ALL - meant
    assert (unknown_name(name, COLUMNS) is None) == bool(meant)


def test_ignore_narrows_watch():
    assert counted(Scope(ignore=["*.id"], watch=["jobs"])) == {"jobs.seen_at"}


def test_a_scenario_may_ignore_by_pattern_but_not_by_one_that_matches_nothing(tmp_path):
    setup = "CREATE TABLE t (n int, hit_count int); INSERT INTO t VALUES (0, 0); CREATE TABLE t_log (n int)"
    sql = "UPDATE t SET n = 1, hit_count = hit_count + 1; INSERT INTO t_log VALUES (1)"
    ignored = {"both": ["*_log", "*.hit*"], "one": ["*_log"]}
    played = play(tmp_path, **{name: one_write(setup, sql, keys={"ignore": names}) for name, names in ignored.items()})
    assert [outcomes(played[f"{name}/retry/default"])["it"] for name in ignored] == ["once", "duplicate"]
    with pytest.raises(BadInput, match=r'unknown table or column "\*_logs"'):
        play(tmp_path, both=one_write(setup, sql, keys={"ignore": ["*_logs"]}))
