"""One run of the subject on a cluster of its own, with at most one fault, and all that was observed."""

import asyncio
import re
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Protocol

from indoubt.recording import FORMAT, Attempt, Intent, PlannedFault, Recording, Reported
from indoubt.run.run import Run
from indoubt.sweep.holding import Holder
from indoubt.sweep.names import Namer
from indoubt.sweep.options import Options
from indoubt.sweep.points import Point
from indoubt.sweep.processes import Output
from indoubt.sweep.result import CLEAN
from indoubt.wire.link import Exchange, Link

INTENT = "program"
_MAY_COMMIT = (b"Q", b"S")
_NOTIFIED = re.compile(r"DEBUG: Async_Notify\((.*)\)")


class Subject(Protocol):
    """What is swept: a command, an MCP tool or a function."""

    title: str

    async def run(self, trial: "Trial") -> None:
        """Make the attempts, telling the trial of each. On return or cancellation, leave nothing running."""

    def reproduce(self, point: str) -> str:
        """What the user types to run only this point."""


class Trial:
    def __init__(
        self, run: Run, subject: Subject, options: Options, point: Point | None, clean: "Trial | None"
    ) -> None:
        self.run = run
        self.recording = Recording(format=FORMAT, id=str(point or CLEAN), family="sweep", title=subject.title)
        self.recording.ignore = list(options.ignore)
        self._subject = subject
        self.options = options
        self.point = point
        self.clean = clean
        self.url = ""
        self.operation_id = str(uuid.uuid4())
        self.output = Output()
        self.holder = Holder(options.hold, run.database)
        self.struck = asyncio.Event()
        self.attempts: list[Attempt] = []
        self.reported: Reported = "unknown"
        self.hang: str | None = None
        """What was still going on at the deadline."""
        self.left_processes = False
        self.unheard: set[str] = set()
        """Channels that it notified and that nobody listened to."""
        self.namer = Namer()
        self._latest: dict[Link, Exchange] = {}
        self._expected = clean.namer.sent if clean else Counter()

    @property
    def allowed_attempts(self) -> int:
        return 1 + self.options.rerun if self.point else 1

    @property
    def flaw(self) -> str | None:
        """Why a run with a fault shows nothing about that fault."""
        if self.hang or self.struck.is_set():
            return self.hang
        return "the fault never fired, because this run did not send that request. Keep no state outside the database"

    def begin_attempt(self) -> None:
        if self.attempts:
            self.run.tap.note("caller", "note", f"attempt {len(self.attempts) + 1} begins")
            self.holder.note_new_attempt()

    def end_attempt(self, reported: Reported, saw: str) -> None:
        self.reported = reported
        self.attempts.append(Attempt(saw=saw))
        self.run.tap.note("caller", "reports", f"{saw} ({reported})")

    async def play(self, channels: Sequence[str]) -> None:
        run, options = self.run, self.options
        if self.clean:
            run.commits.known_lines = self.clean.run.commits.known_lines.copy()
        await run.record(
            self.recording, self._attempt, listen=channels, counts=options.scope.counts, patience=options.deadline
        )
        if self.clean:
            run.commits.known_lines = {}
        self.hang = self.hang or run.unsettled
        for commit in self.recording.transactions:
            commit.intent = INTENT
        log = (line for lines in (await run.database.log()).values() for line in lines)
        self.unheard = {notified[1] for line in log if (notified := _NOTIFIED.fullmatch(line))}.difference(channels)

    async def _attempt(self) -> list[Intent]:
        self.url = self.run.database.url(self.run.proxy(self._plan).port)
        seconds = self.options.deadline * self.allowed_attempts + (self.options.hold if self.point else 0)
        try:
            async with asyncio.timeout(seconds):
                await self._subject.run(self)
        except TimeoutError:
            self.hang = f"it was still running after {seconds:g} s, and was ended. If it needs longer, raise --deadline"
            self.end_attempt("unknown", "is ended at the deadline")
            await self.run.database.end_clients()
        self.holder.finished = True
        faults = [PlannedFault(kind=self.point.strike.kind, fired=self.struck.is_set())] if self.point else []
        return [Intent(name=INTENT, reported=self.reported, faults=faults, attempts=self.attempts)]

    def _plan(self, exchange: Exchange) -> Callable[[], Awaitable[None]] | None:
        exchange.request.intent = INTENT
        name = self.namer.name(exchange.request)
        self.holder.note_request(exchange, name.statement, is_extra=name.occurrence > self._expected[name.statement])
        if self.point and name == self.point.place.name:
            return partial(self._strike, self.point, exchange)
        before, self._latest[exchange.link] = self._latest.get(exchange.link), exchange
        if not self.point and before and before.packet.messages.endswith(_MAY_COMMIT) and not before.over.is_set():
            return partial(_deliver_after, before, exchange)
        return None

    async def _strike(self, point: Point, exchange: Exchange) -> None:
        self.struck.set()
        await point.strike.run(exchange, self.holder)


async def _deliver_after(before: Exchange, exchange: Exchange) -> None:
    """A clean run takes a pipeline one commit at a time, or else a commit would be put down to a later request."""
    await before.over.wait()
    await exchange.link.deliver(exchange)
