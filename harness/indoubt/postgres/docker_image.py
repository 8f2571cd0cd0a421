"""The image that the docker back end runs. `python -m indoubt.postgres.docker_image` builds it ahead of time."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from docker import DockerClient
from docker.errors import ImageNotFound

from indoubt import bundled
from indoubt.errors import CouldNotJudge
from indoubt.postgres.docker_engine import PROBE_DEADLINE, connect, explained
from indoubt.postgres.host import VERSION

OFFICIAL = f"postgres:{VERSION}"
STAND_IN = f"indoubt-postgres-base:{VERSION}"  # made by docker/build-base.sh
_RECIPE = ("Dockerfile", "silence.nft", "supervisor.sh")
_BUILD_DEADLINE = 600


def ensure_image(client: DockerClient) -> str:
    """The image's tag, after pulling its base and building it if need be."""
    with explained("the Docker engine cannot list its images"):
        base, base_id = local_base(client) or _pull(client)
        recipe = b"".join((bundled.DOCKER / name).read_bytes() for name in _RECIPE)
        tag = f"indoubt-postgres:{VERSION}-{hashlib.sha256(base_id.encode() + recipe).hexdigest()[:12]}"
        if _image_id(client, tag):
            return tag
    print(f"Building the Docker image {tag} on {base} (once)", file=sys.stderr)
    with explained(f"the image could not be built on {base}"):
        client.images.build(
            path=str(bundled.DOCKER), tag=tag, buildargs={"BASE": base}, forcerm=True, timeout=_BUILD_DEADLINE
        )
    return tag


def local_base(client: DockerClient) -> tuple[str, str] | None:
    """The name and id of a base that needs no registry."""
    return next(((name, found) for name in (OFFICIAL, STAND_IN) if (found := _image_id(client, name))), None)


def _image_id(client: DockerClient, name: str) -> str | None:
    try:
        with _deadline(client, PROBE_DEADLINE):
            return client.images.get(name).id
    except ImageNotFound:
        return None


def _pull(client: DockerClient) -> tuple[str, str]:
    with explained(f"{OFFICIAL} is not here and cannot be pulled"):
        # A pull takes its time to notice that there is no registry.
        with _deadline(client, PROBE_DEADLINE):
            client.images.get_registry_data(OFFICIAL)
        print(f"Pulling {OFFICIAL} (once)", file=sys.stderr)
        return OFFICIAL, str(client.images.pull(OFFICIAL).id)


@contextmanager
def _deadline(client: DockerClient, seconds: int) -> Iterator[None]:
    usual, client.api.timeout = client.api.timeout, seconds
    try:
        yield
    finally:
        client.api.timeout = usual


if __name__ == "__main__":
    try:
        with closing(connect().client) as docker_client:
            print(ensure_image(docker_client))
    except CouldNotJudge as obstacle:
        print(obstacle, file=sys.stderr)
        sys.exit(obstacle.exit_code)
