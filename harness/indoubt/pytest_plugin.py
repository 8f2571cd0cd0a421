"""The `indoubt` fixture. pytest loads this in every run, so the rest is imported only when a test asks for it."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

    from indoubt.commands.fixture import SharedEngine, Sweeper


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("indoubt").addoption(
        "--indoubt-backend",
        choices=["auto", "docker", "embedded"],
        default="auto",
        help="Where the indoubt fixture's Postgres runs (default: auto).",
    )
    parser.addini("indoubt_hold", "The longest that a sweep holds a message, such as 5s (default: 35s).")


def pytest_terminal_summary(terminalreporter: "TerminalReporter") -> None:
    """A test that passes prints nothing, so the limits of its verdict are told here."""
    reports = terminalreporter.stats.get("passed", [])
    noted = Counter(text for report in reports for name, text in report.user_properties if name == "indoubt")
    for text, sweeps in noted.items():
        terminalreporter.line(f"indoubt: {sweeps} {'sweep is' if sweeps == 1 else 'sweeps are'} {text}")


@pytest.fixture(scope="session")
def _indoubt_engine(pytestconfig: pytest.Config) -> Iterator["SharedEngine"]:
    from indoubt.commands.fixture import SharedEngine

    engine = SharedEngine(pytestconfig.getoption("indoubt_backend"))
    yield engine
    engine.close()


@pytest.fixture
def indoubt(_indoubt_engine: "SharedEngine", request: pytest.FixtureRequest) -> "Sweeper":
    """`indoubt.sweep(lambda url: credit(url), setup="schema.sql")` fails the test if a fault makes it go wrong."""
    from indoubt.commands.fixture import Sweeper

    def note(limits: str) -> None:
        request.node.user_properties.append(("indoubt", limits))  # these come back from xdist's workers too

    return Sweeper(_indoubt_engine, request.path.parent, request.config.getini("indoubt_hold"), note)
