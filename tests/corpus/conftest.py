import pytest

from indoubt.bench.cases import load_cases
from indoubt.report.saved import read_results


@pytest.fixture(scope="session")
def cases():
    """The bundled cases as loaded, by id."""
    return {case.id: case for case in load_cases()}


@pytest.fixture(scope="session")
def results(corpus_run):
    """What became of each, by id."""
    return {case.id: case for case in read_results(corpus_run).cases}
