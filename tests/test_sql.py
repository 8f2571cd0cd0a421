"""The tokenizer, against literal text and against what a real server makes of the same text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indoubt.sql import copies, is_begin, is_commit, keywords, statements, tokens, transaction_named
from support import live

TRAPS = ["'", '"', "\\", "\n", "\r", " ", ";", "--", "/*", "*/", "$", "$$", "$a$", "$1", "(", ")", "e", "é", "1", "end"]
TEXT = st.lists(st.sampled_from(TRAPS), max_size=8).map("".join)
SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("Set a$b=$12+1.5", ["word set", "word a$b", "sign =", "param $12", "sign +", "number 1.5"]),
        ("""'it''s' "A""b" $x$ $$ $x$""", ["text it's", 'name A"b', "body  $$ "]),
        ("a -- b\rc /* d /* e */ f */ g", ["word a", "word c", "word g"]),
        (r"'\' E'\'' x", ["text \\", "text \\'", "word x"]),
        ("date'x'", ["word date", "text x"]),
        ("a 'b; c", ["word a", "unclosed 'b; c"]),
        ("a /* /* */", ["word a", "unclosed /* /* */"]),
        ("$a$ b $A$", ["unclosed $a$ b $A$"]),
    ],
)
def test_tokens(sql, expected):
    assert [f"{token.kind} {token.content}" for token in tokens(sql)] == expected


@SEEDED
@given(TEXT)
def test_any_text_is_cut_into_pieces_of_itself_in_order(text):
    at = 0
    for token in tokens(text):
        assert token.start >= at
        at = token.start + len(token.source)
        assert text[token.start : at] == token.source != ""
        assert len(token.content) <= len(token.source)


@pytest.fixture(scope="module")
def connection():
    with live.server() as (_, connection):
        yield connection


def spellings(text):
    comment = text.replace("/", "").replace("*", "")
    return st.sampled_from(
        [
            "SELECT '{}'".format(text.replace("'", "''")),
            "SELECT E'{}'".format(text.replace("\\", "\\\\").replace("'", "\\'")),
            f"SELECT $tag${text} $tag$",
            'SELECT 1 AS "x{}"'.format(text.replace('"', '""')),
            f"SELECT /* /* {comment} */ ; */ (2)",
            "SELECT 3 --{}\n".format(text.replace("\n", "").replace("\r", "")),
        ]
    )


@SEEDED
@given(st.lists(TEXT.flatmap(spellings), min_size=1, max_size=4), st.sampled_from([";", " ;; ", ";/* ; */"]))
def test_statements_end_where_the_server_ends_them(connection, parts, between):
    sql = between.join(parts)
    whole = [result.fetchall() for result in connection.execute(sql).results()]
    assert [connection.execute(statement).fetchall() for statement in statements(sql)] == whole
    assert len(whole) == len(parts)


@pytest.mark.parametrize(
    "first",
    [
        "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)",
        "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END",
        "DO $$BEGIN COMMIT; END$$",
        "BEGIN",
    ],
)
def test_a_semicolon_inside_a_statement_does_not_end_it(first):
    assert statements(f"; {first}; END; -- done") == [first, "END"]


def test_nothing_in_quotes_reads_as_a_keyword():
    assert keywords("""; /* x */ SELECT 'COMMIT', "End" """) == ("select", "'COMMIT'", ",", '"End"')


def test_begin_and_commit():
    assert all(map(is_begin, ["begin", "/* x */ START TRANSACTION READ ONLY;"]))
    assert not any(map(is_begin, ["", "BEGIN; DELETE FROM t", "SELECT 'begin'", "beginning"]))
    assert all(map(is_commit, ["COMMIT", "end work;", "commit transaction -- done"]))
    assert not any(map(is_commit, ["", "COMMIT AND CHAIN", "COMMIT PREPARED 'x'", "COMMIT; SELECT 1", '"commit"']))


def test_copy():
    assert copies("copy t (a) FROM /* x */ Stdin WITH (FORMAT csv)", "from", "stdin")
    for other in ("COPY t FROM 'stdin'", "COPY t TO STDOUT", "SELECT * FROM stdin"):
        assert not copies(other, "from", "stdin")


def test_the_name_of_a_prepared_transaction():
    assert transaction_named("BEGIN; PREPARE TRANSACTION 'It''s'", "prepare", "transaction") == "It's"
    assert transaction_named("commit prepared $$It's$$", "commit", "prepared") == "It's"
    assert transaction_named("PREPARE plan AS SELECT 1", "prepare", "transaction") is None
