"""Plays one case or reference run on a site of its own, and plays it again if its events came out of order."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import psycopg

from indoubt.database.catalog import Catalog
from indoubt.database.control import Control
from indoubt.errors import CouldNotJudge, OutOfOrder, ServerFailed
from indoubt.play.case import play_case
from indoubt.play.observer import Observer
from indoubt.play.reference import ReferenceRun, reference_case
from indoubt.play.sites import Sites
from indoubt.postgres.server import Server
from indoubt.recording import Recording
from indoubt.scenario.cases import Case

REPLAYS = 3

T = TypeVar("T")


class Played(NamedTuple):
    recording: Recording
    catalog: Catalog


class Player:
    def __init__(self, server: Server, control: Control, sites: Sites) -> None:
        self._server = server
        self._control = control
        self._sites = sites

    async def play(self, case: Case, *, apart: bool = False) -> Played:
        """On the shared cluster."""

        async def once(calm: bool) -> Played:
            async with self._sites.shared(case, apart=apart, calm=calm) as (site, on_connection):
                return Played(await play_case(case, self._server, site, on_connection=on_connection), site.catalog)

        return await self._replaying(once)

    async def play_reference(self, case: Case) -> ReferenceRun:
        with _in_the_reference_run():
            run = ReferenceRun.of(*await self.play(reference_case(case)))
        run.check(case.file)
        return run

    async def play_own(self, case: Case, observers: Sequence[Observer]) -> tuple[Recording, ReferenceRun]:
        async def once(calm: bool) -> tuple[Recording, ReferenceRun]:
            async with self._sites.own(case, calm=calm) as site:
                with _in_the_reference_run():
                    async with site.rehearsal() as copy:
                        run = ReferenceRun.of(await play_case(reference_case(case), self._server, copy), copy.catalog)
                run.check(case.file)
                await site.lay_out()
                return await play_case(case, self._server, site, observers, run.reference), run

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


@contextmanager
def _in_the_reference_run() -> Iterator[None]:
    try:
        yield
    except ServerFailed:
        raise
    except CouldNotJudge as error:
        raise type(error)(f"in the reference run, {error}") from None
