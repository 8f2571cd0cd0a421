"""Building blocks for checkers. They read only the views, and know no table or column names.

wire = episodes(evidence.wire)  # transactions as the client saw them
attribute(wire, evidence.wal)  # each with its commits
history = History(evidence.wal)
for chain in chains(attempts(wire)):  # each attempt with its retries
    for first, again in repeats(chain, history):
        yield Finding("duplicate", cites=[first.opener.id])
"""

from indoubt.toolkit.attribution import attribute
from indoubt.toolkit.claims import Work, add_unlogged, meant
from indoubt.toolkit.effects import Tally, footprints, shape, tally
from indoubt.toolkit.episodes import Episode, episodes, took_effect
from indoubt.toolkit.history import History
from indoubt.toolkit.matching import Pair
from indoubt.toolkit.pairing import pair
from indoubt.toolkit.retries import Chain, chains, repeats
from indoubt.toolkit.sending import Attempt, attempts
from indoubt.toolkit.sql import Statement, statements
from indoubt.toolkit.verdicts import findings

__all__ = [
    "Attempt",
    "Chain",
    "Episode",
    "History",
    "Pair",
    "Statement",
    "Tally",
    "Work",
    "add_unlogged",
    "attempts",
    "attribute",
    "chains",
    "episodes",
    "findings",
    "footprints",
    "meant",
    "pair",
    "repeats",
    "shape",
    "statements",
    "tally",
    "took_effect",
]
