"""Building blocks for checkers. They read only the views, and know no table or column names.

wire = episodes(evidence.wire)  # transactions as the client saw them
attribute(wire, evidence.wal)  # each with its commits
history = History(evidence.wal, wire)
for chain in chains(attempts(wire)):  # each attempt with its retries
    for first, again in repeats(chain, history):
        yield Finding("duplicate", cites=[first.opener.id])
"""

from importlib import import_module
from typing import Any

from indoubt.toolkit.attribution import attribute
from indoubt.toolkit.effects import Tally, footprints, shape, tally
from indoubt.toolkit.episodes import Episode, episodes, took_effect
from indoubt.toolkit.history import History
from indoubt.toolkit.retries import Chain, chains, repeats
from indoubt.toolkit.sending import Attempt, attempts
from indoubt.toolkit.sql import Statement, statements

__all__ = [
    "Attempt",
    "Chain",
    "Episode",
    "History",
    "Statement",
    "Tally",
    "attempts",
    "attribute",
    "chains",
    "episodes",
    "footprints",
    "repeats",
    "shape",
    "statements",
    "tally",
    "took_effect",
]

_OF_THE_RECONCILER = ["Pair", "Work", "add_unlogged", "findings", "meant", "pair"]
__all__ += _OF_THE_RECONCILER


def __getattr__(name: str) -> Any:
    """The reconciler is built on the toolkit, so its documented names are fetched only when they are asked for."""
    if name not in _OF_THE_RECONCILER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("indoubt.reconciler"), name)
