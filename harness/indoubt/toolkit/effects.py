"""Counts what commits changed, and describes each change so that doing it again reads the same."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal

from indoubt import Change, Transaction
from indoubt.toolkit.made_up import masked
from indoubt.toolkit.sql import plain

Tally = Counter[tuple[str, str]]
"""How many changes, by table and operation."""
Shape = frozenset[tuple[tuple[str, str], int]]
"""A tally that can be a key."""

_NUMBER = re.compile(r"-?\d{1,40}(\.\d{1,40})?")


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

    Times count by their distance from the commit. A new row's uuids and its leading serial are left out, unless the
    client has `given` them.
    """
    return Counter((change.table, change.op, _footprint(change, commit.at, given)) for change in changes)


def difference(old: str | None, new: str | None) -> str | None:
    """By how much a number moved. None unless both are numbers, and differ."""
    if old and new and old != new and _NUMBER.fullmatch(old) and _NUMBER.fullmatch(new):
        return plain(f"{Decimal(new) - Decimal(old):f}")
    return None


def _footprint(change: Change, now: float, given: Collection[str]) -> Hashable:
    old, new = change.old, change.new
    if new is None:
        return tuple((old or {}).values())
    if old is not None:
        return tuple(_step(old.get(column), value, now) for column, value in new.items())
    state = tuple(masked(value, now, given) for value in new.values())
    return state[1:] if len(state) > 1 and (state[0] or "").isdecimal() and state[0] not in given else state


def _step(old: str | None, new: str | None, now: float) -> Hashable:
    if old == new:
        return new
    mask = masked(new, now)
    return (mask if mask != new else difference(old, new) or new,)
