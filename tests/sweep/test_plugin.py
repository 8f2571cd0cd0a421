"""The plugin in somebody else's test run."""

import os
import re
import subprocess
import sys

import pytest

TESTS = """
import os
import psycopg

def write(url, sql):
    assert "PGOPTIONS" not in os.environ
    for _ in range(2):
        try:
            with psycopg.connect(url) as connection:
                connection.execute(sql)
                [folder] = connection.execute("SHOW data_directory").fetchone()
                os.write(1, f"<server {os.path.dirname(folder)}>".encode())
            return
        except psycopg.OperationalError:
            pass

def test_set(indoubt):
    indoubt.sweep(lambda url: write(url, "UPDATE t SET n = 1"), setup="schema.sql", quick=True)
    assert os.environ["PGOPTIONS"]

def test_add(indoubt):
    indoubt.sweep(lambda url: write(url, "UPDATE t SET n = n + 1"), setup="schema.sql", quick=True)
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "--indoubt-backend", "embedded", *arguments]
    variables = os.environ | {"PGOPTIONS": "-c default_transaction_read_only=on"}
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=300).stdout


@pytest.mark.parametrize("arguments", [["-s"], ["-n", "2"]])
def test_an_unsafe_function_fails_its_test_with_the_report(tmp_path, arguments):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "schema.sql").write_text(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)"
    )
    (tmp_path / "tests" / "test_theirs.py").write_text(TESTS)
    said = run_pytest(tmp_path, *arguments)
    assert "1 failed, 1 passed" in said
    assert "indoubt: 1 sweep is safe, but only the program's own retries were tried" in said
    assert "t[id=1].n: clean 1, now 2" in said
    if "-s" in arguments:  # each run has a cluster of its own, and one engine keeps those of both tests
        assert len(set(re.findall("<server /.*?>", said))) == 1


def test_a_run_that_does_not_use_it_imports_none_of_it(tmp_path):
    test = "import sys\ndef test(): assert not {'psycopg', 'indoubt.sweep', 'rich'} & sys.modules.keys()"
    (tmp_path / "test_theirs.py").write_text(test)
    assert "1 passed" in run_pytest(tmp_path)


def test_the_hold_is_an_ini_option(tmp_path):
    (tmp_path / "schema.sql").write_text("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)")
    (tmp_path / "pytest.ini").write_text("[pytest]\nindoubt_hold = 200ms")
    sweep = 'indoubt.sweep(lambda url: write(url, "UPDATE t SET n = 1"), setup="schema.sql")'
    test = f'def test_it(indoubt):\n    assert "never timed out in 0.2 s" in {sweep}.caveats[0]'
    (tmp_path / "test_theirs.py").write_text(TESTS.partition("def test_set")[0] + test)
    assert "1 passed" in run_pytest(tmp_path)
