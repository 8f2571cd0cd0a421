"""Plays one intent: the loop of attempts that every caller shares."""

from __future__ import annotations

import asyncio
from itertools import count
from typing import TYPE_CHECKING

from indoubt import recording
from indoubt.bench.play import timeouts
from indoubt.bench.play.attempt import Attempt
from indoubt.bench.play.endings import Refused, Rejected, Silence, TryAgain, Unresolved
from indoubt.bench.play.probes import read_probes
from indoubt.bench.play.script import Step, steps_of
from indoubt.bench.play.stage import Stage
from indoubt.bench.scenario.fields import Cue
from indoubt.errors import CouldNotJudge
from indoubt.recording import Answer, PlannedFault, Reported
from indoubt.run.upstream import database_of
from indoubt.sql import keywords
from indoubt.waiting import first, task_group
from indoubt.wire.faults import FAULTS
from indoubt.wire.postgres_link import PostgresLink

if TYPE_CHECKING:
    from indoubt.bench.play.callers.base import Caller
    from indoubt.bench.scenario.model import Intent

_MOST_EXTRA_ATTEMPTS = 5


class Job:
    def __init__(self, stage: Stage, name: str, intent: Intent, caller: type[Caller]) -> None:
        self.stage = stage
        self.name = name
        self.intent = intent
        self.attempts: list[Attempt] = []
        self.answers: list[Answer] = []
        self.unresolved: dict[str, str] | None = None
        self._caller = caller(self)

    def steps(self, attempt: Attempt) -> list[Step]:
        """What the scenario gives that attempt to send."""
        return steps_of(self.intent.reworded if attempt.number > 1 and self.intent.reworded else self.intent.sql)

    async def play(self) -> recording.Intent:
        deadline, cues = self.stage.case.file.scenario.deadline, self.stage.cues
        try:
            async with asyncio.timeout(deadline):
                reported = await self._call()
                self.stage.run.tap.note("caller", "reports", f"{self.name} reports {reported}")
                for attempt in self.attempts:
                    attempt.overtaken.set()
                if self.intent.afterwards:
                    await self._settle_all()
                for successor in filter(None, (FAULTS[kind].successor for kind in self.intent.afterwards)):
                    await self.stage.run.servers.lose_primary(successor)
                cues.note(self.name, "reported")
                await self._settle_all()
        except TimeoutError:
            raise CouldNotJudge(
                f'"{self.name}" had not settled after {deadline:g} s. If its SQL does end, raise "deadline"'
            ) from None
        cues.note(self.name, "settled")
        await self._read_logs()
        return self._record(reported)

    def note_blocked(self, attempt: Attempt) -> None:
        self.stage.cues.note(self.name, "blocked", attempt.number)
        for earlier in self.attempts[: attempt.number - 1]:
            earlier.overtaken.set()

    async def earlier_held_requests_have_landed(self, attempt: Attempt) -> None:
        """Held requests arrive in the order in which they were sent."""
        for earlier in self.attempts[: attempt.number - 1]:
            if held := earlier.held:
                blocked = [timeouts.outlasts(held, "blocked")] if isinstance(held.link, PostgresLink) else []
                await first(held.over.wait(), *blocked)

    async def _call(self) -> Reported:
        caller, faults = self._caller, self.intent.faults
        for number in count(1):
            attempt = Attempt(self, number, faults[number - 1] if number <= len(faults) else None)
            self.attempts.append(attempt)
            again = caller.retries and attempt.fault is not None
            reported: Reported = "failed"
            is_reusable = True
            try:
                await caller.write(attempt)
                attempt.check_fault_struck()
                reported = "done"
                again = attempt.fault is not None and attempt.fault.strike.fault.runs_again
                attempt.fired |= again
            except Silence:
                reported = "unknown"
            except Refused:
                pass
            except TryAgain:
                again = number <= len(faults) + _MOST_EXTRA_ATTEMPTS
            except Rejected:
                again = is_reusable = False  # it may have left its transaction open
            except Unresolved:
                reported, again = "unknown", False
            attempt.end(back_to_pool=is_reusable and (reported != "unknown" or caller.pools_after_silence))
            self.stage.cues.note(self.name, "struck", number)  # or else its fault never will
            if not again:
                return caller.report(reported)
            caller.before_retry(reported)
            await self._await_retry(attempt)
        raise AssertionError

    async def _await_retry(self, attempt: Attempt) -> None:
        retry = self.intent.retry
        if isinstance(retry, Cue):
            await self.stage.cues.wait(retry)
        elif retry == "settled" and not attempt.held:
            if (link := attempt.struck_at_timeout) and any(earlier.held for earlier in self.attempts):
                # A dead client's backend runs on, and may yet come to wait for a held request.
                blocked = database_of(link).when(link.pid, lambda backend: backend.blocked)
                await first(self._settle(attempt), blocked)
                if blocked.done() and not blocked.cancelled() and blocked.result():
                    self.note_blocked(attempt)
            await self._settle(attempt)
            if len(self.stage.case.file.scenario.intents) == 1:  # another intent could be holding a probe's table
                attempt.record.probes = await read_probes(self.stage)
        if self.intent.clock:
            aged = f"created - {self.intent.clock} * interval '1 second'"
            await (await self.stage.run.servers.authority()).run(f"UPDATE indoubt.keys SET created = {aged}")

    async def _settle(self, *attempts: Attempt) -> None:
        for attempt in attempts:
            for session in attempt.sessions:
                await session.ended.wait()

    async def _settle_all(self) -> None:
        async with task_group() as tasks:
            settling = tasks.create_task(self._settle(*self.attempts))
            links = [link for attempt in self.attempts for each in attempt.sessions for link in each.proxy.links]
            await self.stage.run.servers.end_hopeless_commits(links, settling)

    async def _read_logs(self) -> None:
        for attempt in self.attempts:
            for session in attempt.sessions if attempt.fault else ():
                link = session.link if session.proxy.links else None
                if isinstance(link, PostgresLink) and not database_of(link).activity.expects_loss:
                    log = (await database_of(link).log())[link.pid]
                    attempt.record.log += log[:-1] if link.ended_by_harness else log  # that line is our own doing
                    if link is attempt.struck_at_timeout:
                        timeouts.check_not_premature(link, self.intent.timeout, log)

    def _record(self, reported: Reported) -> recording.Intent:
        fired = {attempt.number for attempt in self.attempts if attempt.fired}
        faults = [PlannedFault(kind=f.kind, fired=number in fired) for number, f in enumerate(self.intent.faults, 1)]
        claims = self.intent.claims and {name.removeprefix("public."): ops for name, ops in self.intent.claims.items()}
        return recording.Intent(
            name=self.name,
            reported=reported,
            claims=claims,
            reworded=_meaning(self.steps(self.attempts[-1])) != _meaning(self.steps(self.attempts[0])),
            faults=faults + [PlannedFault(kind=kind, fired=True) for kind in self.intent.afterwards],
            attempts=[attempt.record for attempt in self.attempts],
            answers=self.answers,
            unresolved=self.unresolved,
        )


def _meaning(steps: list[Step]) -> list[object]:
    """Case, spacing and comments change nothing that is written."""
    return [(keywords(step.sql), list(step.params), step.data) for step in steps]
