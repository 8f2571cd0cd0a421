"""One run of the subject on a database of its own, with at most one fault, and all that was observed."""

import asyncio
import re
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Protocol

from indoubt.database.site import Site
from indoubt.errors import CouldNotJudge
from indoubt.recording import FORMAT, Attempt, Intent, PlannedFault, Recording, Reported
from indoubt.run.changelog import Reader
from indoubt.sweep.holding import Holder
from indoubt.sweep.names import Namer
from indoubt.sweep.options import Options
from indoubt.sweep.points import Point
from indoubt.sweep.processes import Output
from indoubt.sweep.result import CLEAN
from indoubt.waiting import task_group
from indoubt.wire.link import Exchange, Link
from indoubt.wire.postgres_link import PostgresLink
from indoubt.wire.proxy import PostgresProxy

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
    def __init__(self, site: Site, options: Options, point: Point | None, clean: "Trial | None") -> None:
        self.site = site
        site.reader = Reader(clean.site.reader.known) if clean else Reader(learns=True)
        self.options = options
        self.point = point
        self.clean = clean
        self.url = ""
        self.operation_id = str(uuid.uuid4())
        self.output = Output()
        self.holder = Holder(options.hold, site.database)
        self.struck = asyncio.Event()
        self.attempts: list[Attempt] = []
        self.reported: Reported = "unknown"
        self.hang: str | None = None
        """What was still going on at the deadline."""
        self.left_processes = False
        self.channels: set[str] = set()
        """Those that it notified, whether or not anybody listened."""
        self.other_databases: list[str] = []
        self.most_connections = 0
        self.namer = Namer()
        self._latest: dict[Link, Exchange] = {}
        self._expected = clean.namer.sent if clean else Counter()

    @property
    def allowed_attempts(self) -> int:
        return 1 + self.options.rerun if self.point else 1

    def begin_attempt(self) -> None:
        if self.attempts:
            self.site.tap.note("caller", f"attempt {len(self.attempts) + 1} begins")
            self.holder.note_new_attempt()

    def end_attempt(self, reported: Reported, saw: str) -> None:
        self.reported = reported
        self.attempts.append(Attempt(saw=saw))
        self.site.tap.note("caller", f"{saw} ({reported})")

    async def play(self, subject: Subject, channels: Collection[str]) -> Recording:
        site = self.site
        await site.begin(sorted(channels), self.options.ignore)
        async with task_group() as tasks:
            proxy = PostgresProxy(tasks, site.tap, self._plan, site.database)
            try:
                self.url = site.database.url(proxy.port)
                await self._run(subject)
                self.holder.finished = True
                await self._settle(proxy)
            finally:
                proxy.close()
        self.other_databases = proxy.refused_databases
        for link in proxy.links:
            assert isinstance(link, PostgresLink)
            log = await site.database.control.take_log(link.pid)
            self.channels |= {notified[1] for line in log if (notified := _NOTIFIED.fullmatch(line))}
        return await self._record(subject)

    async def _run(self, subject: Subject) -> None:
        seconds = self.options.deadline * self.allowed_attempts + (self.options.hold if self.point else 0)
        try:
            async with asyncio.timeout(seconds):
                await subject.run(self)
        except TimeoutError:
            self.hang = f"it was still running after {seconds:g} s, and was ended. If it needs longer, raise --deadline"
            self.end_attempt("unknown", "is ended at the deadline")

    async def _settle(self, proxy: PostgresProxy) -> None:
        """The server may still be running, or have yet to receive, what the program sent before it ended."""
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self.hang else self.options.deadline):
                await proxy.wind_up()
                return
        self.hang = self.hang or f"the server was still running its SQL {self.options.deadline:g} s after it ended"
        proxy.close()
        try:
            async with asyncio.timeout(self.options.deadline):
                await self.site.database.end_clients()
                await proxy.wind_up()
        except TimeoutError:
            raise CouldNotJudge(self.hang) from None

    def _plan(self, exchange: Exchange) -> Callable[[], Awaitable[None]] | None:
        exchange.request.intent = INTENT
        name = self.namer.name(exchange.request)
        self.most_connections = max(self.most_connections, len(self.site.database.links))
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

    async def _record(self, subject: Subject) -> Recording:
        site, point = self.site, self.point
        transactions = await site.finish()
        for commit in transactions:
            commit.intent = INTENT
        faults = [PlannedFault(kind=point.strike.kind, fired=self.struck.is_set())] if point else []
        return Recording(
            format=FORMAT,
            id=str(point or CLEAN),
            family="sweep",
            title=subject.title,
            started=site.started,
            seconds=site.tap.now(),
            utc_offset=time.localtime().tm_gmtoff,
            intents=[Intent(name=INTENT, reported=self.reported, faults=faults, attempts=self.attempts)],
            requests=site.tap.requests,
            transactions=transactions,
            events=site.tap.events,
            tables=site.tables(change for commit in transactions for change in commit.changes),
            ignore=list(self.options.ignore),
        )


async def _deliver_after(before: Exchange, exchange: Exchange) -> None:
    """A clean run takes a pipeline one commit at a time, or else a commit would be put down to a later request."""
    await before.over.wait()
    await exchange.link.deliver(exchange)
