import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

SCHEMA = """
CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL, touched timestamptz);
CREATE TABLE ledger (id serial PRIMARY KEY, ref uuid DEFAULT gen_random_uuid(), amount int, at timestamp DEFAULT now());
CREATE TABLE keys (key text PRIMARY KEY, hits int NOT NULL DEFAULT 1);
CREATE TABLE seen (key text);
CREATE TABLE attempt_log (id serial PRIMARY KEY, key text);
INSERT INTO accounts SELECT id, 0 FROM generate_series(1, 8) id;
"""


@pytest.fixture(scope="session")
def schema(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "schema.sql"
    path.write_text(SCHEMA)
    return path


@pytest.fixture
def sweep(indoubt, schema):
    """Gives the result, whatever the verdict."""

    def run(subject, **options):
        return indoubt.sweep(subject, **{"setup": schema, "hold": "500ms", "check": False} | options)

    return run


@pytest.fixture
def script(tmp_path):
    """Gives the command that runs this Python text."""

    def write(text):
        (tmp_path / "program.py").write_text(textwrap.dedent(text))
        return [sys.executable, str(tmp_path / "program.py")]

    return write


@dataclass
class Ended:
    code: int
    out: str
    err: str
    saved: dict | None


@pytest.fixture
def cli(tmp_path, schema):
    def run(*arguments, setup=("--setup", schema), stdin="", **variables):
        out = tmp_path / "out"
        command = [sys.executable, "-m", "indoubt", "sweep", "--backend", "embedded", *setup, "--out", out, *arguments]
        ended = subprocess.run(
            command, input=stdin, capture_output=True, text=True, env=os.environ | variables, cwd=tmp_path, timeout=300
        )
        saved = json.loads((out / "sweep.json").read_text()) if (out / "sweep.json").exists() else None
        return Ended(ended.returncode, ended.stdout, ended.stderr, saved)

    return run
