"""Which back end `auto` takes, and what `docker` says when it cannot be had."""

import base64
import json
import socket

import pytest

from indoubt.errors import CouldNotJudge
from indoubt.postgres.docker_engine import require_local
from support.backends import require_docker
from support.owners import facts, owner


def outcome(backend, **options):
    with owner(backend, **options) as process:
        return facts(process)


def test_auto_takes_docker_where_it_can():
    require_docker()
    assert outcome("auto").items() >= {"backend": "docker", "why": "a Docker engine answers"}.items()


def test_auto_gives_up_on_an_engine_that_hangs(open_folder):
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(str(open_folder / "engine"))
        mute.listen()
        chosen = outcome("auto", DOCKER_HOST=f"unix://{open_folder}/engine")
    assert (chosen["backend"], chosen["why"]) == ("embedded", "no Docker engine answers")


def test_auto_gives_up_on_a_registry_that_hangs():
    require_docker()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        name = f"127.0.0.1:{mute.getsockname()[1]}/postgres:18.6"
        chosen = outcome(
            "auto",
            prelude=f"from indoubt.postgres import docker_image as image; image.OFFICIAL = image.STAND_IN = {name!r}",
        )
    assert chosen["backend"] == "embedded"
    assert chosen["why"].startswith(f"{name} is not here and cannot be pulled")


def test_credentials_for_a_registry_that_hangs_do_not_stand_in_the_way():
    require_docker()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        auths = {f"127.0.0.1:{mute.getsockname()[1]}": {"auth": base64.b64encode(b"user:word").decode()}}
        assert outcome("auto", DOCKER_AUTH_CONFIG=json.dumps({"auths": auths}))["backend"] == "docker"


def test_docker_with_no_engine_cannot_judge(open_folder):
    assert outcome("docker", DOCKER_HOST=f"unix://{open_folder}/absent") == {
        "error": "cannot use Docker: no Docker engine answers. Try --backend embedded.",
        "exit_code": 3,
    }


@pytest.mark.parametrize("address", ["tcp://builder.invalid:2375", "builder.invalid:2375", "ssh://me@builder.invalid"])
def test_a_remote_engine_is_refused_by_its_address_alone(address):
    with pytest.raises(CouldNotJudge, match=r"builder\.invalid is remote"):
        require_local(address)
    for local in (None, "unix:///run/user/1000/docker.sock", "tcp://127.0.0.1:2375"):
        require_local(local)
