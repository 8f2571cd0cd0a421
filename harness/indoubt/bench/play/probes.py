"""Reads a scenario's probes."""

import psycopg

from indoubt.bench.play.stage import Stage

FAILED = "the probe failed: "


async def read_probes(stage: Stage) -> dict[str, str]:
    scenario = stage.case.file.scenario
    database = await stage.run.servers.authority()
    values = {}
    for name, query in scenario.probes.items():
        try:
            values[name] = await database.probe(query, scenario.deadline)
        except psycopg.Error as error:
            if database.admin.broken:
                raise
            values[name] = f"{FAILED}{error.diag.message_primary or error}"
    return values
