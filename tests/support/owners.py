"""A separate process that owns a server, for tests that kill it or give it another environment or user."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

# Says what it has once a primary and its standby are up, and holds them until its input ends.
_OWNER = """
import asyncio, json, sys
import psycopg
from indoubt.errors import IndoubtError
from indoubt.postgres.server import open_server

async def main():
    async with open_server(sys.argv[1]) as server, server.cluster({}, nodes=2) as node:
        await node.copy(standby=True)
        with psycopg.connect(node.conninfo()) as connection:
            data, writer = connection.execute(
                "SELECT current_setting('data_directory'), pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
            ).fetchone()
        await node.signal(writer, "STOP")
        facts = {"backend": server.backend, "why": server.why, "conninfo": node.conninfo(), "data": data}
        print(json.dumps(facts), flush=True)
        reader = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        await reader.read()

try:
    asyncio.run(main())
except IndoubtError as error:
    print(json.dumps({"error": str(error), "exit_code": error.exit_code}))
"""


@contextmanager
def owner(backend, *, prelude="", **environment):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, "-P", "-c", prelude + _OWNER, backend]
    with subprocess.Popen(command, **pipes, text=True, env=environment, start_new_session=True) as process:
        try:
            yield process
            process.stdin.close()
            process.wait(30)
        finally:
            process.kill()


def facts(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return json.loads(line)


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)
    return result
