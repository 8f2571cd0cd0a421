"""Builds each distinct set-up once, and hands out databases that hold it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import partial

from indoubt.database.setup import SetUp, run_setup
from indoubt.database.shared import SharedCluster, Template
from indoubt.postgres.server import Server


class Templates:
    """The last user of a template gets the template itself. A user after that, such as a replay, builds it again."""

    def __init__(self, server: Server, cluster: SharedCluster, uses: Iterable[SetUp]) -> None:
        self._server = server
        self._cluster = cluster
        self._remaining = Counter(setup.identity for setup in uses)
        self._used_once = {key for key, count in self._remaining.items() if count == 1}
        self._built: dict[Hashable, Template] = {}
        self._building: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._copying: dict[str, set[asyncio.Event]] = defaultdict(set)

    async def database(self, setup: SetUp, *, unplanned: bool = False) -> tuple[str, Template | None]:
        """What `SharedCluster.occupy` takes."""
        if setup.identity in self._used_once:  # a template would only cost one more backend
            return await self._cluster.build(self._filler(setup)), None
        template, last = await self._claim(setup, unplanned)
        return await (self._hand_over(template) if last else self._copy(template)), template

    async def _hand_over(self, template: Template) -> str:
        """Nobody may be in a database while it is copied."""
        for copied in list(self._copying.pop(template.name, ())):
            await copied.wait()
        return template.name

    async def _copy(self, template: Template) -> str:
        copied = asyncio.Event()
        copying = self._copying[template.name]
        copying.add(copied)
        try:
            return await self._cluster.copy(template)
        finally:
            copied.set()
            copying.discard(copied)

    def _filler(self, setup: SetUp) -> Callable[[str], Awaitable[None]]:
        return partial(run_setup, self._server, self._cluster.control, setup=setup)

    async def _claim(self, setup: SetUp, unplanned: bool) -> tuple[Template, bool]:
        key = setup.identity
        async with self._building[key]:
            if key not in self._built:
                self._built[key] = await self._cluster.template(self._filler(setup))
            self._remaining[key] -= not unplanned
            last = self._remaining[key] <= 0
            return (self._built.pop(key) if last else self._built[key]), last
