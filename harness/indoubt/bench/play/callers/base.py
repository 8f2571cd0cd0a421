"""The plainest caller, which every other one varies."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from indoubt.bench.play.script import Step, with_ends
from indoubt.recording import Reported

if TYPE_CHECKING:
    from indoubt.bench.play.attempt import Attempt
    from indoubt.bench.play.job import Job


class Caller:
    """`retry`: sends the statements, and sends them again after any error or silence."""

    retries = True
    pools_after_silence = False
    remembers_doubt = False
    """Whether it knows that an error on a retry says nothing of an earlier attempt that went unanswered."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.key = job.intent.key or job.stage.token(job.name, "key")
        self.in_doubt = False
        """Whether an earlier attempt may have committed."""
        self.redelivered = False
        """Whether this attempt is a fresh run of the intent rather than a retry."""
        self._permits: dict[str, bool] = {}

    async def write(self, attempt: Attempt) -> None:
        """One attempt. It returns on success, and otherwise raises one of the endings."""
        await attempt.run(with_ends(await self.steps(attempt)))

    async def steps(self, attempt: Attempt) -> list[Step]:
        """The statements that are permitted. Like most code, it asks once, before it starts."""
        steps = self.job.steps(attempt)
        for permit in (step.permit for step in steps):
            if permit and permit not in self._permits:
                self._permits[permit] = bool((await attempt.send(Step(permit))).rows)
        return [step for step in steps if self._permits.get(step.permit or "", True)]

    def before_retry(self, ended: Reported) -> None:
        self.in_doubt |= ended != "failed"
        self.redelivered = ended == "done"

    def report(self, ended: Reported) -> Reported:
        return "unknown" if ended == "failed" and self.in_doubt and self.remembers_doubt else ended


def fingerprint(steps: Sequence[Step]) -> str:
    """The same for the same request, to the letter."""
    return hashlib.sha256(repr([(step.sql, list(step.params), step.data) for step in steps]).encode()).hexdigest()[:32]
