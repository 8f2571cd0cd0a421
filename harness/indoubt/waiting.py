"""Two small tools for concurrent code."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager

from indoubt.errors import IndoubtError


async def first(*waits: Awaitable[object]) -> int:
    """The index of the wait that ends first. The others are cancelled."""
    futures = [asyncio.ensure_future(wait) for wait in waits]
    try:
        await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        winner = next(index for index, future in enumerate(futures) if future.done())
        futures[winner].result()
        return winner
    finally:
        for future in futures:
            if not future.cancel() and not future.cancelled():
                future.exception()  # a loser's failure is of no interest, and must not be logged


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group that raises the failure that says the most, rather than a group of them."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
    except BaseExceptionGroup as group:
        failure: BaseException = group.subgroup(IndoubtError) or group
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        raise failure from failure.__cause__
