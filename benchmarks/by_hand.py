"""The baseline: the plain, serial way to play `slow-credit`. Run psql, kill it at 0.5 s, wait, and retry."""

import asyncio
import subprocess
import time
from pathlib import Path

from indoubt import bundled
from indoubt.postgres.server import open_server, without_pg_environment

CREDIT = "UPDATE accounts SET balance = balance + 100 WHERE id = 1 AND slow(1500)"
RUNNING = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'UPDATE%'"


def seconds_a_case(cases: int = 5) -> float:
    """Starting the server is not counted."""

    async def play() -> float:
        async with open_server("embedded") as server, server.cluster({}) as node:
            began = time.perf_counter()
            for _ in range(cases):
                _one_case(server.psql, node.conninfo())
            return (time.perf_counter() - began) / cases

    with without_pg_environment():
        return asyncio.run(play())


def _one_case(psql: Path, conninfo: str) -> None:
    def command(sql: str) -> list[str]:
        return [str(psql), "-XAtq", "-d", conninfo, "-c", sql]

    def run(sql: str) -> str:
        return subprocess.run(command(sql), capture_output=True, text=True, check=True).stdout.strip()

    run("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + (bundled.CORPUS / "schemas/accounts.sql").read_text())
    with subprocess.Popen(command(CREDIT)) as first:
        time.sleep(0.5)
        first.kill()
    while run(RUNNING) != "0":
        time.sleep(0.05)
    run(CREDIT)
    assert run("SELECT balance FROM accounts") == "700"
