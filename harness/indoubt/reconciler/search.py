"""Finds the cheapest way to cover numbered steps with moves, each of which may use up one report.

It goes through the steps in order. Partial readings that have covered the same steps with the same reports are merged,
and only the cheapest few are carried on, so the time is linear in the steps.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from indoubt.reconciler.costs import DOUBT, SPARE_REPORT

_WIDTH = 100
"""How many partial readings are carried on from each step."""

_Meaning = TypeVar("_Meaning")


class Move(NamedTuple, Generic[_Meaning]):
    covers: int
    """A bit for each step, counted from the one at which it starts."""
    claim: int | None
    cost: float
    meaning: _Meaning


@dataclass(eq=False, slots=True)
class _Reading(Generic[_Meaning]):
    cost: float
    ways_in: list[tuple[float, "_Reading[_Meaning]", Move[_Meaning]]] = field(default_factory=list)
    """Each with the total cost by that way."""


def cheapest(
    steps: int, supply: Sequence[int], moves_from: Callable[[int], list[Move[_Meaning]]]
) -> tuple[list[Move[_Meaning]], list[Move[_Meaning]]]:
    """The moves of the best reading, and those of all that are as good. `supply` is how many reports make each claim.

    From each step there must be a move that covers it alone and uses no report.
    """
    # The reports that are left are one integer, with a field of bits for each claim.
    shifts = [0, *accumulate(number.bit_length() for number in supply)]
    fields = [((1 << number.bit_length()) - 1) << shift for number, shift in zip(supply, shifts, strict=False)]
    everything = sum(number << shift for number, shift in zip(supply, shifts, strict=False))
    waiting: dict[int, dict[tuple[int, int], _Reading[_Meaning]]] = defaultdict(dict)
    waiting[0][0, everything] = _Reading(0.0)
    for at in range(steps):
        readings = nsmallest(_WIDTH, waiting.pop(at, {}).items(), key=lambda item: item[1].cost)
        for move in moves_from(at) if readings else ():
            for (covered, left), reading in readings:
                if covered & move.covers or (move.claim is not None and not left & fields[move.claim]):
                    continue
                covered |= move.covers
                ahead = (~covered & (covered + 1)).bit_length() - 1
                state = covered >> ahead, left if move.claim is None else left - (1 << shifts[move.claim])
                cost = reading.cost + move.cost
                if (reached := waiting[at + ahead].get(state)) is None:
                    reached = waiting[at + ahead][state] = _Reading(cost)
                if cost <= reached.cost + DOUBT:
                    reached.cost = min(reached.cost, cost)
                    reached.ways_in.append((cost, reading, move))
    ends = {
        reading: reading.cost + SPARE_REPORT * sum((left & f) >> s for f, s in zip(fields, shifts, strict=False))
        for (_, left), reading in waiting[steps].items()
    }
    best = min(ends, key=ends.__getitem__)
    return _path(best), _as_good([reading for reading, cost in ends.items() if cost <= ends[best] + DOUBT])


def _path(reading: _Reading[_Meaning]) -> list[Move[_Meaning]]:
    moves = []
    while reading.ways_in:
        _, reading, move = min(reading.ways_in, key=lambda way: way[0])
        moves.append(move)
    return moves[::-1]


def _as_good(ends: list[_Reading[_Meaning]]) -> list[Move[_Meaning]]:
    moves, seen = {}, set(ends)
    while ends:
        reading = ends.pop()
        for cost, before, move in reading.ways_in:
            if cost <= reading.cost + DOUBT:
                moves[id(move)] = move
                ends += [] if before in seen else [before]
                seen.add(before)
    return list(moves.values())
