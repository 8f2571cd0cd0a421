"""The caller whose idempotency key works, and five ways to get it wrong."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from indoubt.bench.play.callers.base import Caller, fingerprint
from indoubt.bench.play.endings import Refused, TryAgain
from indoubt.bench.play.script import Step, bookkeeping, in_transaction, split, with_ends

if TYPE_CHECKING:
    from indoubt.bench.play.attempt import Attempt

_CLAIM = "INSERT INTO indoubt.keys (agent, key) VALUES ('', {}) ON CONFLICT DO NOTHING"
_FIND = "SELECT created FROM indoubt.keys WHERE agent = '' AND key = {}"


@contextmanager
def retrying_conflicts() -> Iterator[None]:
    """A serialization failure or a deadlock rolled the transaction back, and asks to be tried again."""
    try:
        yield
    except Refused as refused:
        if refused.reply.error in ("40001", "40P01"):
            raise TryAgain from refused
        raise


class Key(Caller):
    """Picks its key before attempt 1, and commits it with the effect under a unique index."""

    remembers_doubt = True

    async def write(self, attempt: Attempt) -> None:
        steps = await self.steps(attempt)
        begin, body, commit, tail = split(with_ends(in_transaction(steps)))
        key = self.key_for(attempt, steps)
        with retrying_conflicts():
            await attempt.send(begin)
            # If an earlier attempt is still running, this waits for it.
            if (await attempt.send(bookkeeping(_CLAIM, key).marked("key"))).rows:
                await attempt.run(body)
            else:
                await self.on_zero_rows(attempt, key)
            await attempt.send(commit)
        await attempt.run(tail)

    def key_for(self, attempt: Attempt, steps: list[Step]) -> str:
        return self.key

    async def on_zero_rows(self, attempt: Attempt, key: str) -> None:
        await attempt.send(bookkeeping(_FIND, key))
        attempt.record.saw = "0 rows: done before"


class FreshKey(Key):
    """Makes a new key for each call, as a tool wrapper does when the model calls again."""

    remembers_doubt = False

    def key_for(self, attempt: Attempt, steps: list[Step]) -> str:
        return attempt.id


class ContentKey(Key):
    """Hashes the request for its key, so two deliberate equal writes merge and a reworded retry does not."""

    def key_for(self, attempt: Attempt, steps: list[Step]) -> str:
        return fingerprint(steps)


class ZeroRowsIsFailure(Key):
    """Takes the retry's 0 rows for a failure, and starts over as after any failure: as a new request."""

    remembers_doubt = False

    async def on_zero_rows(self, attempt: Attempt, key: str) -> None:
        attempt.record.saw = "0 rows: failure"
        self.key = attempt.id
        raise TryAgain


class KeyBefore(Caller):
    """Commits the key, and then the effect."""

    async def write(self, attempt: Attempt) -> None:
        claim, *steps = with_ends([bookkeeping(_CLAIM, self.key).marked("key"), *await self.steps(attempt)])
        if (await attempt.send(claim)).rows:
            await attempt.run(steps)
        else:
            attempt.record.saw = "0 rows: done before"


class KeyAfter(Caller):
    """Commits the effect, and then the key."""

    async def write(self, attempt: Attempt) -> None:
        if (await attempt.send(bookkeeping(_FIND, self.key))).rows:
            attempt.record.saw = "found its key"
        else:
            await attempt.run(with_ends([*await self.steps(attempt), bookkeeping(_CLAIM, self.key).marked("key")]))
