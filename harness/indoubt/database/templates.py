"""Builds each distinct set-up once, and hands out databases that hold it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Hashable, Iterable
from contextlib import asynccontextmanager
from functools import partial

from indoubt.database.setup import SetUp, run_setup
from indoubt.database.shared import SharedCluster, Template
from indoubt.database.site import Site
from indoubt.postgres.server import Server


class Templates:
    """The last user of a template gets the template itself. A user after that, such as a replay, builds it again."""

    def __init__(self, server: Server, cluster: SharedCluster, uses: Iterable[SetUp]) -> None:
        self._server = server
        self._cluster = cluster
        self._remaining = Counter(setup.identity for setup in uses)
        self._built: dict[Hashable, Template] = {}
        self._building: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._copying: dict[str, set[asyncio.Event]] = defaultdict(set)

    @asynccontextmanager
    async def site(self, setup: SetUp, *, unplanned: bool = False) -> AsyncIterator[Site]:
        template, last = await self._claim(setup, unplanned)
        if last:
            # Nobody may be in a database while it is copied.
            for copied in list(self._copying.pop(template.name, ())):
                await copied.wait()
            name = template.name
        else:
            copied = asyncio.Event()
            copying = self._copying[template.name]
            copying.add(copied)
            try:
                name = await self._cluster.copy(template)
            finally:
                copied.set()
                copying.discard(copied)
        async with self._cluster.occupy(name, template) as site:
            yield site

    async def _claim(self, setup: SetUp, unplanned: bool) -> tuple[Template, bool]:
        key = setup.identity
        async with self._building[key]:
            if key not in self._built:
                fill = partial(run_setup, self._server, self._cluster.control, setup=setup)
                self._built[key] = await self._cluster.template(fill)
            self._remaining[key] -= not unplanned
            last = self._remaining[key] <= 0
            return (self._built.pop(key) if last else self._built[key]), last
