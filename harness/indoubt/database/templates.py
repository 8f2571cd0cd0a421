"""Builds each distinct set-up once, and hands out databases that hold it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import partial

from indoubt.database.shared import SharedCluster, Template
from indoubt.postgres.server import Server
from indoubt.postgres.setup import SetUp, run_setup


class Templates:
    """A second build may hold other ids and times, so one template serves every play of its users, replays too."""

    def __init__(self, server: Server, cluster: SharedCluster, users: Iterable[SetUp]) -> None:
        self._server = server
        self._cluster = cluster
        self._users = Counter(setup.identity for setup in users)
        self._built: dict[Hashable, Template] = {}
        self._building: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def template(self, setup: SetUp) -> Template:
        async with self._building[key := setup.identity]:
            if key not in self._built:
                self._built[key] = await self._cluster.template(self._filler(setup))
            return self._built[key]

    def can_do_without(self, setup: SetUp) -> bool:
        """Whether its one user may play in a build of its own, and have a template built later if it needs one."""
        return self._users[setup.identity] == 1 and setup.identity not in self._built and setup.can_run_again

    async def build_in_place(self, setup: SetUp) -> str:
        return await self._cluster.build(self._filler(setup))

    def release(self, setup: SetUp) -> None:
        """One of its users has finished."""
        self._users[key := setup.identity] -= 1
        if not self._users[key] and key in self._built:
            self._cluster.spend(self._built.pop(key).name)

    def _filler(self, setup: SetUp) -> Callable[[str], Awaitable[None]]:
        return partial(run_setup, self._server, self._cluster.control, setup=setup)
