"""The clean runs of one subject. The first shows what it means to do, and the others what may vary.

A further one differs from the first in all that a harmless retry may change: its sequences are moved on, and it
starts after the runs that it vouches for have ended, which covers a clock of any coarseness.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from indoubt.errors import CouldNotJudge
from indoubt.recording import Recording, Reference, Table
from indoubt.waiting import task_group

_SEQUENCE_STEP = 101  # it changes a number's last digit, its hundreds, and its remainder by any smaller one


class CleanRunFailed(CouldNotJudge):
    """The subject went wrong with no fault."""


class CleanRuns:
    def __init__(self, play: Callable[[int], Awaitable[Recording]]) -> None:
        """`play` is told how far to move the sequences on. It may raise CleanRunFailed."""
        self.recordings: list[Recording] = []
        self.references: list[Reference] = []
        self.tables: dict[str, Table] = {}
        self._play = play

    async def play_first(self) -> Recording:
        self._keep(await self._play(0), moved=False)
        return self.recordings[0]

    async def play_more(self, total: int = 0) -> None:
        """At least one, and as many as it takes to have this many."""
        have = len(self.references)
        async with task_group() as tasks:
            for number in range(have, max(total, have + 1)):
                tasks.create_task(self._play_further(number))

    async def vouch_for(
        self, runs: Sequence[Recording], needed: Callable[[Recording], int], *, has_a_later_one: bool = False
    ) -> None:
        """Gives runs that have ended their references: as many as `needed` asks for, and one that began after them."""
        while runs:
            for run in runs:
                run.references, run.tables = list(self.references), self.tables | run.tables
            wants = [needed(run) for run in runs]
            enough = len(self.references) if has_a_later_one else 1
            if runs := [run for run, want in zip(runs, wants, strict=True) if want > enough]:
                # What two clean runs settle needs no more, and the judge can tell that only once it has them.
                await self.play_more(max(wants) if has_a_later_one else 0)
                has_a_later_one = True

    async def _play_further(self, number: int) -> None:
        """A subject that spells out the ids that it expects does less with its sequences moved, or fails."""
        try:
            moved = await self._play(number * _SEQUENCE_STEP)
        except CleanRunFailed:
            moved = None
        if moved is None or self._does_less(moved):
            self._keep(unmoved := await self._play(0), moved=False)
            if moved is None or not self._does_less(unmoved):
                return
        self._keep(moved, moved=True)

    def _does_less(self, run: Recording) -> bool:
        return bool(_tally(self.recordings[0]) - _tally(run))

    def _keep(self, run: Recording, *, moved: bool) -> None:
        self.recordings.append(run)
        self.references.append(
            Reference(started=run.started, seconds=run.seconds, transactions=run.transactions, moved_sequences=moved)
        )
        self.tables = run.tables | self.tables


def _tally(run: Recording) -> Counter[tuple[str, str]]:
    return Counter((change.table, change.op) for commit in run.transactions for change in commit.changes)
