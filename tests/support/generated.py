"""Generated cases, played once for the whole test session."""

import pytest

from support.corpus import shared_run

SEED, CASES = 9041, 180
"""Nothing was tuned on this seed. Keep it so: work with another."""


@pytest.fixture(scope="session")
def generated_run(tmp_path_factory):
    """The results folder of `indoubt bench --generate`. It is shared, so write nothing in it."""
    return shared_run(tmp_path_factory, "generated-run", "--generate", CASES, "--seed", SEED)
