import pytest

from indoubt import Request
from indoubt.toolkit import episodes, statements

FINE = "UPDATE members SET fines = fines + 5 WHERE card = 1"
UUID = "0b9e7c52-6f0e-4d7b-9d52-1c2f6a8e4b11"


def read(sql, *params):
    return statements(Request(id="q", connection=1, kind="sql", sql=sql, params=list(params), reply=None, at=0))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([FINE], ["update members\n  set fines=fines+5 /* why */ where card=1; -- again"]),
        ([FINE], ["UPDATE members SET fines = fines + $1::numeric(8, 2) WHERE card = $2", "5.00", "1"]),
        ([FINE], ["UPDATE ONLY public.\"members\" AS m SET fines = 5 + m.fines WHERE m.card = '1'"]),
        (["INSERT INTO t (a, b) VALUES (-1, 'it''s')"], ["INSERT INTO t (b, a) VALUES ($$it's$$, $1)", "-1"]),
        (["INSERT INTO t VALUES (1, '2025-01-01 10:00:00+00')"], ["INSERT INTO t VALUES (1, now()) RETURNING *"]),
        (["SELECT fine(1, 5)"], ["select * from Fine($1, $2)", "1", "5"]),
    ],
)
def test_two_wordings_have_one_gist(one, other):
    assert read(*one)[0].gist == read(*other)[0].gist != ()


@pytest.mark.parametrize(
    ("word", "other"), [("+ 5", "+ 6"), ("+ 5", "- 5"), ("= 1", "= 2"), ("members", "staff"), ("SET fines", "SET dues")]
)
def test_another_write_has_another_gist(word, other):
    assert read(FINE)[0].gist != read(FINE.replace(word, other))[0].gist


@pytest.mark.parametrize(
    ("sql", "targets", "opaque"),
    [
        (
            "WITH x AS (DELETE FROM a RETURNING *) INSERT INTO s.b SELECT * FROM x",
            {("a", "delete"), ("b", "insert")},
            0,
        ),
        ("INSERT INTO a VALUES (1) ON CONFLICT (k) DO UPDATE SET n = 2", {("a", "insert")}, False),
        ("COPY a (n) FROM STDIN", {("a", "insert")}, False),
        ("DROP TABLE IF EXISTS a", {("a", "drop")}, False),
        ("TRUNCATE a", {("a", "truncate")}, False),
        ("SELECT count(*) FROM a WHERE note = 'UPDATE b' FOR UPDATE", set(), False),
        ("SELECT pg_xact_status('7')", set(), False),
        ("SELECT fine(1, 5)", set(), True),
        ("CALL sweep()", set(), True),
    ],
)
def test_what_a_statement_writes(sql, targets, opaque):
    [statement] = read(sql)
    assert (statement.targets, statement.opaque) == (targets, opaque)


def test_which_columns_are_derived_from_what_is_stored():
    [statement] = read(
        "UPDATE t SET a = t.a + 1, b = (SELECT x FROM u WHERE y = 1), c = greatest(now(), $1),"
        " d = (SELECT gen_random_uuid()), e = 2 WHERE e = 1",
        "1",
    )
    assert statement.derived == {"a", "b"}


def test_a_semicolon_in_text_ends_nothing():
    said = read("START TRANSACTION; SELECT ';'; DO $x$ BEGIN NULL; END $x$; ROLLBACK TO s; END")
    assert [statement.verb for statement in said] == ["begin", "select", "do", "savepoint", "commit"]


def test_a_bare_key_has_no_gist():
    assert read(f"INSERT INTO seen VALUES ('{UUID}')")[0].gist == ()


@pytest.mark.parametrize(
    ("requests", "fate"),
    [
        ([(FINE, "UPDATE 1")], "committed"),
        ([(FINE, None)], "in doubt"),
        ([(FINE, "57014")], "rolled back"),
        ([(FINE, "57P01")], "in doubt"),
        ([("CALL sweep()", "57014")], "in doubt"),
        ([("POST /send", "409")], "rolled back"),
        ([("BEGIN", "BEGIN+"), (FINE, None)], "open"),
        ([("BEGIN", "BEGIN+"), (FINE, "UPDATE 1+"), ("COMMIT", None)], "in doubt"),
        ([("BEGIN", "BEGIN+"), (FINE, "23514+"), ("COMMIT", "ROLLBACK")], "rolled back"),
        ([(f"BEGIN; {FINE}; PREPARE TRANSACTION 'g'", "PREPARE TRANSACTION")], "open"),
        ([(f"BEGIN; {FINE}; PREPARE TRANSACTION 'g'", None), ("COMMIT PREPARED 'g'", "COMMIT PREPARED")], "committed"),
    ],
)
def test_how_an_episode_ends(case, requests, fate):
    for sql, answer in requests:
        case.send(sql, answer, on=1)
    assert episodes(case.wire)[0].fate == fate
