from contextlib import closing

import pytest

from indoubt.commands.fixture import SharedEngine
from support.corpus import corpus_run  # noqa: F401
from support.generated import generated_run  # noqa: F401


@pytest.fixture(scope="session")
def _indoubt_engine():
    """Takes the place of the plugin's, so that no test depends on whether there is a Docker engine."""
    with closing(SharedEngine("embedded")) as engine:
        yield engine
