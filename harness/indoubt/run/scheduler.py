"""The one scheduler: says when a run may start.

Most of a run is waiting, so many may be alive. Few may be busy, so that timers keep time and programs do not time out
on each other. Runs start in the order in which they asked.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

_SPARE_MEMORY = 1 << 30
_CGROUP = Path("/sys/fs/cgroup")


class Turn:
    def __init__(self, changed: asyncio.Event, nodes: int, size: int, *, alone: bool) -> None:
        self.nodes, self.size, self.alone = nodes, size, alone
        self.busy = True
        self.had_company = False
        """Whether another run was ever alive beside it."""
        self._changed = changed

    def rest(self) -> None:
        """From here on it mostly waits."""
        self.busy = False
        self._changed.set()


class Scheduler:
    def __init__(self, most_nodes: int) -> None:
        self._most_nodes = most_nodes
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._most_busy = cores + 2  # a busy run also waits, for its server
        self._alive: list[Turn] = []
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, nodes: int = 1, size: int = 0, room: int = 0, jobs: int | None = None) -> AsyncIterator[Turn]:
        """Each node takes `size` bytes of the `room` for data. At most `jobs` runs are alive when it starts."""
        async with self._queue:
            while self._alive and not self._admits(nodes, size, room, jobs):
                self._changed.clear()
                await self._changed.wait()
            turn = Turn(self._changed, nodes, size, alone=jobs == 1)
            self._alive.append(turn)
            for each in self._alive:
                each.had_company |= len(self._alive) > 1
        try:
            yield turn
        finally:
            self._alive.remove(turn)
            self._changed.set()

    def _admits(self, nodes: int, size: int, room: int, jobs: int | None) -> bool:
        alive = self._alive
        if any(turn.alone for turn in alive) or len(alive) >= (jobs or self._most_nodes):
            return False
        if sum(turn.busy for turn in alive) >= self._most_busy:
            return False
        has_ports = nodes + sum(turn.nodes for turn in alive) <= self._most_nodes
        # Half of the room is left for what runs write, and for spare copies.
        has_room = not room or nodes * size + sum(turn.nodes * turn.size for turn in alive) <= room // 2
        return has_ports and has_room and _free_memory() > _SPARE_MEMORY + self._most_busy * size


def _free_memory() -> int:
    """Runs start a few at a time, so what those that are alive take is measured here and need not be guessed."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container has a limit of its own, which the machine's figures ignore
        used = dict(map(str.split, (_CGROUP / "memory.stat").read_text().splitlines()))
        free = min(free, int((_CGROUP / "memory.max").read_text()) - int(used["anon"]) - int(used["shmem"]))
    return free
