"""A sweep's clean runs, and the judging of its other runs against them."""

from collections.abc import Sequence
from dataclasses import dataclass

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.recording import Recording
from indoubt.run.clean import CleanRunFailed, CleanRuns
from indoubt.sweep.options import Options
from indoubt.sweep.player import Player
from indoubt.sweep.points import Point
from indoubt.sweep.trial import INTENT, Trial
from indoubt.truth.clean import CleanEnds
from indoubt.truth.judge import Truth, judge
from indoubt.truth.scope import unknown_name


@dataclass
class Tried:
    """A point, and what came of playing it."""

    point: Point
    trial: Trial | None = None
    truth: Truth | None = None
    obstacle: str | None = None
    """What kept it from being played or judged."""

    @property
    def reason(self) -> str | None:
        """Why its outcome does not count."""
        if self.obstacle or not self.trial:
            return self.obstacle
        # Whatever else went wrong, nothing undoes a second commit.
        is_certain = self.truth and self.truth.outcome == "duplicate" and self.trial.struck.is_set()
        return None if is_certain else self.trial.flaw

    @property
    def wrong(self) -> bool:
        return self.reason is None and self.truth is not None and self.truth.wrong


class Judging:
    def __init__(self, player: Player, options: Options) -> None:
        self.cleans = CleanRuns(self._play_clean)
        self.output = ""
        """What the latest clean run printed."""
        self._player = player
        self._options = options
        self._ends: CleanEnds | None = None

    async def learn(self) -> Recording:
        """Plays the first clean run. Raises CouldNotJudge if it gives nothing to judge by."""
        clean = await self.cleans.play_first()
        assert self._player.clean
        columns = {name: relation.columns for name, relation in self._player.clean.run.catalog.items()}
        others = {change.table for commit in clean.transactions for change in commit.changes} | self._player.channels
        for name in self._options.ignore:
            if cause := unknown_name(name, {other: [] for other in others} | columns):
                raise BadInput(f"--ignore: {cause}")
        if all(row.start == row.end for row in self.ends().runs[0].all):
            wrote = any(commit.changes for commit in clean.transactions)
            what = "only changes that are ignored, or that leave every row as it was" if wrote else "no write"
            raise CouldNotJudge(f"the clean run committed {what}, so there is nothing to judge")
        return clean

    def ends(self) -> CleanEnds:
        """Raises CouldNotJudge if the clean runs disagree, since a fault could then not be blamed for a difference."""
        if self._ends is None or len(self._ends.runs) != len(self.cleans.references):
            self._ends = CleanEnds(self.cleans.references, self.cleans.tables, self._options.scope)
            self._ends.require_agreement()
        return self._ends

    def judge(self, tried: Tried) -> int:
        """Against the clean runs that there are. Returns how many it needs."""
        ends = self.ends()
        if tried.trial and not tried.obstacle:
            try:
                tried.truth = judge(tried.trial.recording, ends)[INTENT]
                return tried.truth.clean_runs_needed
            except CouldNotJudge as refusal:
                tried.obstacle = str(refusal)
        return 1

    async def settle(self, runs: Sequence[Tried]) -> None:
        """Plays a clean run after them, and as many more as their truths need."""
        by_id = {id(tried.trial.recording): tried for tried in runs if tried.trial}
        recordings = [tried.trial.recording for tried in runs if tried.trial]
        await self.cleans.play_more()
        self.ends()
        await self.cleans.vouch_for(
            recordings, lambda recording: self.judge(by_id[id(recording)]), has_a_later_one=True
        )

    async def _play_clean(self, move_sequences: int) -> Recording:
        trial = await self._player.play(None, move_sequences=move_sequences)
        if _failure(trial) and trial.run.turn.had_company:
            trial = await self._player.play(None, alone=True, move_sequences=move_sequences)
        self.output = str(trial.output)
        if failure := _failure(trial):
            raise CleanRunFailed(f"{'a further' if self.cleans.recordings else 'the'} clean run {failure}")
        return trial.recording


def _failure(clean: Trial) -> str | None:
    ending = clean.attempts[-1].saw
    if clean.hang:
        return f"hangs: {clean.hang}"
    if not clean.run.tap.connections:
        return (
            f"never connected to the sweep's database (it {ending.removeprefix('the call ')}), so nothing more was "
            "run: it may be talking to a real one. Make it use the URL that it is given"
        )
    return None if clean.reported == "done" else f"fails with no fault: {ending}"
