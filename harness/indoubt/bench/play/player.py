"""Plays one case or reference run on a site of its own, and plays it again if its events came out of order."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

import psycopg

from indoubt.bench.cases import Case
from indoubt.bench.play.case import play_case
from indoubt.bench.play.observer import Observer
from indoubt.bench.play.reference import ReferenceRun, reference_case
from indoubt.bench.play.sites import Sites
from indoubt.database.control import Control
from indoubt.database.site import Site
from indoubt.errors import CouldNotJudge, OutOfOrder, ServerFailed
from indoubt.postgres.catalog import Catalog
from indoubt.postgres.server import Server
from indoubt.recording import Recording
from indoubt.waiting import task_group

REPLAYS = 3

T = TypeVar("T")


class Played(NamedTuple):
    recording: Recording
    catalog: Catalog


class Player:
    def __init__(self, server: Server, control: Control, sites: Sites, observers: Sequence[Observer]) -> None:
        self._server = server
        self._control = control
        self._sites = sites
        self._observers = observers

    async def play_shared(self, case: Case, *, in_place: bool = False) -> Played:
        async def once(calm: bool) -> Played:
            async with self._sites.shared(case, in_place=in_place, calm=calm) as (site, on_connection):
                return Played(await play_case(case, self._server, site, on_connection=on_connection), site.catalog)

        return await self._replaying(once)

    async def play_reference(self, case: Case) -> ReferenceRun:
        return await _reference_run(case, self.play_shared(reference_case(case)))

    async def play_own(self, case: Case, reference: Callable[[], Awaitable[ReferenceRun]]) -> Played:
        async def once(calm: bool) -> Played:
            async with self._sites.own(case, rehearsed=False, calm=calm) as site:
                return Played(await play_case(case, self._server, site, self._observers, reference), site.catalog)

        return await self._replaying(once)

    async def play_rehearsed(self, case: Case) -> tuple[Recording, ReferenceRun]:
        """On a cluster of its own, while its reference run plays on a copy of that."""

        async def rehearse(copy: Site) -> Played:
            return Played(await play_case(reference_case(case), self._server, copy), copy.catalog)

        async def once(calm: bool) -> tuple[Recording, ReferenceRun]:
            async with self._sites.own(case, rehearsed=True, calm=calm) as site, task_group() as tasks:
                assert site.rehearsal
                run = tasks.create_task(_reference_run(case, rehearse(site.rehearsal)))
                try:
                    return await play_case(case, self._server, site, self._observers, lambda: run), await run
                except CouldNotJudge:
                    await run  # what it has to say is nearer the cause
                    raise

        return await self._replaying(once)

    async def _replaying(self, once: Callable[[bool], Awaitable[T]]) -> T:
        for replay in range(REPLAYS + 1):
            try:
                return await once(replay > 1)
            except (OutOfOrder, psycopg.OperationalError) as error:
                if getattr(error, "sqlstate", None):  # the server's own word, such as a full disk
                    raise
                # One lost connection is one case's trouble, and a dead server is not.
                await self._control.run("SELECT")
                cause = " ".join(str(error).split())
        raise CouldNotJudge(f"{cause} (played {REPLAYS + 1} times)")


async def _reference_run(case: Case, playing: Awaitable[Played]) -> ReferenceRun:
    try:
        run = ReferenceRun.of(*await playing)
    except ServerFailed:
        raise
    except CouldNotJudge as error:
        raise type(error)(f"in the reference run, {error}") from None
    run.check(case.file)
    return run
