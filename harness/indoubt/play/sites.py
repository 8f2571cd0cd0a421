"""Gives each play its site, and decides when it may start."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from indoubt.database.own import Layout, OwnSite
from indoubt.database.shared import SharedCluster
from indoubt.database.site import Site
from indoubt.database.templates import Templates
from indoubt.postgres.server import Server
from indoubt.scenario.cases import Case
from indoubt.truth.attribution import is_two_phase

_STARTING_AT_ONCE = 4
_OWN_CLUSTERS_AT_ONCE = 6
_QUICK = 2


class _Turn:
    """Starting a case is what costs CPU. Starting few at a time keeps the timers of the others on time."""

    def __init__(self, starting: asyncio.Semaphore, calm: asyncio.Lock) -> None:
        self._starting = starting
        self._calm = calm
        self._held = False

    async def queue(self) -> None:
        self.end()
        await self._starting.acquire()
        self._held = True
        async with self._calm:
            pass

    def end(self) -> None:
        if self._held:
            self._held = False
            self._starting.release()


class Sites:
    def __init__(self, server: Server, shared: SharedCluster, planned: Sequence[Case]) -> None:
        self._server = server
        self._shared = shared
        self._templates = Templates(server, shared, (c.file.setup for c in planned if not needs_own_cluster(c)))
        self._mostly_sleep = 2 * sum(quickness(case) < _QUICK for case in planned) > len(planned)
        self._starting = asyncio.Semaphore(_STARTING_AT_ONCE)
        self._calm = asyncio.Lock()
        self._own_clusters = asyncio.Semaphore(_OWN_CLUSTERS_AT_ONCE)

    @asynccontextmanager
    async def open(
        self, case: Case, *, observed: bool, unplanned: bool, calm: bool
    ) -> AsyncIterator[tuple[Site, Callable[[], None]]]:
        """The site, and what to call once a client has connected. With `calm`, no other case starts while it plays."""
        scenario, setup = case.file.scenario, case.file.setup
        turn = _Turn(self._starting, self._calm)
        async with AsyncExitStack() as stack:
            stack.callback(turn.end)
            if observed or needs_own_cluster(case):
                await stack.enter_async_context(self._own_clusters)
                layout = Layout(scenario.standby, scenario.upsets, scenario.lookups, scenario.other_database)
                site: Site = await stack.enter_async_context(OwnSite.open(self._server, setup, layout))
            else:
                await turn.queue()
                database, template = await self._templates.database(setup, unplanned=unplanned)
                site = await stack.enter_async_context(self._shared.occupy(database, template))
                if self._mostly_sleep:
                    # No quick cases are there to fill the last sleeps. So all the databases are made first, and then
                    # the cases start close together and fill each other's.
                    await turn.queue()
                await self._shared.give_slot(site)
            if calm:
                await stack.enter_async_context(self._calm)
            yield site, turn.end


def needs_own_cluster(case: Case) -> bool:
    scenario = case.file.scenario
    statements = (statement for intent in scenario.intents.values() for statement in (*intent.sql, *intent.reworded))
    two_phase = is_two_phase(statement.sql or "" for statement in statements)
    return bool(two_phase or scenario.standby or scenario.upsets or scenario.lookups != "authority")


def quickness(case: Case) -> int:
    """Cases that wait on real timers go first, so that the quick ones play while they sleep."""
    intents = case.file.scenario.intents.values()
    faults = [fault.strike for intent in intents if intent.timeout != "blocked" for fault in intent.faults]
    if any(strike.kind == "blackhole" for strike in faults):
        return 0
    return 1 if any(strike.fault.at_timeout for strike in faults) else _QUICK
