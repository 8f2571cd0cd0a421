"""Plays cases side by side, and gives each its reference."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Sequence
from functools import partial
from typing import TypeVar

import psutil
import psycopg

from indoubt.bench.cases import Case
from indoubt.bench.play.case import unplayed
from indoubt.bench.play.observer import Observer
from indoubt.bench.play.player import Played, Player
from indoubt.bench.play.reference import ReferenceRun, reference_identity
from indoubt.bench.play.sites import Sites, commits_in_two_phases, needs_own_cluster, quickness
from indoubt.bench.play.stand_in import may_stand_in, reference_in
from indoubt.database.control import options
from indoubt.database.shared import SharedCluster
from indoubt.errors import CouldNotJudge, ServerFailed, Unsupported
from indoubt.postgres.server import Server
from indoubt.recording import Recording
from indoubt.waiting import task_group

MOST_JOBS = 200

_MEMORY_FOR_A_CASE = 24 * 2**20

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
        self._observers = observers
        self._tasks = tasks
        sharing = [case for case in self._cases if not self._rehearses(case)]
        self._identities = {case.file.name: reference_identity(case.file) for case in sharing}
        self._references: dict[Hashable, asyncio.Future[ReferenceRun | CouldNotJudge]] = {}
        self._reference_users = Counter(map(self._identity, sharing))
        firsts = {self._identity(case): case for case in reversed(sharing)}.values()
        self._stand_ins = {case for case in firsts if may_stand_in(case) and not self._has_own_cluster(case)}
        self._sites = Sites(server, shared, sharing, reference_runs=len(firsts) - len(self._stand_ins))
        self._player = Player(server, shared.control, self._sites, observers)

    async def play(self, jobs: int, done: Callable[[Recording], None]) -> None:
        waiting = iter(self._cases)

        async def work() -> None:
            for case in waiting:
                done(await self._record(case))

        await asyncio.wait([self._tasks.create_task(work()) for _ in range(jobs)])

    def _has_own_cluster(self, case: Case) -> bool:
        return bool(self._observers) or needs_own_cluster(case)

    def _rehearses(self, case: Case) -> bool:
        """Whether a reference run on the shared cluster will not do."""
        return commits_in_two_phases(case) or (self._has_own_cluster(case) and case.file.setup.may_vary)

    def _identity(self, case: Case) -> Hashable:
        return self._identities[case.file.name]

    async def _record(self, case: Case) -> Recording:
        playing = self._player.play_rehearsed(case) if self._rehearses(case) else self._play_with_reference(case)
        if isinstance(result := await _caught(playing), CouldNotJudge):
            played = unplayed(case)
            played.status, played.reason = "skipped" if isinstance(result, Unsupported) else "broken", str(result)
            return played
        played, run = result
        played.reference, played.tables = run.reference, run.tables | played.tables
        return played

    async def _play_with_reference(self, case: Case) -> tuple[Recording, ReferenceRun]:
        if case in self._stand_ins:
            result = await self._stand_in(case)
        else:
            if (identity := self._identity(case)) not in self._references:
                self._references[identity] = self._tasks.create_task(_caught(self._player.play_reference(case)))
            own = self._has_own_cluster(case)
            result = await _caught(
                self._player.play_own(case, partial(self._reference, case)) if own else self._player.play_shared(case)
            )
        try:
            run = await self._reference(case)  # what it has to say is nearer the cause
        finally:
            self._release(case)
        if isinstance(result, CouldNotJudge):
            raise result
        return result.recording, run

    async def _reference(self, case: Case) -> ReferenceRun:
        if isinstance(run := await asyncio.shield(self._references[self._identity(case)]), CouldNotJudge):
            raise run
        run.check(case.file)
        return run

    def _release(self, case: Case) -> None:
        self._sites.templates.release(case.file.setup)
        self._reference_users[identity := self._identity(case)] -= 1
        if not self._reference_users[identity]:
            del self._references[identity]

    async def _stand_in(self, case: Case) -> Played | CouldNotJudge:
        """Plays the case, and a reference run only if the case turns out not to be one."""
        pending = self._references[self._identity(case)] = asyncio.get_running_loop().create_future()
        in_place = self._sites.templates.can_do_without(case.file.setup)
        result = await _caught(self._player.play_shared(case, in_place=in_place))
        # Other cases' timers share this thread.
        if isinstance(result, Played) and (run := await asyncio.to_thread(reference_in, *result)):
            pending.set_result(run)
            return result
        pending.set_result(await _caught(self._player.play_reference(case)))
        if in_place and isinstance(result, Played):  # it must start from the very rows that the reference run did
            return await _caught(self._player.play_shared(case))
        return result


async def _caught(playing: Awaitable[T]) -> T | CouldNotJudge:
    """What keeps only this case from being judged."""
    try:
        return await playing
    except ServerFailed:
        raise
    except CouldNotJudge as error:
        return error
