import asyncio
import tempfile
from pathlib import Path

import pytest

from indoubt.postgres.binaries import find_binaries
from indoubt.postgres.server import without_pg_environment
from support.backends import backend  # noqa: F401
from support.containers import docker_client  # noqa: F401


@pytest.fixture(autouse=True)
def _no_pg_variables():
    with without_pg_environment():
        yield


@pytest.fixture
def open_folder():
    """Unlike tmp_path, one that the user who runs root's servers can enter."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


@pytest.fixture(scope="session")
def binaries():
    return asyncio.run(find_binaries())
