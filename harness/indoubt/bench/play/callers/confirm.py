"""The caller that draws no wrong conclusion from silence.

It cuts the intent into parts, each one transaction or one outside call, and goes on only from a part that is
confirmed. After silence it resolves the same operation and never replaces it:

- "committed" takes a full match in the authoritative history, given in a reply that is itself acknowledged;
- "not committed" takes a fence, after which no earlier attempt can commit;
- anything else, within a bounded time, is `unknown`, with a record for an owner to pick up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NoReturn

from indoubt.bench.play.callers.base import Caller, fingerprint
from indoubt.bench.play.callers.keyed import retrying_conflicts
from indoubt.bench.play.endings import Refused, Rejected, TryAgain, Unresolved
from indoubt.bench.play.provider import ARRIVED, INQUIRY
from indoubt.bench.play.script import Step, bookkeeping, in_transaction, split, steps_of, with_ends
from indoubt.recording import Answer, Reported

if TYPE_CHECKING:
    from indoubt.bench.play.attempt import Attempt
    from indoubt.bench.play.job import Job

PATIENCE = 2.0
"""Seconds for which it waits on a commit that is pending."""

# An acknowledgement that a crash can take back is none, so it never commits asynchronously.
_REGISTER = (
    "INSERT INTO indoubt.operations AS o (operation, attempt, content, history, companions) "
    "VALUES ({0}, {1}, {2}, {3}, {4}) ON CONFLICT (operation) DO UPDATE "
    "SET attempt = {1}, content = {2}, history = {3}, companions = {4} "
    "WHERE o.attempt IS NULL AND {1} <> ALL (o.fenced) "
    "RETURNING CASE current_setting('synchronous_commit') "
    "WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)
_CONFIRM = "SELECT indoubt.confirm({}, {}, {}, {}, {})"


class Confirm(Caller):
    remembers_doubt = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        # Its journal, which is written before anything is sent and outlives a redelivery.
        self._parts = parts(steps_of(job.intent.sql))
        self._history = ""
        self._tried: dict[int, list[str]] = defaultdict(list)
        self._part = 0

    async def write(self, attempt: Attempt) -> None:
        self._history = self._history or await self._authority()
        for part, steps in enumerate(self._parts):
            self._part = part
            is_call = steps[0].call
            if self._tried[self._part] and await (self._inquire if is_call else self._resolve)(attempt, steps):
                continue
            if not await (self._dispatch if is_call else self._commit)(attempt, steps):
                attempt.record.saw = "no longer permitted"
                if self._part == 0:
                    raise Rejected
                return

    def report(self, ended: Reported) -> Reported:
        reported = super().report(ended)
        if reported == "unknown" and self.job.unresolved is None:
            self._leave_record("the last attempt went unanswered")
        return reported

    @property
    def _operation(self) -> str:
        return f"{self.job.intent.agent}/{self.key}/{self._part}"

    async def _authority(self) -> str:
        """The server and history that count now, as the cluster manager names them."""
        return await (await self.job.stage.run.servers.authority()).identity()

    async def _commit(self, attempt: Attempt, steps: list[Step]) -> bool:
        begin, body, commit, _ = split(steps)
        self._tried[self._part].append(attempt.id)
        companions = self.job.intent.companions if self._part == 0 else None
        register = bookkeeping(_REGISTER, self._operation, attempt.id, fingerprint(steps), self._history, companions)
        with retrying_conflicts():
            await attempt.send(begin)
            if not (await attempt.send(register.marked("key"))).rows:
                raise TryAgain  # somebody holds this operation's id, and resolving it will show who
            for step in body:
                if step.permit and not (await attempt.send(Step(step.permit))).rows:
                    return False
                await attempt.send(step)
            reply = await attempt.send(commit, waits_blocked=None if attempt.fault else 5 * PATIENCE)
        if reply.message:  # a cancelled wait for the standby succeeds, with only a warning
            self.in_doubt = True
            raise TryAgain
        self._answer(attempt.number + 1, "committed")
        return True

    async def _resolve(self, attempt: Attempt, steps: list[Step]) -> bool:
        """Whether an earlier attempt committed this part."""
        question = (self._operation, self._tried[self._part], fingerprint(steps), self._history)
        found = None
        # It asks where reads are routed, and the server there says so if it is not the authority.
        for lookup in (True, False):
            session = await attempt.connect(lookup=lookup, only_to_confirm=True)
            ask = bookkeeping(_CONFIRM, *question, await self._authority()).marked("key")
            try:
                reply = await attempt.send(ask, session, waits_blocked=PATIENCE)
            except Refused as refused:
                if refused.reply.error == "57014" and not attempt.fired:
                    self._give_up(attempt, "an earlier attempt may still commit")
                raise
            finally:
                session.release()
            if reply.message:
                self._give_up(attempt, "the standby has not acknowledged this history")
            if (found := reply.values[0][0]) != "not the authority":
                break
        if found not in ("committed", "absent", "taken"):
            self._give_up(attempt, f"the server answered: {found}")
        self._conclude(attempt, found == "committed")
        if found == "taken":
            attempt.record.saw = "its id names another operation"
            raise Rejected
        return found == "committed"

    async def _dispatch(self, attempt: Attempt, steps: list[Step]) -> bool:
        [call] = steps
        if call.permit and not (await attempt.send(Step(call.permit))).rows:
            return False
        self._tried[self._part].append(attempt.reference(call))
        await attempt.send(call)
        self._answer(attempt.number + 1, "committed")
        return True

    async def _inquire(self, attempt: Attempt, steps: list[Step]) -> bool:
        """Whether an earlier dispatch arrived. Only the outside service can say, and then it fences."""
        [call] = steps
        known = [answer.said for answer in self.job.answers if answer.part == self._part]
        if "committed" in known:  # its ledger does not go back, whatever befalls the database
            return True
        if not call.inquiry:
            self._give_up(attempt, "the call may have arrived, and the outside service cannot be asked")
        reply = await attempt.send(Step(INQUIRY, data=self._tried[self._part][-1], call=True).marked("key"))
        return self._conclude(attempt, reply.values == [[ARRIVED]])

    def _conclude(self, attempt: Attempt, committed: bool) -> bool:
        self._answer(attempt.number, "committed" if committed else "not committed")
        attempt.record.saw = "confirmed" if committed else "fenced"
        self.in_doubt = committed
        return committed

    def _give_up(self, attempt: Attempt, why: str) -> NoReturn:
        self._answer(attempt.number, "unknown")
        attempt.record.saw = "cannot tell"
        self._leave_record(why)
        raise Unresolved

    def _answer(self, before_attempt: int, said: Literal["committed", "not committed", "unknown"]) -> None:
        now = self.job.stage.run.tap.now()
        self.job.answers.append(Answer(at=now, part=self._part, said=said, before_attempt=before_attempt))

    def _leave_record(self, why: str) -> None:
        self.job.unresolved = {
            "operation": self._operation,
            "attempts": " ".join(self._tried[self._part]),
            "content": fingerprint(self._parts[self._part]),
            "history": self._history,
            "why": why,
        }


def parts(steps: Sequence[Step]) -> list[list[Step]]:
    """Each outside call alone, and each run of SQL as one transaction."""
    runs = list(_runs(steps))
    marked = iter(with_ends([step for run in runs for step in run]))
    return [[next(marked) for _ in run] for run in runs]


def _runs(steps: Sequence[Step]) -> Iterator[list[Step]]:
    run: list[Step] = []
    for step in steps:
        if run and (step.call or step.begins or step.permit):
            yield from _as_transaction(run)
            run = []
        if step.call:
            yield [step]
            continue
        run.append(step)
        if step.commits:
            yield from _as_transaction(run)
            run = []
    yield from _as_transaction(run)


def _as_transaction(run: list[Step]) -> Iterator[list[Step]]:
    if any(not (step.begins or step.commits) for step in run):
        opened = in_transaction(run)
        yield opened if opened[-1].commits else [*opened, Step("COMMIT")]
