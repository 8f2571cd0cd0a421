"""The Docker engine as tests see it. Import `docker_client` into a test module to use it."""

from contextlib import closing

import pytest

from indoubt.postgres import container, docker_engine
from support.backends import require_docker


@pytest.fixture
def docker_client():
    require_docker()
    with closing(docker_engine.connect().client) as client:
        yield client


def containers_of(client, pid):
    label = f"{container.OWNER_LABEL}={pid}@{container._pid_space()}"
    return [found["Id"] for found in client.api.containers(all=True, filters={"label": label})]
