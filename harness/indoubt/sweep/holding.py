"""Decides when a held request, reply or commit goes on, from what the wire shows of a program that we cannot see into.

The client has reacted once it hangs up, cancels, ends, or says again what it was in the middle of. After that the
message goes on when the retry waits for a lock, when the program has finished, or when the client seems to be waiting
for this very message. At the limit it goes on regardless.
"""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass

from indoubt.run.upstream import TracedDatabase
from indoubt.wire.faults import Fault, Strike
from indoubt.wire.link import Exchange, Link
from indoubt.wire.postgres_link import PostgresLink
from indoubt.wire.splitting import can_fail

_POLL, _SLOWEST_POLL = 0.01, 0.1
_QUIET = 0.3
_LONGEST_FINISH = 1.5


@dataclass
class Patience:
    """The limit on a hold. Runs share one, so that it can be lowered while they wait."""

    seconds: float


class Holder:
    def __init__(self, patience: Patience, start_up: float, back_off: float, database: TracedDatabase) -> None:
        """The limit does not run while a new attempt starts up, or a client that was cut backs off, for that long."""
        self.began = asyncio.Event()
        self.finished = False
        """Set once there is no attempt left to wait for."""
        self.reacted = False
        self.is_called_again = False
        """Whether the layer above began another attempt during the hold."""
        self.ran_out_at: float | None = None
        """The limit, if that is what ended the hold."""
        self._patience = patience
        self._start_up = start_up
        self._back_off = back_off
        self._database = database
        self._held: Exchange | None = None
        self._struck: Link | None = None
        self._under_way: dict[Link, set[str]] = defaultdict(set)
        """The statements of each connection's latest transaction, less the BEGIN that all have."""
        self._since = self._latest_sign = time.monotonic()
        self._blocked: list[Exchange] = []

    @property
    def waited(self) -> float:
        """How long the hold that is going on has lasted."""
        return time.monotonic() - self._since if self._held else 0

    def note_request(self, exchange: Exchange, statement: str, *, is_extra: bool) -> None:
        """`is_extra` if the clean run did not send this statement so often."""
        assert isinstance(exchange.link, PostgresLink)
        self._latest_sign = time.monotonic()
        self._since = min(self._since, self._latest_sign)
        if not exchange.link.in_transaction and exchange.link is not self._struck:
            self._under_way[exchange.link].clear()
        # Other threads poll, ping and prepare as timing has it, so only the struck transaction's statements count.
        if is_extra and self._struck and exchange.request.kind == "execute":
            self.reacted |= statement in self._under_way[self._struck]
        if not self._struck and can_fail(exchange.request.sql):
            self._under_way[exchange.link].add(statement)
        exchange.link.on_blocked = self._note_blocked if self._held else None

    def note_new_attempt(self) -> None:
        """The limit runs afresh from its first request, so that a slow start cannot change the order of events."""
        self.is_called_again |= self.began.is_set()
        self._latest_sign = time.monotonic()
        self._since = self._latest_sign + self._start_up

    async def hold(self, strike: Strike, exchange: Exchange) -> None:
        link = exchange.link
        assert isinstance(link, PostgresLink)
        link.cancel_seen.clear()
        self._held, self._struck, self._since, connections = exchange, link, time.monotonic(), link.tap.connections
        self.began.set()
        is_backing_off = False
        while not self._is_due(strike.fault, link, connections):
            if link.client_gone.is_set() and not is_backing_off:
                is_backing_off = True
                self._since = time.monotonic() + max(self._back_off - self._patience.seconds, 0)
            if self.waited > self._patience.seconds:
                self.ran_out_at = self._patience.seconds
                break
            await asyncio.sleep(min(max(_POLL, (time.monotonic() - self._latest_sign) / 20), _SLOWEST_POLL))
        self._held, self._latest_sign = None, time.monotonic()

    async def finish(self) -> None:
        """For a subject that lives on after its last attempt: let its abandoned work run to the end."""
        self.finished = True
        limit = time.monotonic() + min(self._patience.seconds, _LONGEST_FINISH)
        while self._held or any(link.is_busy for link in self._open_links()) or self._may_go_on():
            if time.monotonic() > limit and not self._held:
                return
            await asyncio.sleep(_POLL)
            if any(link.is_busy for link in self._open_links()):
                self._latest_sign = time.monotonic()

    def _may_go_on(self) -> bool:
        return bool(self._open_links()) and not self._is_quiet()

    def _open_links(self) -> list[PostgresLink]:
        return [link for link in self._database.links.values() if not link.client_gone.is_set()]

    def _is_quiet(self) -> bool:
        return time.monotonic() - self._latest_sign > _QUIET

    def _is_due(self, fault: Fault, link: PostgresLink, connections: int) -> bool:
        gone = link.client_gone.is_set()
        if not self.reacted and (gone or link.cancel_seen.is_set() or self.finished):
            self.reacted, self._latest_sign = True, time.monotonic()
        if self.finished or (gone and fault.holds == "reply"):
            return True
        waiting = [blocked.link.number for blocked in self._blocked if not blocked.over.is_set()]
        # On a connection that was already open, whoever waits may be another thread rather than the retry.
        retry_waits = any(number > connections for number in waiting)
        if not self.reacted and not self.is_called_again:
            return False
        # A client that has only been called again may yet reach a timeout of its own.
        may_wait_for_it = bool(waiting) or (self.reacted and not gone and fault.above != "overlaps")
        return retry_waits or (self._is_quiet() and may_wait_for_it)

    def _note_blocked(self, exchange: Exchange) -> None:
        exchange.link.tap.note("server", "blocked", "waits for a lock", exchange.link.number)
        self._blocked.append(exchange)
