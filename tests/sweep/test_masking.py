"""Reports are uploaded as CI artefacts, so they hold no secret and no data that the run left alone."""

import pytest

from indoubt.sweep.masking import Masker

TOKEN = "tok_" + "9c41e7" * 12


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://app:hunter22@db/shop",
        "redis://:hun@ter22@cache",
        "host=db password=hunter22 user=app",
        "Server=db;Pwd=hunter22;Database=shop",
        "jdbc:postgresql://db/shop?password=hunter22&ssl=true",
        "LINE 1: ALTER ROLE app PASSWORD 'it''s hunter22'",
        '{"password": "hunter22"}',
        "{'Authorization': 'Bearer hunter22'}",
        "authorization: Basic aHVudGVyMjI=hunter22",
        "X-Api-Key: hunter22",
        "mysql --password hunter22",
        "Authorization: ApiKey hunter22",
        "[(b'authorization', b'Basic hunter22')]",
        "map[Authorization:[Basic hunter22]]",
        "password: hunter22",
        "postgresql://app:hun/ter22@db",
        "password=hun&ter22",
        '{"api_key": "hunter22"}',
        "GET /pay?access_token=hunter22",
        "pay --api-key hunter22",
        "curl -u ada:hunter22",
        "env STRIPE_KEY=hunter22 python pay.py",
    ],
)
def test_a_secret_is_known_by_its_place(text):
    assert "ter22" not in Masker({}).text(text)


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE ROLE app LOGIN PASSWORD $$hunter22$$",
        "DO $d$BEGIN EXECUTE 'ALTER ROLE app PASSWORD ''hunter22'''; END$d$",
        "INSERT INTO users (name, password_hash) VALUES ('ada', 'hunter22')",
        "UPDATE users SET hash = crypt('hunter22', gen_salt('bf'))",
    ],
)
def test_a_statement_that_speaks_of_a_password_shows_no_literal(sql):
    assert "hunter22" not in Masker({}).sql(sql)


def test_what_is_no_secret_stays_readable():
    masker = Masker(
        {"PWD": "/srv/shop", "OLDPWD": "/srv", "USE_TOKEN": "true", "DB_PASSWORD": "postgres", "KEYBOARD": "dvorak"}
    )
    text = "postgresql://db/shop in /srv/shop: true, dvorak. INSERT INTO keys (key) VALUES ('order-17')"
    assert masker.text(text) == text
    assert masker.text("logged in with postgres") == "logged in with ***"


def test_no_file_and_no_line_holds_a_secret_or_a_column_that_was_only_read(cli, script, tmp_path):
    (tmp_path / "people.sql").write_text(
        "CREATE TABLE people (id int PRIMARY KEY, diagnosis text, visits int, note text);"
        "CREATE TABLE logins (access_token text);"
        "INSERT INTO people VALUES (1, 'private-one', 0), (2, 'private-two', 0)"
    )
    program = script("""
        import os, psycopg
        print(os.environ["DATABASE_URL"], os.environ["STRIPE_KEY"], os.environ["OTHER_SECRET"], flush=True)
        with psycopg.connect() as db:
            db.execute("SELECT diagnosis FROM people WHERE id = 1")
            db.execute("ALTER ROLE indoubt_confirm PASSWORD 'role-secret'")
            db.execute("DELETE FROM people WHERE id = 2")
            save = "UPDATE people SET visits = visits + 1, note = concat(note, %b::text), diagnosis = %s"
            db.execute(save, [os.environ["STRIPE_KEY"], "private-" + "one"])
            db.execute("INSERT INTO logins VALUES (%s), (%s)", ["first-" + "login", "second-" + "login"])
    """)
    arguments = "--quick", "--rerun", "1", "--env", "OTHER_SECRET=given-on-the-line", "--", *program
    ended = cli(*arguments, setup=("--setup", "people.sql"), STRIPE_KEY=TOKEN)
    written = ended.out + ended.err + "".join(path.read_text() for path in (tmp_path / "out").rglob("*.*"))
    assert "people[id=1].visits: clean 1, now 2" in ended.out
    assert "postgresql://postgres:***@127.0.0.1" in ended.out
    leaks = [TOKEN[:12], TOKEN[:12].encode().hex(), "given-on-the-line", "role-secret", "private-one", "private-two"]
    leaks += ["first-login", "second-login"]
    assert [leak for leak in leaks if leak in written] == []
