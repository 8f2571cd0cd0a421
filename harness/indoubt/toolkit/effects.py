"""Counts what commits changed, and describes each change so that doing it again reads the same."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal

from indoubt import Change, Transaction
from indoubt.recording import Row
from indoubt.toolkit.made_up import Window
from indoubt.toolkit.sql import plain

Tally = Counter[tuple[str, str]]
"""How many changes, by table and operation."""
Shape = frozenset[tuple[tuple[str, str], int]]
"""A tally that can be a key."""

_NUMBER = re.compile(r"-?\d{1,40}(\.\d{1,40})?")
_LONGEST_TRANSACTION = 60.0  # now() is when the transaction began


def tally(changes: Iterable[Change]) -> Tally:
    return Counter((change.table, change.op) for change in changes)


def total(tallies: Iterable[Tally]) -> Tally:
    found: Tally = Counter()
    for counts in tallies:
        found.update(counts)
    return found


def shape(counts: Tally) -> Shape:
    return frozenset(counts.items())


def footprints(commit: Transaction, changes: Iterable[Change], given: Collection[str] = ()) -> Counter[Hashable]:
    """What each change did, such as "this row up by 100" or "a row like this added".

    Stamps are left out. So are what look like a new row's uuids and its leading serial, unless the client has `given`
    them.
    """
    now = now_at(commit)
    return Counter((change.table, change.op, _footprint(change, now, given)) for change in changes)


def difference(old: str | None, new: str | None) -> str | None:
    """By how much a number moved. None unless both are numbers, and differ."""
    if old and new and old != new and _NUMBER.fullmatch(old) and _NUMBER.fullmatch(new):
        return plain(f"{Decimal(new) - Decimal(old):f}")
    return None


def now_at(commit: Transaction) -> Window:
    return Window(commit.at - _LONGEST_TRANSACTION, _LONGEST_TRANSACTION)


def state_of(row: Row, now: Window, given: Collection[str] = ()) -> tuple[str | None, ...]:
    """Its values, with a blank for each that a second try would make up afresh."""
    return tuple("" if now.is_arbitrary(v) and (v not in given or now.is_now(v)) else v for v in row.values())


def _footprint(change: Change, now: Window, given: Collection[str]) -> Hashable:
    old, new = change.old, change.new
    if new is None:
        return tuple((old or {}).values())
    if old is not None:
        return tuple(
            value if value == old.get(column) else (difference(old.get(column), value) or (value,),)
            for column, value in new.items()
            if not now.is_now(value)
        )
    state = state_of(new, now, given)
    return state[1:] if len(state) > 1 and (state[0] or "").isdecimal() and state[0] not in given else state
