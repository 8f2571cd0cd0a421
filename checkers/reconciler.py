"""Reconciles each report with what its attempts committed, and says `unsure` where the views allow two readings."""

from collections.abc import Iterator
from heapq import merge
from operator import attrgetter

from indoubt import Evidence, Finding
from indoubt.reconciler import add_unlogged, findings, pair
from indoubt.toolkit import History, attempts, attribute, episodes

SEES = {"wire", "wal", "reports"}


def check(evidence: Evidence) -> Iterator[Finding]:
    wire = episodes(evidence.wire)
    attribute(wire, evidence.wal)
    unlogged = add_unlogged(wire, evidence.reports)
    history = History(list(merge(unlogged, evidence.wal, key=attrgetter("at"))), wire)
    yield from findings(pair(attempts(wire), evidence.reports, history))
