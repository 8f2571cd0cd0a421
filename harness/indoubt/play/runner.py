"""Plays cases side by side, each on a site of its own, and plays again those whose events came out of order."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Sequence

import psutil
import psycopg

from indoubt.database.catalog import Catalog
from indoubt.database.control import options
from indoubt.database.shared import SharedCluster
from indoubt.errors import CouldNotJudge, OutOfOrder, ServerFailed, Unsupported
from indoubt.play.case import play_case, unplayed
from indoubt.play.observer import Observer
from indoubt.play.reference import ReferenceRun, reference_case, reference_identity
from indoubt.play.sites import Sites, quickness
from indoubt.play.stand_in import first_attempts, may_stand_in
from indoubt.postgres.server import Server
from indoubt.recording import Recording, Reference
from indoubt.scenario.cases import Case
from indoubt.waiting import task_group

REPLAYS = 3
MOST_JOBS = 200

_MEMORY_FOR_A_CASE = 24 * 2**20

_Played = tuple[Recording, Catalog]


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


class _Runner:
    def __init__(
        self,
        cases: Sequence[Case],
        server: Server,
        shared: SharedCluster,
        observers: Sequence[Observer],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._cases = sorted(cases, key=lambda case: (quickness(case), case.file.name, not may_stand_in(case)))
        self._server = server
        self._shared = shared
        self._observers = observers
        self._tasks = tasks
        self._identities = {case.file.name: reference_identity(case.file) for case in cases}
        self._references: dict[Hashable, asyncio.Task[ReferenceRun | CouldNotJudge]] = {}
        self._reference_users = Counter(map(self._identity, cases))
        firsts = {self._identity(case): case for case in reversed(self._cases)}.values()
        self._stand_ins = set() if observers else set(filter(may_stand_in, firsts))
        references = (reference_case(case) for case in firsts if case not in self._stand_ins)
        self._sites = Sites(server, shared, [*references, *([] if observers else cases)])

    async def play(self, jobs: int, done: Callable[[Recording], None]) -> None:
        waiting = iter(self._cases)

        async def work() -> None:
            for case in waiting:
                done(await self._play_with_reference(case))
                self._reference_users[identity := self._identity(case)] -= 1
                if not self._reference_users[identity]:
                    del self._references[identity]

        await asyncio.wait([self._tasks.create_task(work()) for _ in range(jobs)])

    def _identity(self, case: Case) -> Hashable:
        return self._identities[case.file.name]

    async def _play_with_reference(self, case: Case) -> Recording:
        playing: asyncio.Future[_Played | CouldNotJudge] = asyncio.get_running_loop().create_future()
        if (identity := self._identity(case)) not in self._references:
            self._references[identity] = self._tasks.create_task(self._reference(case, playing))
        # Not as a task, so that the cases queue ahead of the reference runs, which are shorter.
        playing.set_result(result := await self._try(case))
        try:
            run = _checked(await self._references[identity], case)  # what it has to say is nearer the cause
        except CouldNotJudge as error:
            return _given_up(case, error)
        if isinstance(result, CouldNotJudge):
            return _given_up(case, result)
        played, _ = result
        played.reference, played.tables = run.reference, run.tables | played.tables
        return played

    async def _try(self, case: Case) -> _Played | CouldNotJudge:
        try:
            early = _checked(await self._references[self._identity(case)], case).reference if self._observers else None
            return await self._play(case, self._observers, early)
        except ServerFailed:
            raise
        except CouldNotJudge as error:
            return error

    async def _reference(self, case: Case, playing: Awaitable[_Played | CouldNotJudge]) -> ReferenceRun | CouldNotJudge:
        stands_in = case in self._stand_ins
        if (
            stands_in
            and isinstance(result := await asyncio.shield(playing), tuple)
            and (first := first_attempts(result[0]))
        ):
            played, catalog = first, result[1]
        else:
            try:
                played, catalog = await self._play(reference_case(case), unplanned=stands_in)
            except ServerFailed:
                raise
            except CouldNotJudge as error:
                return type(error)(f"in the reference run, {error}")
        run = ReferenceRun.of(played, catalog)
        run.check(case.file)
        return run

    async def _play(
        self,
        case: Case,
        observers: Sequence[Observer] = (),
        reference: Reference | None = None,
        *,
        unplanned: bool = False,
    ) -> _Played:
        for replay in range(REPLAYS + 1):
            opening = self._sites.open(
                case, observed=bool(observers), unplanned=unplanned or replay > 0, calm=replay > 1
            )
            try:
                async with opening as (site, on_connection):
                    return await play_case(case, self._server, site, on_connection, observers, reference), site.catalog
            except (OutOfOrder, psycopg.OperationalError) as error:
                if getattr(error, "sqlstate", None):  # the server's own word, such as a full disk
                    raise
                # One lost connection is one case's trouble, and a dead server is not.
                await self._shared.control.run("SELECT")
                cause = " ".join(str(error).split())
        raise CouldNotJudge(f"{cause} (played {REPLAYS + 1} times)")


def _checked(run: ReferenceRun | CouldNotJudge, case: Case) -> ReferenceRun:
    if isinstance(run, CouldNotJudge):
        raise run
    run.check(case.file)
    return run


def _given_up(case: Case, error: CouldNotJudge) -> Recording:
    played = unplayed(case)
    played.status, played.reason = "skipped" if isinstance(error, Unsupported) else "broken", str(error)
    return played
