"""Callers that read first and then decide. What they read can be too early, or from the wrong history."""

from __future__ import annotations

from typing import TYPE_CHECKING

from indoubt.bench.play.callers.base import Caller, fingerprint
from indoubt.bench.play.script import Step, bookkeeping, in_transaction, split, with_ends

if TYPE_CHECKING:
    from indoubt.bench.play.attempt import Attempt

# This table has no unique index.
_FIND_RECEIPT = "SELECT 1 FROM indoubt.receipts WHERE key = {}"
_ADD_RECEIPT = "INSERT INTO indoubt.receipts (key) VALUES ({})"


class LookThenRetry(Caller):
    """Before a retry it looks for the row, and resends if it finds none.

    The row is whatever the intent's `look` finds, or else a receipt that commits with the write.
    """

    async def write(self, attempt: Attempt) -> None:
        look, receipt = self.job.intent.look, _receipt(self.key)
        if attempt.number > 1 and not self.redelivered:
            query = Step(look) if look else bookkeeping(_FIND_RECEIPT, receipt)
            if (await attempt.send(query, await attempt.connect(lookup=True))).rows:
                attempt.record.saw = "found the row"
                return
        steps = await self.steps(attempt)
        if not look:
            begin, *rest = in_transaction(steps)
            steps = [begin, bookkeeping(_ADD_RECEIPT, receipt).marked("key"), *rest]
        await attempt.run(with_ends(steps))


class XactStatus(Caller):
    """Notes its transaction's id, and after silence asks pg_xact_status what became of it."""

    _xid: str | None = None

    async def write(self, attempt: Attempt) -> None:
        if self._xid and not self.redelivered:
            ask = bookkeeping("SELECT pg_xact_status({})", self._xid)
            # An id from the future is an error, so it is asked only of those that the server has reached.
            reached = bookkeeping(" WHERE {} < pg_snapshot_xmax(pg_current_snapshot())", self._xid)
            status = await attempt.send(Step(ask.sql + reached.sql), await attempt.connect(lookup=True))
            if status.values == [["committed"]]:
                attempt.record.saw = "status: committed"
                return
        begin, *rest = with_ends(in_transaction(await self.steps(attempt)))
        await attempt.send(begin)
        self._xid = (await attempt.send(Step("SELECT pg_current_xact_id()").marked("key"))).values[0][0]
        await attempt.run(rest)


class CheckThenInsert(Caller):
    """Checks for its key, writes, and inserts the key, all in one transaction but with no unique index."""

    async def write(self, attempt: Attempt) -> None:
        begin, body, commit, tail = split(with_ends(in_transaction(await self.steps(attempt))))
        await attempt.send(begin)
        if (await attempt.send(bookkeeping(_FIND_RECEIPT, _receipt(self.key)))).rows:
            attempt.record.saw = "found its key"
        else:
            await attempt.run([*body, bookkeeping(_ADD_RECEIPT, _receipt(self.key)).marked("key")])
        await attempt.run([commit, *tail])


def _receipt(key: str) -> str:
    return fingerprint([Step(key)])
