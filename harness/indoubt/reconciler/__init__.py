"""The logic of the checker `reconciler`: which attempts each report speaks of, and whether they did what it says."""

from indoubt.reconciler.claims import Work, add_unlogged, meant
from indoubt.reconciler.pairing import Pair, pair
from indoubt.reconciler.verdicts import findings

__all__ = ["Pair", "Work", "add_unlogged", "findings", "meant", "pair"]
