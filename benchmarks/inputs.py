"""Scenario files and programs for the speed measurements, written as a user would write their own."""

import shutil
from pathlib import Path

import yaml

from indoubt import bundled

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, n int NOT NULL DEFAULT 0, body text);"
WIDE = "".join(TABLE.replace(" t ", f" t{number} ") + "\n" for number in range(200))
PROGRAM = """
import os, psycopg

def write(url):
    for _ in range(3):
        try:
            with psycopg.connect(url) as db:
                {}
            return
        except psycopg.OperationalError:
            pass

if __name__ == "__main__":
    write(os.environ["DATABASE_URL"])
"""


def corpus_times(folder: Path, times: int) -> Path:
    """Copies of the bundled scenarios. Each copy's set-up differs, so that no work is shared between them."""
    folder.mkdir()
    for copy in range(times):
        schemas = shutil.copytree(bundled.CORPUS / "schemas", folder / str(copy))
        for schema in schemas.glob("*.sql"):
            schema.write_text(f"{schema.read_text()}-- copy {copy}\n")
        for path in bundled.SCENARIOS.rglob("*.yaml"):
            shutil.copy(path, schemas / f"{path.stem}-{copy}.yaml")
    return folder


def large(folder: Path) -> dict[str, Path]:
    def doubled(sql: str) -> dict[str, object]:
        return {"it": {"sql": sql, "faults": ["drop-reply"]}}

    many = {f"i{n}": {"sql": f"INSERT INTO t (n) VALUES ({n})"} for n in range(1, 1000)}
    scenarios = {
        "one quick case": (TABLE, doubled("INSERT INTO t DEFAULT VALUES")),
        "a 100,000-row effect": (
            f"{TABLE} INSERT INTO t (n) SELECT generate_series(1, 100000)",
            doubled("UPDATE t SET n = n + 1"),
        ),
        "a 10 MB value": (TABLE, doubled(f"INSERT INTO t (body) VALUES ('{'0123456789' * 10**6}')")),
        "1,000 intents": (TABLE, many | doubled("INSERT INTO t DEFAULT VALUES")),
        "a 200-table schema": (WIDE, doubled("INSERT INTO t7 DEFAULT VALUES")),
    }
    folder.mkdir()
    return {
        name: _write(folder / f"large-{number}.yaml", setup=setup, intents=intents, expect={"all": {"it": "duplicate"}})
        for number, (name, (setup, intents)) in enumerate(scenarios.items())
    }


def programs(folder: Path) -> dict[str, tuple[Path, Path]]:
    """Set-ups, and programs that retry their one transaction with no key."""
    rows = f"{TABLE} INSERT INTO t (n) SELECT generate_series(1, 100000)"
    work = {
        "one write": (TABLE, 'db.execute("INSERT INTO t DEFAULT VALUES")'),
        "500 requests": (TABLE, 'for n in range(498): db.execute("INSERT INTO t (n) VALUES (%s)", [n])'),
        "a 100,000-row effect": (rows, 'db.execute("UPDATE t SET n = n + 1")'),
        "the same, stamping each row": (rows, 'db.execute("UPDATE t SET n = n + 1, body = now()")'),
        "a 10 MB value": (TABLE, 'db.execute("INSERT INTO t (body) VALUES (%s)", ["0123456789" * 10**6])'),
        "a 200-table schema": (WIDE, 'db.execute("INSERT INTO t7 DEFAULT VALUES")'),
    }
    folder.mkdir()
    made = {}
    for number, (name, (setup, statement)) in enumerate(work.items()):
        made[name] = folder / f"program{number}.sql", folder / f"program{number}.py"
        made[name][0].write_text(setup)
        made[name][1].write_text(PROGRAM.format(statement))
    return made


def as_test(program: Path, setup: Path) -> Path:
    test = program.with_name(f"test_{program.name}")
    sweep = f"indoubt.sweep(write, setup={setup.name!r}, check=False)"
    test.write_text(f"from {program.stem} import write\ndef test(indoubt):\n    assert {sweep}.verdict == 'unsafe'\n")
    return test


def _write(path: Path, **scenario: object) -> Path:
    whole = {"title": path.stem, "configs": ["default"], **scenario}
    path.write_text(yaml.dump(whole, Dumper=yaml.CSafeDumper, sort_keys=False))
    return path
