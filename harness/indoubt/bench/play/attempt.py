"""One try at an intent: sends what its caller asks, and lets the planned fault strike."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from indoubt import recording
from indoubt.bench.play import timeouts
from indoubt.bench.play.endings import Refused, Silence
from indoubt.bench.play.script import LAST, LAST_OWN, LAST_SQL, Step
from indoubt.bench.play.session import Session
from indoubt.errors import OutOfOrder
from indoubt.recording import Reply
from indoubt.waiting import first
from indoubt.wire.faults import Strike, Successor
from indoubt.wire.link import Exchange
from indoubt.wire.postgres_link import PostgresLink

if TYPE_CHECKING:
    from indoubt.bench.play.job import Job
    from indoubt.bench.scenario.model import Fault


class Attempt:
    def __init__(self, job: Job, number: int, fault: Fault | None) -> None:
        self.number = number
        self.id = job.stage.token(job.name, "attempt", number)
        self.fault = fault
        self.fired = False
        self.record = recording.Attempt(probes={}, log=[])
        self.sessions: list[Session] = []
        self.overtaken = asyncio.Event()
        """Set once a later attempt is blocked, or the caller has finished."""
        self.held: Exchange | None = None
        self.struck_at_timeout: PostgresLink | None = None
        self._job = job
        self._stage = job.stage
        self._main: Session | None = None
        self._gave_up = asyncio.Event()
        self._timer_ran = False

    async def run(self, steps: Iterable[Step]) -> None:
        for step in steps:
            await self.send(step)

    async def send(self, step: Step, via: Session | None = None, *, waits_blocked: float | None = None) -> Reply:
        """Raises Refused or Silence. With `waits_blocked`, a request that stays blocked that long is cancelled."""
        session = via or await (self.dial(step) if step.call else self._main_session())
        strike = self._strike_for(step)
        target: asyncio.Future[Exchange] = asyncio.get_running_loop().create_future()
        sent: list[Exchange] = []

        def plan(exchange: Exchange) -> Callable[[], Awaitable[None]] | None:
            exchange.request.intent, exchange.request.attempt = self._job.name, self.number
            sent.append(exchange)
            if target.done() or (step.data is not None and exchange.packet.kind == "execute"):  # COPY's data commits
                return None
            target.set_result(exchange)
            if strike and strike.fault.on_wire:
                self.fired = True
                return partial(strike.run, exchange, self)
            return None

        if isinstance(link := session.proxy.links and session.link, PostgresLink):
            link.on_blocked = self._note_blocked
        execution = await session.start(step, plan)
        try:
            if strike and strike.fault.at_timeout:
                await self._time_out(strike, session, execution, target)
            elif waits_blocked:
                await self._bound(waits_blocked, session, execution, target)
            await asyncio.shield(execution)
            return self._reply(session, sent, step)
        except Silence as silence:
            self.record.saw = str(silence)
            raise
        finally:
            if strike and self.fired:
                self._stage.cues.note(self._job.name, "struck", self.number)

    async def connect(self, *, lookup: bool = False, only_to_confirm: bool = False) -> Session:
        servers = self._stage.run.servers
        database = await (servers.lookups() if lookup else servers.authority())
        self.sessions.append(await self._stage.connect(database, only_to_confirm=only_to_confirm))
        return self.sessions[-1]

    def reference(self, step: Step) -> str:
        """How the outside service knows this attempt's sending of that call."""
        return self._stage.token(self.id, step.sql, step.data, sorted(m for m in step.marks if isinstance(m, int)))

    async def dial(self, step: Step) -> Session:
        self.sessions.append(await self._stage.dial(self.reference(step)))
        return self.sessions[-1]

    def end(self, *, back_to_pool: bool) -> None:
        pool = self._job.intent.pool
        if pool and back_to_pool and self._main and self._main.usable:
            self.sessions.remove(self._main)
            self._stage.pools[pool].append(self._main)
        for session in self.sessions:
            session.release()

    def check_fault_struck(self) -> None:
        """A later attempt may rightly be quick, having found the first one's work. The first has no such excuse."""
        if self.fault and self._timer_ran and not self.fired and self.number == 1:
            raise OutOfOrder(
                f"{self.fault.kind} never struck, because the request finished within its timeout. "
                'Make the request slower, or name a slow one with "at"'
            )

    async def hold(self, strike: Strike, exchange: Exchange) -> None:
        if strike.fault.at_timeout:
            await self._gave_up.wait()
        retry_comes_first = not strike.fault.at_timeout or self._job.intent.retry != "settled"
        if strike.fault.holds != "reply" and retry_comes_first:
            self.held = exchange
            await self.overtaken.wait()
            await self._job.earlier_held_requests_have_landed(self)

    async def lose_server(self, successor: Successor) -> None:
        await self._stage.run.servers.lose_primary(successor)

    async def _main_session(self) -> Session:
        if self._main is None:
            idle = self._stage.pools[self._job.intent.pool or ""]
            if idle:
                self._main = idle.pop()
                self.sessions.append(self._main)
            else:
                self._main = await self.connect()
        return self._main

    def _strike_for(self, step: Step) -> Strike | None:
        if self.fault is None or self.fired or self.fault.strike.fault.runs_again:
            return None
        strike = self.fault.strike
        if self.fault.at is not None:
            chosen = self.fault.at in step.marks
        elif strike.fault.on_wire:
            chosen = (LAST if strike.fault.strikes_calls else LAST_SQL) in step.marks
        else:
            chosen = LAST_OWN in step.marks or self._timer_ran
        return strike if chosen and (strike.fault.strikes_calls or not step.call) else None

    async def _time_out(
        self, strike: Strike, session: Session, execution: asyncio.Task[None], target: asyncio.Future[Exchange]
    ) -> None:
        patience = self._job.intent.timeout

        async def runs_out() -> None:
            exchange = await asyncio.shield(target)
            if strike.fault.on_wire:
                await timeouts.waits_in_vain(exchange, patience)
            elif not await timeouts.outlasts(exchange, patience):
                await asyncio.shield(execution)

        self._timer_ran = not strike.fault.on_wire
        await first(asyncio.shield(execution), runs_out())
        if execution.done() or (not strike.fault.on_wire and target.result().over.is_set()):
            self._gave_up.set()
            if target.done() and not strike.fault.on_wire:
                await timeouts.check_not_missed(target.result(), patience)
            return
        await self._react(strike, session, target.result())

    async def _react(self, strike: Strike, session: Session, exchange: Exchange) -> None:
        link, reaction = exchange.link, strike.fault.at_timeout
        self.fired, exchange.request.fault = True, strike.kind
        if isinstance(link, PostgresLink) and not strike.fault.on_wire:
            self.struck_at_timeout = link
        if reaction == "outage":
            await strike.cause_outage(exchange, self)
        elif reaction == "send-cancel":
            assert isinstance(link, PostgresLink)
            link.holds_cancel = strike.fault.holds_cancel
            link.cancel_seen.clear()
            await session.client.cancel()
            await link.cancel_seen.wait()
            if strike.fault.holds_cancel:
                self._stage.cues.note(self._job.name, "struck", self.number)
        else:
            is_killed = reaction == "die" and not strike.fault.on_wire
            link.tap.note("caller", "gives-up", "dies" if is_killed else "stops waiting", link.number)
            exchange.awaited = False
            if reaction == "die":
                session.kill(exchange)
                await link.client_gone.wait()
            self._gave_up.set()
            raise Silence("killed" if is_killed else "no reply")

    async def _bound(
        self, seconds: float, session: Session, execution: asyncio.Task[None], target: asyncio.Future[Exchange]
    ) -> None:
        async def stays_blocked() -> None:
            if await timeouts.outlasts(await asyncio.shield(target), "blocked"):
                await asyncio.sleep(seconds)
                await session.client.cancel()
            await asyncio.shield(execution)

        await first(asyncio.shield(execution), stays_blocked())

    def _reply(self, session: Session, sent: list[Exchange], step: Step) -> Reply:
        reply = sent[-1].request.reply if sent else None
        if reply is None:
            session.usable = False
            raise Silence("connection lost")
        if reply.error:
            session.usable = session.usable and not reply.in_transaction and not session.link.client_gone.is_set()
            self.record.saw, self._timer_ran = f"error {reply.error}", False
            raise Refused(reply)
        if any(isinstance(mark, int) for mark in step.marks) or not self.record.saw:
            self.record.saw = reply.tag
        return reply

    def _note_blocked(self, exchange: Exchange) -> None:
        exchange.link.tap.note("server", "blocked", "waits for a lock or a standby", exchange.link.number)
        self.record.waited = True
        self._job.note_blocked(self)
