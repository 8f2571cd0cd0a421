"""The contract of a payment API.

A key belongs to one agent. The same key and request replay the stored response, stored errors included. A duplicate
in flight waits. The same key with another request is a conflict. After 24 hours the key is forgotten.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from indoubt.bench.play.callers.base import Caller, fingerprint
from indoubt.bench.play.callers.keyed import retrying_conflicts
from indoubt.bench.play.endings import Refused, Rejected
from indoubt.bench.play.script import Step, bookkeeping, in_transaction, split, with_ends

if TYPE_CHECKING:
    from indoubt.bench.play.attempt import Attempt

_CLAIM = (
    "INSERT INTO indoubt.keys AS k (agent, key, request) VALUES ({}, {}, {}) ON CONFLICT (agent, key) DO UPDATE "
    "SET request = excluded.request, response = NULL, error = NULL, created = now() "
    "WHERE k.created < now() - interval '24 hours'"
)
_FIND = "SELECT request, response, error FROM indoubt.keys WHERE agent = {} AND key = {}"
_STORE = "UPDATE indoubt.keys SET response = {}, error = {} WHERE agent = {} AND key = {}"


class Gateway(Caller):
    remembers_doubt = True

    async def write(self, attempt: Attempt) -> None:
        steps = await self.steps(attempt)
        begin, body, commit, tail = split(with_ends(in_transaction(steps)))
        request = fingerprint(steps)
        with retrying_conflicts():
            await attempt.send(begin)
            claimed = await attempt.send(bookkeeping(_CLAIM, self.job.intent.agent, self.key, request).marked("key"))
            error = await (self._execute(attempt, body) if claimed.rows else self._replay(attempt, request))
            await attempt.send(commit)
        if error:
            self.in_doubt = False  # the stored error speaks for every attempt with this key
            raise Rejected
        await attempt.run(tail)

    async def _execute(self, attempt: Attempt, body: list[Step]) -> str | None:
        await attempt.send(Step("SAVEPOINT request"))
        response = error = None
        try:
            with retrying_conflicts():
                await attempt.run(body)
            response = attempt.record.saw
        except Refused as refused:
            error = refused.reply.error
            await attempt.send(Step("ROLLBACK TO SAVEPOINT request"))
        await attempt.send(bookkeeping(_STORE, response, error, self.job.intent.agent, self.key))
        return error

    async def _replay(self, attempt: Attempt, request: str) -> str | None:
        found = await attempt.send(bookkeeping(_FIND, self.job.intent.agent, self.key))
        [[stored_request, response, error]] = found.values
        if stored_request != request:
            attempt.record.saw = "conflict"
            raise Rejected
        attempt.record.saw = f"replayed error {error}" if error else f"replayed {response}"
        return error
