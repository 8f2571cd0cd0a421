"""Import `backend` into a test module or conftest.py to run a test on both back ends."""

import functools
from contextlib import closing

import pytest

from indoubt.errors import CouldNotJudge


@functools.cache
def docker_obstacle():
    """Why the Docker tests cannot run here, or None. Tests never pull an image."""
    from indoubt.postgres.docker_engine import connect
    from indoubt.postgres.docker_image import OFFICIAL, local_base

    try:
        with closing(connect().client) as client:
            return None if local_base(client) else f"no base image: run `docker pull {OFFICIAL}` or `make docker-image`"
    except CouldNotJudge as obstacle:
        return str(obstacle)


def require_docker():
    if obstacle := docker_obstacle():
        pytest.skip(obstacle)


@pytest.fixture(scope="session", params=["embedded", "docker"])
def backend(request):
    if request.param == "docker":
        require_docker()
    return request.param
