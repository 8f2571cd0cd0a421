"""The reconciler's search, against trying every reading."""

from collections import Counter
from random import Random

import pytest

from indoubt.reconciler.costs import SPARE_REPORT
from indoubt.reconciler.search import Move, cheapest

STEPS = 6


def readings(moves, left, covered=0):
    """Each way to cover the steps, as its cost and the names of its moves."""
    at = next((step for step in range(STEPS) if not covered >> step & 1), None)
    if at is None:
        yield SPARE_REPORT * left.total(), frozenset()
        return
    for move in moves[at]:
        if not covered & move.covers << at and (move.claim is None or left[move.claim]):
            for cost, names in readings(moves, left - Counter([move.claim]), covered | move.covers << at):
                yield cost + move.cost, names | {move.meaning}


@pytest.mark.parametrize("seed", range(60))
def test_it_finds_the_cheapest_reading_and_every_move_of_its_equals(seed):
    chance = Random(seed)
    supply = [chance.randint(1, 3), chance.randint(1, 2)]
    moves = [
        [Move(1, None, 9, (at, "spare"))]
        + [
            Move(chance.randrange(2 ** (STEPS - at)) | 1, chance.randrange(2), chance.randrange(3), (at, n))
            for n in range(4)
        ]
        for at in range(STEPS)
    ]
    every = list(readings(moves, Counter(dict(enumerate(supply)))))
    least = min(cost for cost, _ in every)
    winners = {names for cost, names in every if cost == least}
    best, as_good = cheapest(STEPS, supply, moves.__getitem__)
    assert {move.meaning for move in best} in winners
    assert {move.meaning for move in as_good} == set().union(*winners)
