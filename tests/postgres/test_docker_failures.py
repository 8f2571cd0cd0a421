"""`indoubt bench` when the Docker engine or the container fails in the middle of a run."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from testcontainers.core.docker_client import get_docker_host

from support.backends import require_docker
from support.containers import containers_of
from support.owners import eventually
from support.relay import Relay
from support.scoring import contents, indoubt

SCENARIO = """
title: An order that can be held up
setup: |
  CREATE TABLE orders (id int);
  CREATE FUNCTION held() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
    WHILE pg_stat_file('/tmp/go', true) IS NULL LOOP PERFORM pg_sleep(0.01); END LOOP;
    RETURN 1;
  END $$;
configs: [default]
intents:
  order:
    sql: INSERT INTO orders VALUES ({value})
    faults: [drop-reply]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Holds an earlier run's results."""
    require_docker()
    folder = tmp_path_factory.mktemp("earlier")
    (folder / "order.yaml").write_text(SCENARIO.format(value=1))
    assert indoubt("bench", "order.yaml", "--backend", "docker", "--out", "out", cwd=folder).returncode == 0
    return folder / "out"


@pytest.fixture
def relay(docker_client, open_folder):
    address = get_docker_host() or "unix:///var/run/docker.sock"
    if not address.startswith("unix://"):
        pytest.skip("needs an engine on a unix socket")
    with closing(Relay(open_folder / "engine", address.removeprefix("unix://"))) as relay:
        yield relay


@pytest.fixture
def held_bench(docker_client, out, tmp_path):
    """Gives a run and its container once the INSERT is running. That goes on when the container has /tmp/go."""

    @contextmanager
    def start(prelude="", **environment):
        before = contents(out)
        (tmp_path / "order.yaml").write_text(SCENARIO.format(value="held()"))
        program = f"{prelude}\nfrom indoubt.cli import main; main()"
        command = [sys.executable, "-P", "-c", program, "bench", tmp_path, "--backend", "docker", "--out", out]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, **pipes, text=True, env=os.environ | environment) as process:
            try:
                assert "docker back end" in process.stdout.readline()
                container = docker_client.containers.get(*containers_of(docker_client, process.pid))
                eventually(lambda: any("INSERT" in row[-1] for row in container.top()["Processes"]), 30)
                yield process, container
            finally:
                process.kill()
        eventually(lambda: not containers_of(docker_client, process.pid))
        assert contents(out) == before

    return start


def failure(process):
    said, errors = process.communicate(timeout=60)
    assert process.returncode == 3, said + errors
    [line] = errors.splitlines()
    return line


def test_an_engine_that_goes_away_is_named(held_bench, relay):
    with held_bench(DOCKER_HOST=relay.address) as (process, _):
        relay.close()
        assert "the container or the Docker engine has died" in failure(process)


def test_a_full_disk_in_the_container_is_named(held_bench):
    with held_bench("from indoubt.postgres import container; container.DATA_SIZE = '128m'") as (process, container):
        filling = container.exec_run(["sh", "-c", "cat /dev/zero >filler; touch /tmp/go"])
        assert b"No space left on device" in filling.output
        assert "no space" in failure(process).lower()
