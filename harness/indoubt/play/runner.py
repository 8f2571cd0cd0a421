"""Plays cases side by side, each on a site of its own, and plays again those whose events came out of order."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Generic, TypeVar

import psutil
import psycopg

from indoubt.database.control import options
from indoubt.database.own import Layout, OwnSite
from indoubt.database.setup import run_setup
from indoubt.database.shared import SharedCluster, Template
from indoubt.database.site import Site
from indoubt.errors import CouldNotJudge, OutOfOrder, ServerFailed, Unsupported
from indoubt.play.case import play_case, unplayed
from indoubt.play.observer import Observer
from indoubt.play.reference import ReferenceRun, reference_case, reference_identity
from indoubt.postgres.server import Server
from indoubt.recording import Recording, Reference
from indoubt.scenario.cases import Case
from indoubt.waiting import task_group

REPLAYS = 3
MOST_JOBS = 200

_MEMORY_FOR_A_CASE = 24 * 2**20
_STARTING_AT_ONCE = 3
_OWN_CLUSTERS_AT_ONCE = 6
_TWO_PHASE = re.compile(r"PREPARE\s+TRANSACTION", re.IGNORECASE)

T = TypeVar("T")


async def play_all(
    cases: Sequence[Case], server: Server, *, jobs: int | None = None, observers: Sequence[Observer] = ()
) -> AsyncGenerator[Recording, None]:
    """Each case's recording, as it finishes."""
    if not cases:
        return
    jobs = min(jobs or max(4, min(MOST_JOBS, psutil.virtual_memory().available // 2 // _MEMORY_FOR_A_CASE)), len(cases))
    finished: asyncio.Queue[Recording] = asyncio.Queue()
    # A task of its own, so that a failure in it never lands in the middle of the caller's work.
    run = asyncio.create_task(_run(cases, server, jobs, observers, finished.put_nowait))
    try:
        for _ in cases:
            getting = asyncio.ensure_future(finished.get())
            await asyncio.wait([getting, run], return_when=asyncio.FIRST_COMPLETED)
            if run.done() and run.exception():
                getting.cancel()
                break
            yield await getting
        await run
    finally:
        run.cancel()
        await asyncio.wait([run])


async def _run(
    cases: Sequence[Case], server: Server, jobs: int, observers: Sequence[Observer], done: Callable[[Recording], None]
) -> None:
    try:
        async with SharedCluster.open(server, jobs) as shared, task_group() as tasks:
            await _check_configs(cases, shared)
            await _Runner(cases, server, shared, observers, tasks).play(jobs, done)
    except (psycopg.Error, OSError) as error:
        raise ServerFailed(f"the server failed: {' '.join(str(error).split())}") from error


async def _check_configs(cases: Sequence[Case], shared: SharedCluster) -> None:
    for settings, case in {options(case.settings): case for case in cases if case.settings}.items():
        try:
            await (await psycopg.AsyncConnection.connect(shared.control.node.conninfo(), options=settings)).close()
        except psycopg.OperationalError as error:
            await shared.control.run("SELECT")
            cause = " ".join(str(error).rpartition("FATAL:")[2].split())
            raise case.file.document.error(
                ("configs",), f'the server refuses config "{case.config}": {cause}'
            ) from None


class _Shared(Generic[T]):
    """Things that are made when first needed, and let go when their last user is done."""

    def __init__(self, tasks: asyncio.TaskGroup, users: Counter[Hashable]) -> None:
        self._tasks = tasks
        self._users = users
        self._made: dict[Hashable, asyncio.Task[T]] = {}

    def get(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> asyncio.Future[T]:
        async def making() -> T:
            return await make()

        if key not in self._made:
            self._made[key] = self._tasks.create_task(making())
        return asyncio.shield(self._made[key])

    def release(self, key: Hashable) -> T | None:
        """The thing, if that was its last user."""
        self._users[key] -= 1
        made = None if self._users[key] else self._made.pop(key, None)
        return made.result() if made else None


class _Runner:
    def __init__(
        self,
        cases: Sequence[Case],
        server: Server,
        shared: SharedCluster,
        observers: Sequence[Observer],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._cases = cases
        self._server = server
        self._shared = shared
        self._observers = observers
        self._tasks = tasks
        self._identities = {case.file.name: reference_identity(case.file) for case in cases}
        self._templates = _Shared[Template](tasks, Counter(case.file.setup.identity for case in cases))
        self._references = _Shared[ReferenceRun | CouldNotJudge](tasks, Counter(self._identity(c) for c in cases))
        # Starting a case is what costs CPU. Starting few at a time keeps the timers of the others on time.
        self._starting = asyncio.Semaphore(_STARTING_AT_ONCE)
        self._calm = asyncio.Lock()
        self._own_clusters = asyncio.Semaphore(_OWN_CLUSTERS_AT_ONCE)

    async def play(self, jobs: int, done: Callable[[Recording], None]) -> None:
        waiting = iter(sorted(self._cases, key=_quickness))

        async def work() -> None:
            for case in waiting:
                done(await self._play_with_reference(case))
                self._references.release(self._identity(case))
                if template := self._templates.release(case.file.setup.identity):
                    self._shared.discard(template.name)

        await asyncio.wait([self._tasks.create_task(work()) for _ in range(jobs)])

    def _identity(self, case: Case) -> Hashable:
        return self._identities[case.file.name]

    async def _play_with_reference(self, case: Case) -> Recording:
        pending = self._references.get(self._identity(case), partial(self._play_reference, case))
        try:
            early = _checked(await pending, case).reference if self._observers else None
            try:
                played, _ = await self._play(case, self._observers, early)
            finally:
                run = _checked(await pending, case)
        except ServerFailed:
            raise
        except CouldNotJudge as error:
            played = unplayed(case)
            played.status, played.reason = "skipped" if isinstance(error, Unsupported) else "broken", str(error)
            return played
        played.reference, played.tables = run.reference, run.tables | played.tables
        return played

    async def _play_reference(self, case: Case) -> ReferenceRun | CouldNotJudge:
        try:
            played, site = await self._play(reference_case(case))
        except ServerFailed:
            raise
        except CouldNotJudge as error:
            return type(error)(f"in the reference run, {error}")
        run = ReferenceRun.of(played, site.catalog)
        run.check(case.file)
        return run

    async def _play(
        self, case: Case, observers: Sequence[Observer] = (), reference: Reference | None = None
    ) -> tuple[Recording, Site]:
        for replay in range(REPLAYS + 1):
            try:
                async with self._site(case, bool(observers), in_calm=replay > 1) as site:
                    return await play_case(case, self._server, site, observers, reference), site
            except OutOfOrder as error:
                await self._shared.control.run("SELECT")  # a dead server is no matter of order
                cause = error
        raise CouldNotJudge(f"{cause} (played {REPLAYS + 1} times)")

    @asynccontextmanager
    async def _site(self, case: Case, observed: bool, *, in_calm: bool) -> AsyncIterator[Site]:
        """In calm, no other case starts while this one plays."""
        scenario, setup = case.file.scenario, case.file.setup
        async with AsyncExitStack() as stack:
            if observed or _needs_own_cluster(case):
                await stack.enter_async_context(self._own_clusters)
                layout = Layout(scenario.standby, scenario.upsets, scenario.lookups, scenario.other_database)
                opening = OwnSite.open(self._server, setup, layout)
                site: Site = await stack.enter_async_context(opening)
            else:
                async with self._starting:
                    async with self._calm:
                        pass
                    fill = partial(run_setup, self._server, self._shared.control, setup=setup)
                    template = await self._templates.get(setup.identity, partial(self._shared.template, fill))
                    site = await stack.enter_async_context(self._shared.site(template))
            if in_calm:
                await stack.enter_async_context(self._calm)
            yield site


def _checked(run: ReferenceRun | CouldNotJudge, case: Case) -> ReferenceRun:
    if isinstance(run, CouldNotJudge):
        raise run
    run.check(case.file)
    return run


def _needs_own_cluster(case: Case) -> bool:
    """The names of prepared transactions are shared by a whole cluster, so two cases would collide on them."""
    scenario = case.file.scenario
    statements = (statement for intent in scenario.intents.values() for statement in (*intent.sql, *intent.reworded))
    two_phase = any(_TWO_PHASE.search(statement.sql or "") for statement in statements)
    return bool(two_phase or scenario.standby or scenario.upsets or scenario.lookups != "authority")


def _quickness(case: Case) -> int:
    """Cases that wait on real timers go first, so that the quick ones play while they sleep."""
    intents = case.file.scenario.intents.values()
    faults = [fault.strike for intent in intents if intent.timeout != "blocked" for fault in intent.faults]
    if any(strike.kind == "blackhole" for strike in faults):
        return 0
    return 1 if any(strike.fault.at_timeout for strike in faults) else 2
