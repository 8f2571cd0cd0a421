"""Sweeps each program here whose toolchain is present, and writes the table in docs/drivers.md.

Exits 1 unless every naive form commits twice and every keyed form is safe. The table is written only if all the
toolchains are present, so that a partial run never shortens it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE.parents[1] / "docs" / "drivers.md"
START, END = "<!-- table -->", "<!-- end of table -->"
HOLD = "2s"  # above the timeouts of all the programs here

JAR = Path("/usr/share/java/postgresql.jar")
VARIABLES = os.environ | {
    "GO111MODULE": "off",
    "GOPATH": "/usr/share/gocode",
    "NODE_PATH": os.pathsep.join(
        filter(None, [os.environ.get("NODE_PATH"), "/opt/indoubt-drivers/usr/share/nodejs", "/usr/share/nodejs"])
    ),
}


@dataclass
class Built:
    version: str
    naive: list[str]
    """The arguments of `indoubt sweep`."""
    keyed: list[str]


def said(*command: str | Path) -> str:
    return subprocess.run(
        command, env=VARIABLES, check=True, capture_output=True, text=True, timeout=300
    ).stdout.strip()


def debian_version(package: str) -> str:
    return said("dpkg-query", "-Wf", "${source:Upstream-Version}", package)


def both_forms(version: str, *command: str | Path) -> Built:
    return Built(version, *(["--", *map(str, command), form] for form in ("naive", "keyed")))


def python(file: str, packages: list[str], folder: Path) -> Built:
    return both_forms(" and ".join(map(metadata.version, packages)), sys.executable, HERE / file)


def go(folder: Path) -> Built:
    said("go", "build", "-o", folder / "pay", HERE / "pay_libpq.go")
    return both_forms(debian_version("golang-github-lib-pq-dev"), folder / "pay")


def node(folder: Path) -> Built:
    return both_forms(said("node", "-p", "require('pg/package.json').version"), "node", HERE / "pay_node.js")


def java(folder: Path) -> Built:
    version = debian_version("libpostgresql-jdbc-java")
    said("javac", "-d", folder, HERE / "PayJdbc.java")
    return both_forms(version, "java", "-XX:TieredStopAtLevel=1", "-cp", f"{JAR}:{folder}", "PayJdbc")


def mcp(folder: Path) -> Built:
    server = ["--", sys.executable, str(HERE / "pay_mcp.py")]
    naive = ["--mcp", "pay", "--args", '{"amount": 100}']
    keyed = ["--mcp", "pay_once", "--args", '{"amount": 100, "key": "{operation_id}"}']
    return Built(metadata.version("mcp"), naive + server, keyed + server)


DRIVERS: dict[str, tuple[str, Callable[[Path], Built]]] = {
    "Go's database/sql with lib/pq": ("pay_libpq.go", go),
    "psycopg": ("pay_psycopg.py", partial(python, "pay_psycopg.py", ["psycopg"])),
    "SQLAlchemy with tenacity": ("pay_sqlalchemy.py", partial(python, "pay_sqlalchemy.py", ["sqlalchemy", "tenacity"])),
    "asyncpg": ("pay_asyncpg.py", partial(python, "pay_asyncpg.py", ["asyncpg"])),
    "node-postgres": ("pay_node.js", node),
    "JDBC": ("PayJdbc.java", java),
    "MCP server": ("pay_mcp.py", mcp),
}


def sweep(arguments: list[str], backend: str, out: Path, *, naive: bool) -> tuple[dict, bool]:
    """The sweep's result, and whether it is the one that this form should have."""
    options = ["--backend", backend, "--hold", HOLD, "--setup", HERE / "schema.sql", "--out", out]
    command = [sys.executable, "-m", "indoubt", "sweep", *options, *arguments]
    ended = subprocess.run(command, env=VARIABLES, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not (out / "sweep.json").exists():
        sys.exit(ended.stderr)
    result = json.loads((out / "sweep.json").read_text())
    outcomes = {run["outcome"] for run in result["runs"]}
    right = "duplicate" in outcomes and "inconclusive" not in outcomes if naive else result["verdict"] == "safe"
    if not right:
        print(ended.stdout, file=sys.stderr)
    return result, right


def row(name: str, file: str, version: str, naive: dict, keyed: dict) -> str:
    # Once a sweep has a finding it waits for no timeout, so what the slow faults show is a matter of luck.
    doubled = sorted(
        {run["fault"] for run in naive["runs"] if run["outcome"] == "duplicate" and "timed_out" not in run}
    )
    faults = ", ".join(f"`{fault}`" for fault in doubled) or "none"
    verdicts = f"{naive['verdict']} | {faults} | {keyed['verdict']} in {len(keyed['runs'])} runs"
    return f"| [{name}](../corpus/programs/{file}) | {version} | {verdicts} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--require-all", action="store_true", help="fail if a toolchain is missing")
    options = parser.parse_args()
    rows, fine = [], True
    for name, (file, build) in DRIVERS.items():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                built = build(Path(scratch))
            except (OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError) as error:
                print(f"{name}: skipped. See scripts/install-drivers.sh. {getattr(error, 'stderr', None) or error}")
                fine &= not options.require_all
                continue
            naive, found = sweep(built.naive, options.backend, Path(scratch, "naive"), naive=True)
            keyed, safe = sweep(built.keyed, options.backend, Path(scratch, "keyed"), naive=False)
        fine &= found and safe
        rows.append(row(name, file, built.version, naive, keyed))
        print(f"{name}: naive is {naive['verdict']}, keyed is {keyed['verdict']}", flush=True)
    if fine and len(rows) == len(DRIVERS):
        heading = ["| Driver | Version | Naive | Commits twice after | Keyed |", "|---|---|---|---|---|"]
        page = PAGE.read_text()
        PAGE.write_text("\n".join([page.partition(START)[0] + START, *heading, *rows, END + page.partition(END)[2]]))
    return 0 if fine and rows else 1


if __name__ == "__main__":
    sys.exit(main())
