"""However the owner ends, nothing is left."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from indoubt.errors import CouldNotJudge
from indoubt.postgres import container, docker_image
from indoubt.postgres.server import open_server
from support.containers import containers_of
from support.owners import eventually, facts, owner


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def segment_exists(data):
    """Returns a check for the System V segment of the server in that folder."""
    segment = (data / "postmaster.pid").read_text().splitlines()[6].split()[1]
    return lambda: any(row.split()[1:2] == [segment] for row in subprocess.getoutput("ipcs -m").splitlines())


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_signal_to_the_owners_group_leaves_nothing(backend, name, request):
    with owner(backend, prelude="import signal; signal.signal(signal.SIGINT, signal.default_int_handler)") as process:
        data = Path(facts(process)["data"])
        if backend == "docker":
            client = request.getfixturevalue("docker_client")
            traces = [lambda: containers_of(client, process.pid)]
        else:
            processes = psutil.Process(process.pid).children(recursive=True)
            postmaster = psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))
            processes += [postmaster, *postmaster.children()]
            traces = [data.parent.exists, segment_exists(data), lambda: any(map(alive, processes))]
        assert all(trace() for trace in traces)
        os.killpg(process.pid, getattr(signal, name))
        eventually(lambda: not any(trace() for trace in traces))


def test_the_next_run_clears_a_dead_owners_folder_and_spares_a_live_ones():
    with owner("embedded") as living, owner("embedded") as dying:
        spared, data = facts(living), Path(facts(dying)["data"])
        postmaster = psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))
        orphans = [postmaster, *postmaster.children()]
        (supervisor,) = psutil.Process(dying.pid).children()
        supervisor.kill()
        assert data.exists()
        dying.kill()
        dying.wait()
        with owner("embedded") as next_run:
            facts(next_run)
        assert not data.parent.exists()
        eventually(lambda: not any(map(alive, orphans)))
        psycopg.connect(spared["conninfo"]).close()


def test_a_killed_postmaster_leaves_no_shared_memory_and_no_stopped_child():
    with owner("embedded") as process:
        data = Path(facts(process)["data"])
        exists = segment_exists(data)
        postmaster = psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))
        children = postmaster.children()
        postmaster.kill()
    eventually(lambda: not exists() and not any(map(alive, children)))
    assert not data.parent.exists()


def test_the_next_run_clears_a_dead_owners_container_and_spares_a_live_ones(docker_client):
    tag = docker_image.ensure_image(docker_client)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as dead:
        dead.kill()
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as living:
        for process in (dead, living):
            labels = {container.OWNER_LABEL: f"{process.pid}@{container._pid_space()}"}
            spared = docker_client.containers.create(tag, labels=labels, tmpfs={"/var/lib/postgresql": ""})
        with owner("docker") as next_run:
            facts(next_run)
        assert not containers_of(docker_client, dead.pid)
        assert not containers_of(docker_client, next_run.pid)
        assert containers_of(docker_client, living.pid) == [spared.id]
        spared.remove(v=True)


def test_a_container_is_on_loopback_with_no_volume_and_its_death_is_reported(docker_client):
    async def lose_the_container():
        async with open_server("docker") as server, server.cluster({}) as node:
            ours = docker_client.containers.get(*containers_of(docker_client, os.getpid()))
            assert {binding["HostIp"] for port in ours.ports.values() for binding in port} == {"127.0.0.1"}
            assert ours.attrs["Mounts"] == []
            ours.kill()
            await node.crash()

    with pytest.raises(CouldNotJudge, match="the container or the Docker engine has died"):
        asyncio.run(lose_the_container())
