"""A sweep's clean runs, and the judging of its other runs against them."""

from collections.abc import Sequence
from dataclasses import dataclass

from indoubt.errors import BadInput, CouldNotJudge
from indoubt.recording import Recording
from indoubt.run.clean import CleanRunFailed, CleanRuns
from indoubt.sweep.holding import Patience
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
        if not self.trial.struck.is_set():
            return self.trial.hang or (
                "the fault never fired, because this run did not send that request, even alone. "
                "The program may keep state outside the database"
            )
        if self.truth and self.truth.outcome == "duplicate":  # whatever else went wrong, nothing undoes a second commit
            return None
        if not self.trial.hang and self._lacks_a_commit(self.trial):
            return "the request that commits went through with no error, yet this run committed nothing"
        return self.trial.hang

    def _lacks_a_commit(self, trial: Trial) -> bool:
        answers = (request.answer for request in trial.recording.requests if request.fault)
        went_through = any(answer and not answer.error and answer.tag != "ROLLBACK" for answer in answers)
        committed = any(commit.changes for commit in trial.recording.transactions)
        return self.point.at_a_commit and went_through and not committed and trial.reported != "done"

    @property
    def had_company(self) -> bool:
        return self.trial is not None and self.trial.run.turn.had_company

    @property
    def wrong(self) -> bool:
        return self.reason is None and self.truth is not None and self.truth.wrong


class Judging:
    def __init__(self, player: Player, options: Options) -> None:
        self.cleans = CleanRuns(self._play_clean)
        self.agreed: CleanEnds
        """The clean runs, as far as they agree."""
        self._player = player
        self._options = options

    async def learn(self) -> Recording:
        """Plays the first clean run. Raises CouldNotJudge if it gives nothing to judge by."""
        clean = await self.cleans.play_first()
        assert self._player.clean
        columns = {name: relation.columns for name, relation in self._player.clean.run.catalog.items()}
        others = {change.table for commit in clean.transactions for change in commit.changes} | self._player.channels
        others |= self._player.clean.run.database.other_databases
        for option, names in (("--ignore", self._options.ignore), ("--watch", self._options.watch)):
            for cause in filter(
                None, (unknown_name(name, {other: [] for other in others} | columns) for name in names)
            ):
                raise BadInput(f"{option}: {cause}")
        self.agreed = CleanEnds(self.cleans.references, self.cleans.tables, self._options.scope)
        if all(row.start == row.end for row in self.ends().runs[0].all):
            wrote = any(commit.changes for commit in clean.transactions)
            what = "only changes that are ignored, or that leave every row as it was" if wrote else "no write"
            raise CouldNotJudge(f"the clean run committed {what}, so there is nothing to judge")
        return clean

    def ends(self) -> CleanEnds:
        """Raises CouldNotJudge if the clean runs disagree, since a fault could then not be blamed for a difference."""
        if len(self.agreed.runs) != len(self.cleans.references):
            ends = CleanEnds(self.cleans.references, self.cleans.tables, self._options.scope)
            ends.require_agreement()
            self.agreed = ends
        return self.agreed

    def judge(self, tried: Tried) -> int:
        """Against the clean runs that there are. Returns how many it needs."""
        ends = self.ends()
        if tried.trial and not tried.obstacle:
            recording = tried.trial.recording
            recording.references, recording.tables = list(self.cleans.references), self.cleans.tables | recording.tables
            try:
                tried.truth = judge(recording, ends)[INTENT]
                return tried.truth.clean_runs_needed
            except CouldNotJudge as refusal:
                tried.obstacle = str(refusal)
        return 1

    async def settle(self, runs: Sequence[Tried], *, must_agree: bool) -> None:
        """Judges them with as many clean runs as they need. `must_agree` asks for one after them in any case.

        So does a run that is amiss, which may show no more than that the program cannot be run twice.
        """
        by_id = {id(tried.trial.recording): tried for tried in runs if tried.trial}
        if is_later := must_agree or any(tried.reason for tried in runs):
            await self.cleans.play_more()
        await self.cleans.vouch_for(
            [tried.trial.recording for tried in runs if tried.trial],
            lambda recording: max(self.judge(tried := by_id[id(recording)]), 2 * tried.wrong),
            has_a_later_one=is_later,
        )
        self.ends()

    async def _play_clean(self, move_sequences: int) -> Recording:
        patience = Patience(self._options.hold)
        trial = await self._player.play(None, patience, move_sequences=move_sequences)
        if _failure(trial) and trial.run.turn.had_company:
            trial = await self._player.play(None, patience, alone=True, move_sequences=move_sequences)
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
            "run. Make it use the URL that it is given, or pass that on with --env"
        )
    return None if clean.reported == "done" else f"fails with no fault: {ending}"
