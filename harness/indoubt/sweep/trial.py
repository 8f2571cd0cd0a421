"""One run of the subject on a cluster of its own, with at most one fault, and all that was observed."""

import asyncio
import re
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Protocol

from indoubt.recording import FORMAT, Attempt, Intent, PlannedFault, Recording, Reported
from indoubt.run.run import Run
from indoubt.sweep.holding import Holder, Patience
from indoubt.sweep.names import Namer
from indoubt.sweep.options import Options
from indoubt.sweep.points import Point
from indoubt.sweep.processes import Output
from indoubt.sweep.result import CLEAN
from indoubt.sweep.surroundings import Surroundings
from indoubt.waiting import first, task_group
from indoubt.wire.faults import Strike
from indoubt.wire.link import Exchange, Link

INTENT = "program"
_MAY_COMMIT = (b"Q", b"S")
_NOTIFIED = re.compile(r"DEBUG: Async_Notify\((.*)\)")
_BEST_FIRST: tuple[Reported, ...] = ("done", "unknown", "failed")

Ending = tuple[Reported, str]
"""What an attempt reported, and how, in words."""


class Session(Protocol):
    """The subject, for the length of one run."""

    async def attempt(self) -> Ending:
        """Two may be going on at once."""

    async def kill(self) -> None:
        """SIGKILL for the attempt that is going on."""


class Subject(Protocol):
    """What is swept: a command, an MCP tool or a function."""

    title: str
    can_be_killed: bool
    is_called_again: bool
    """Whether what calls it tries again after any ending but success, even with no --rerun."""

    def session(self, trial: "Trial") -> AbstractAsyncContextManager[Session]:
        """Leaving waits for what the attempts left running. On cancellation it leaves nothing running."""

    def reproduce(self, point: str) -> str:
        """What the user types to run only this point."""


class Trial:
    """It is the layer above the subject too, and the `Scene` of its fault."""

    def __init__(
        self,
        run: Run,
        subject: Subject,
        surroundings: Surroundings,
        options: Options,
        point: Point | None,
        patience: Patience,
        clean: "Trial | None",
    ) -> None:
        self.run = run
        self.surroundings = surroundings
        self.point = point
        self.clean = clean
        self.recording = Recording(format=FORMAT, id=str(point or CLEAN), family="sweep", title=subject.title)
        self.recording.ignore, self.recording.watch = list(options.ignore), list(options.watch)
        self.url = ""
        self.operation_id = str(uuid.uuid4())
        self.output = Output()
        start_up = 1 + 3 * clean.recording.seconds if clean else 0
        self.holder = Holder(patience, start_up, max(options.hold, options.deadline / 2), run.database)
        self.struck = asyncio.Event()
        self.attempts: list[Attempt] = []
        self.reported: Reported = "unknown"
        self.hang: str | None = None
        """What was still going on at the deadline."""
        self.left_processes = False
        self.unheard: set[str] = set()
        """Channels that it notified and that nobody listened to."""
        self.namer = Namer()
        self.above = point.strike.fault.above if point else None
        """What the fault has the layer above do."""
        self._subject = subject
        self._options = options
        self._session: Session
        self._tries = max(1 + options.rerun, 1 + subject.is_called_again) if point else 1
        self._begun = 0
        self._killed = False
        self._latest: dict[Link, Exchange] = {}
        self._expected = clean.namer.sent if clean else Counter()

    async def play(self, channels: Sequence[str]) -> None:
        run, options = self.run, self._options
        if self.clean:
            run.commits.known_lines = self.clean.run.commits.known_lines.copy()
        try:
            await run.record(
                self.recording, self._call, listen=channels, counts=options.scope.counts, patience=options.deadline
            )
        finally:
            self.surroundings.require_no_stray(self.operation_id, "it")
        if self.clean:
            run.commits.known_lines = {}
        self.hang = self.hang or run.unsettled
        for commit in self.recording.transactions:
            commit.intent = INTENT
        log = (line for lines in (await run.database.log()).values() for line in lines)
        self.unheard = {notified[1] for line in log if (notified := _NOTIFIED.fullmatch(line))}.difference(channels)

    def variables(self) -> dict[str, str]:
        return self.surroundings.variables(self.url, self.operation_id)

    async def hold(self, strike: Strike, exchange: Exchange) -> None:
        await self.holder.hold(strike, exchange)

    async def kill_client(self) -> None:
        self._killed = True
        await self._session.kill()

    async def _call(self) -> list[Intent]:
        port = self.run.proxy(self._plan).port
        self.surroundings.give(port)
        self.url = self.run.database.url(port)
        deliveries = 2 if self.above else 1
        # A hold may run to its limit twice: until the client hangs up, and again once it retries.
        seconds = self._options.deadline * self._tries * deliveries + (2 * self._options.hold if self.point else 0)
        try:
            async with asyncio.timeout(seconds), self._subject.session(self) as self._session:
                await first(self._deliver_as_planned(), self.surroundings.refusal())
                self.surroundings.require_no_refusal("it")
        except TimeoutError:
            self.hang = f"it was still running after {seconds:g} s, and was ended. If it needs longer, raise --deadline"
            self._end_attempt("unknown", "is ended at the deadline")
            await self.run.database.end_clients()
        self.holder.finished = True
        faults = [PlannedFault(kind=self.point.strike.kind, fired=self.struck.is_set())] if self.point else []
        return [Intent(name=INTENT, reported=self.reported, faults=faults, attempts=self.attempts)]

    async def _deliver_as_planned(self) -> None:
        if self.above == "overlaps":
            async with task_group() as tasks:
                earlier = tasks.create_task(self._deliver())
                await first(asyncio.shield(earlier), self.holder.began.wait())
                reports = [] if earlier.done() else [await self._deliver()]
                self.holder.finished = True
            self.reported = min([earlier.result(), *reports], key=_BEST_FIRST.index)
        elif await self._deliver() == "done" and self.above == "runs-again":
            self.struck.set()
            self.run.tap.note("caller", "note", "the layer above never hears of that")
            await self._deliver()

    async def _deliver(self) -> Reported:
        """Attempts, until one succeeds or may not be followed by another."""
        tries = self._tries
        while True:
            if self._begun:
                self.run.tap.note("caller", "note", f"attempt {self._begun + 1} begins")
                self.holder.note_new_attempt()
            self._begun += 1
            reported, saw = await self._session.attempt()
            if self._killed:
                self._killed = False
                self._end_attempt("unknown", "is killed")
                continue
            self._end_attempt(reported, saw)
            tries -= 1
            if not tries or reported == "done" or (reported == "unknown" and not self._subject.is_called_again):
                return reported

    def _end_attempt(self, reported: Reported, saw: str) -> None:
        self.reported = reported
        self.attempts.append(Attempt(saw=saw))
        self.run.tap.note("caller", "reports", f"{saw} ({reported})")

    def _plan(self, exchange: Exchange) -> Callable[[], Awaitable[None]] | None:
        exchange.request.intent = INTENT
        name = self.namer.name(exchange.request)
        self.holder.note_request(exchange, name.statement, is_extra=name.occurrence > self._expected[name.statement])
        if self.point and self.point.place and name == self.point.place.name:
            return partial(self._strike, self.point, exchange)
        before, self._latest[exchange.link] = self._latest.get(exchange.link), exchange
        if not self.point and before and before.packet.messages.endswith(_MAY_COMMIT) and not before.over.is_set():
            return partial(_deliver_after, before, exchange)
        return None

    async def _strike(self, point: Point, exchange: Exchange) -> None:
        self.struck.set()
        await point.strike.run(exchange, self)


async def _deliver_after(before: Exchange, exchange: Exchange) -> None:
    """A clean run takes a pipeline one commit at a time, or else a commit would be put down to a later request."""
    await before.over.wait()
    await exchange.link.deliver(exchange)
