"""Which clean runs are played, for a subject that is a plain function of how far its sequences were moved."""

import asyncio

import pytest

from indoubt.recording import FORMAT, Recording
from indoubt.run.clean import CleanRunFailed, CleanRuns
from support.changes import by, entry


def vouch(needed, rows=lambda moves: 1, first=1):
    """Gives how far each clean run was moved, and the references of a run that ended after `first` of them."""
    played, run = [], Recording(format=FORMAT, id="run")

    async def play(moves):
        played.append(moves)
        return Recording(format=FORMAT, id="clean", transactions=[by(1, *map(entry, range(rows(moves))))])

    async def flow():
        cleans = CleanRuns(play)
        await cleans.play_first()
        if first > 1:
            await cleans.play_more(first)
        await cleans.vouch_for([run], lambda run: needed(len(run.references)))

    asyncio.run(flow())
    return played, [each.moved_sequences for each in run.references]


def test_a_run_that_ends_like_the_first_needs_no_other():
    assert vouch(lambda have: 1) == ([0], [False])


def test_each_further_one_moves_the_sequences_further():
    assert vouch(lambda have: 4) == ([0, 101, 202, 303], [False, True, True, True])


def test_many_are_played_only_if_two_do_not_settle_it():
    assert vouch(lambda have: 12 if have == 1 else 2)[0] == [0, 101]


def test_one_starts_after_the_run_however_many_there_are():
    assert len(vouch(lambda have: 2, first=3)[1]) == 4


def _failing_if_moved(moves):
    if moves:
        raise CleanRunFailed("no such order")
    return 1


@pytest.mark.parametrize("rows", [_failing_if_moved, lambda moves: 0 if moves else 1], ids=["fails", "does less"])
def test_a_subject_that_spells_out_its_ids_is_played_with_them_unmoved(rows):
    assert vouch(lambda have: 2, rows) == ([0, 101, 0], [False, False])
