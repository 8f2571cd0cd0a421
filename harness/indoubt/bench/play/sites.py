"""Gives each play its site, and decides when it may start."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing, nullcontext

from indoubt.bench.cases import Case
from indoubt.database.own import Layout, OwnSite
from indoubt.database.shared import SharedCluster
from indoubt.database.site import Site
from indoubt.database.templates import Templates
from indoubt.postgres.server import Server
from indoubt.run.attribution import is_two_phase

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
        self.close()
        await self._starting.acquire()
        self._held = True
        async with self._calm:
            pass

    def close(self) -> None:
        if self._held:
            self._held = False
            self._starting.release()


class Sites:
    """With `calm`, no other case starts while that site is in use."""

    def __init__(self, server: Server, shared: SharedCluster, sharing: Sequence[Case], reference_runs: int) -> None:
        self.templates = Templates(server, shared, (case.file.setup for case in sharing))
        self._server = server
        self._shared = shared
        self._mostly_sleep = 2 * sum(quickness(case) < _QUICK for case in sharing) > len(sharing) + reference_runs
        self._starting = asyncio.Semaphore(_STARTING_AT_ONCE)
        self._calm = asyncio.Lock()
        self._own_clusters = asyncio.Semaphore(_OWN_CLUSTERS_AT_ONCE)

    @asynccontextmanager
    async def own(self, case: Case, *, rehearsed: bool, calm: bool) -> AsyncIterator[OwnSite]:
        scenario = case.file.scenario
        layout = Layout(scenario.standby, scenario.upsets, scenario.lookups, scenario.other_database, rehearsed)
        async with (
            self._own_clusters,
            OwnSite.open(self._server, case.file.setup, layout) as site,
            self._calm if calm else nullcontext(),
        ):
            yield site

    @asynccontextmanager
    async def shared(self, case: Case, *, in_place: bool, calm: bool) -> AsyncIterator[tuple[Site, Callable[[], None]]]:
        """The site, and what to call once a client has connected. `in_place` is a build, and no copy."""
        setup = case.file.setup
        # With few quick cases to fill the last sleeps, all get their databases, then their slots, and only then start.
        # That way they fill each other's. But a lease that the set-up took could run out meanwhile.
        in_step = self._mostly_sleep and not setup.reads_the_clock
        with closing(_Turn(self._starting, self._calm)) as turn:
            await turn.queue()
            template = None if in_place else await self.templates.template(setup)
            name = await (self._shared.copy(template) if template else self.templates.build_in_place(setup))
            async with self._shared.occupy(name, template) as site:
                if in_step:
                    await turn.queue()
                await self._shared.give_slot(site, built_here=in_place)
                if in_step:
                    await turn.queue()
                async with self._calm if calm else nullcontext():
                    yield site, turn.close


def needs_own_cluster(case: Case) -> bool:
    scenario = case.file.scenario
    return bool(commits_in_two_phases(case) or scenario.standby or scenario.upsets or scenario.lookups != "authority")


def commits_in_two_phases(case: Case) -> bool:
    intents = case.file.scenario.intents.values()
    return is_two_phase(statement.sql or "" for intent in intents for statement in (*intent.sql, *intent.reworded))


def quickness(case: Case) -> int:
    """Cases that wait on real timers go first, so that the quick ones play while they sleep."""
    intents = case.file.scenario.intents.values()
    faults = [fault.strike for intent in intents if intent.timeout != "blocked" for fault in intent.faults]
    if any(strike.kind == "blackhole" for strike in faults):
        return 0
    return 1 if any(strike.fault.at_timeout for strike in faults) else _QUICK
