"""Callers with no key, each with one habit that real drivers and programs have."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from indoubt.bench.play.callers.base import Caller
from indoubt.bench.play.endings import Refused, Silence
from indoubt.bench.play.script import in_transaction, with_ends

if TYPE_CHECKING:
    from indoubt.bench.play.attempt import Attempt


class NoRetry(Caller):
    retries = False


class LeakyPool(NoRetry):
    """Gives up at the timeout, and puts the connection back in the pool as it is."""

    pools_after_silence = True


class Reconnect(Caller):
    """Reconnects unseen and carries on from the statement that was cut, though its transaction has gone."""

    _done = 0

    async def write(self, attempt: Attempt) -> None:
        resume_at, self._done = self._done, 0
        for index, step in enumerate(with_ends(await self.steps(attempt))[resume_at:], resume_at):
            try:
                await attempt.send(step)
            except Silence:
                self._done = index
                raise


class SwallowErrors(Caller):
    """Catches errors inside its transaction, then takes COMMIT's answer of ROLLBACK for success."""

    async def write(self, attempt: Attempt) -> None:
        for step in with_ends(in_transaction(await self.steps(attempt))):
            if step.commits:
                await attempt.send(step)
            else:
                with suppress(Refused):
                    await attempt.send(step)


class ReportEarly(Caller):
    """Reports success once its last write has returned its row, and never looks at what the commit says."""

    async def write(self, attempt: Attempt) -> None:
        for step in with_ends(await self.steps(attempt)):
            try:
                await attempt.send(step)
            except Refused as refused:
                if not (step.commits or refused.reply.values):
                    raise
            except Silence:
                if not step.commits:
                    raise
