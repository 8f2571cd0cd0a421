"""Asks a server what its backends are doing. One poll serves all who are waiting."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import psycopg

# A woken backend shows its old wait until it runs again, so the lock manager has the last word.
_LOOK = """
SELECT pid, state = 'active' AND wait_event IS DISTINCT FROM 'ClientRead',
       CASE WHEN wait_event_type = 'Lock' THEN pg_blocking_pids(pid) <> '{}' ELSE wait_event = 'SyncRep' END IS TRUE,
       wait_event IN ('ClientRead', 'ClientWrite') IS TRUE,
       coalesce(date_part('epoch',
           CASE state WHEN 'active' THEN clock_timestamp() ELSE state_change END - query_start), 0)
FROM pg_stat_get_activity(NULL) WHERE pid = ANY (%s::int[])
"""
_QUICKEST, _SLOWEST = 0.003, 0.1


class Backend(NamedTuple):
    active: bool
    blocked: bool
    """Waiting for a lock, or for a synchronous standby."""
    waits_for_client: bool
    elapsed: float
    """How long its latest statement has run, or ran."""


class _Waiter(NamedTuple):
    pid: int
    condition: Callable[[Backend], bool]
    unless: asyncio.Event | None
    future: asyncio.Future[Backend | None]


class Activity:
    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection
        self._waiters: list[_Waiter] = []
        self._newest = self._asked = 0.0
        self._arrival = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None
        self._server_gone = False
        self.expects_loss = False
        """Set before a crash on purpose, so that losing the server means that its backends have exited."""

    def when(
        self, pid: int, condition: Callable[[Backend], bool], unless: asyncio.Event | None = None
    ) -> asyncio.Future[Backend | None]:
        """The backend, once it meets the condition. None once it has exited or `unless` is set."""
        future: asyncio.Future[Backend | None] = asyncio.get_running_loop().create_future()
        if self._server_gone:
            future.set_result(None)
            return future
        self._waiters.append(_Waiter(pid, condition, unless, future))
        self._newest = time.monotonic()
        self._arrival.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        return future

    def exit(self, pid: int) -> asyncio.Future[Backend | None]:
        return self.when(pid, lambda backend: False)

    def age(self) -> float:
        """At most how old the latest answers are."""
        return time.monotonic() - self._asked

    async def close(self) -> None:
        """For a server that has gone, or is about to."""
        self._server_gone = True
        self._arrival.set()
        if self._polling:
            await asyncio.wait([self._polling])
        await self._connection.close()

    async def _poll(self) -> None:
        while self._waiters:
            await asyncio.sleep(_QUICKEST)
            # The longer nothing has happened, the longer the pause. Many servers may be asleep at once.
            self._arrival.clear()
            if (pause := min((time.monotonic() - self._newest) / 4, _SLOWEST)) > _QUICKEST:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._arrival.wait()
            # Those who arrive during the look must wait for the next, or they would be told of the past.
            waiters, self._waiters = self._waiters, []
            try:
                backends = await self._look({waiter.pid for waiter in waiters if _is_wanted(waiter)})
            except psycopg.Error as error:
                self._fail(waiters, error)
                continue
            self._waiters += [waiter for waiter in waiters if not _answer(waiter, backends.get(waiter.pid))]

    async def _look(self, pids: set[int]) -> dict[int, Backend]:
        if not pids or self._server_gone:
            return {}
        self._asked = time.monotonic()
        cursor = await self._connection.execute(_LOOK, [f"{{{','.join(map(str, pids))}}}"], prepare=True)
        return {pid: Backend(*state) for pid, *state in await cursor.fetchall()}

    def _fail(self, waiters: list[_Waiter], error: psycopg.Error) -> None:
        for waiter in waiters:
            if self.expects_loss or waiter.unless:  # the exchange that it watches hears of the loss for itself
                _answer(waiter, None)
            elif not waiter.future.done():
                waiter.future.set_exception(error)


def _is_wanted(waiter: _Waiter) -> bool:
    return not waiter.future.done() and not (waiter.unless and waiter.unless.is_set())


def _answer(waiter: _Waiter, backend: Backend | None) -> bool:
    if not _is_wanted(waiter):
        backend = None
    if backend and not waiter.condition(backend):
        return False
    if not waiter.future.done():
        waiter.future.set_result(backend)
    return True
