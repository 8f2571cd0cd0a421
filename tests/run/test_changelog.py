"""The change-log reader against what a real server prints, and against noise."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from psycopg import sql

from indoubt.errors import CouldNotJudge
from indoubt.recording import Change
from indoubt.run.changelog import read_line
from support import live

TRAPS = ["'", '"', "\\", "\n", " ", "]:", "[", ".", ", ", ": INSERT:", " new-tuple: ", "null", "unchanged-toast-datum"]
PIECES = st.sampled_from(TRAPS) | st.characters(codec="utf-8", exclude_characters="\0")
TEXT = st.lists(PIECES, max_size=6).map("".join)
NAMES = TEXT.filter(lambda name: 0 < len(name.encode()) <= 60 and not name.startswith("pg_") and name != "public")
VALUES = st.none() | TEXT


@pytest.fixture(scope="module")
def changes_of():
    with live.server() as (_, connection):
        connection.execute("SELECT pg_create_logical_replication_slot('slot', 'test_decoding')")

        def run(*statements):
            for statement in statements:
                connection.execute(statement)
            lines = connection.execute(
                "SELECT data FROM pg_logical_slot_get_changes('slot', NULL, NULL, 'include-xids', '0')"
            )
            return [change for (line,) in lines if line not in ("BEGIN", "COMMIT") for change in read_line(line)]

        yield run


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    NAMES, NAMES, NAMES, st.lists(st.tuples(NAMES, VALUES, VALUES), min_size=1, max_size=3, unique_by=lambda c: c[0])
)
def test_any_names_and_values_are_read_back(changes_of, schema, table, kind, columns):
    def compose(text, *parts):
        return sql.SQL(text).format(*parts).as_string()

    def each(text, values):
        return sql.SQL(", ").join(sql.SQL(text).format(sql.Identifier(n), v) for n, v in values.items())

    old, new = ({column[0]: column[side] for column in columns} for side in (1, 2))
    name, domain = sql.Identifier(schema, table), sql.Identifier(schema, kind + "!")
    found = changes_of(
        compose("CREATE SCHEMA {}; CREATE DOMAIN {} AS text", sql.Identifier(schema), domain),
        compose("CREATE TABLE {} ({})", name, each("{} {}", dict.fromkeys(old, domain))),
        compose("ALTER TABLE {} REPLICA IDENTITY FULL", name),
        compose("INSERT INTO {} VALUES ({})", name, sql.SQL(", ").join(old.values())),
        compose("UPDATE {} SET {}", name, each("{} = {}", new)),
        compose("DELETE FROM {0}; TRUNCATE {0}; DROP SCHEMA {1} CASCADE", name, sql.Identifier(schema)),
    )
    table = f"{schema}.{table}"
    assert found == [
        Change(table=table, op="insert", new=old),
        Change(table=table, op="update", old=old, new=new),
        Change(table=table, op="delete", old={column: value for column, value in new.items() if value is not None}),
        Change(table=table, op="truncate"),
    ]


def test_arrays_bits_numbers_and_bytes(changes_of):
    [change] = changes_of(
        "CREATE TABLE kinds (a text[], b bit(3), n numeric, f float8, y bytea, t timestamp(0), o bool, j jsonb)",
        """INSERT INTO kinds VALUES (ARRAY['it''s', 'a]:b'], '101', -1.5, 'NaN', 'ab',
           '2030-01-02', true, '{"a": 1}')""",
    )
    assert change.new == {
        "a": "{it's,a]:b}",
        "b": "101",
        "n": "-1.5",
        "f": "NaN",
        "y": "\\x6162",
        "t": "2030-01-02 00:00:00",
        "o": "true",
        "j": '{"a": 1}',
    }


def test_an_unchanged_toasted_value_is_filled_in(changes_of):
    _, change = changes_of(
        "CREATE TABLE big (n int, body text STORAGE EXTERNAL); ALTER TABLE big REPLICA IDENTITY FULL",
        "INSERT INTO big VALUES (1, repeat('x''', 50000))",
        "UPDATE big SET n = 2",
    )
    assert change.old["body"] == change.new["body"] == "x'" * 50000


def test_truncating_several_tables_and_a_table_with_no_columns(changes_of):
    found = changes_of(
        'CREATE TABLE a (); CREATE TABLE "b, c" ()', "INSERT INTO a DEFAULT VALUES", 'TRUNCATE a, "b, c"'
    )
    assert [(change.table, change.op) for change in found] == [("a", "insert"), ("a", "truncate"), ("b, c", "truncate")]


def test_a_message_in_the_wal_is_an_effect(changes_of):
    found = changes_of("SELECT pg_logical_emit_message(true, 'outbox', E'a\\nb')")
    assert found == [Change(table="outbox", op="notify", new={"payload": "a\nb"})]


@pytest.mark.parametrize("statement", ["UPDATE {} SET n = 2", "DELETE FROM {}"])
def test_a_change_with_no_old_row_is_refused_by_name(changes_of, statement):
    table = f"bare_{statement[0].lower()}"
    with pytest.raises(CouldNotJudge, match=f"{table} does not have REPLICA IDENTITY FULL"):
        changes_of(f"CREATE TABLE {table} AS SELECT 1 AS n", statement.format(table))


LINE = "table public.t: UPDATE: old-key: a[text]:'x' \"b c\"[integer[]]:'{1}' new-tuple: a[text]:null \"b c\"[bit]:B'1'"


@settings(max_examples=1000, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(LINE)), st.integers(0, 12), TEXT)
def test_a_damaged_line_is_read_or_refused_but_never_dropped(at, length, noise):
    with suppress(CouldNotJudge):
        assert read_line(LINE[:at] + noise + LINE[at + length :])
