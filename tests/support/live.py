"""A real server that stays up while a test talks to it with plain, blocking psycopg."""

import asyncio
from contextlib import AsyncExitStack, contextmanager

import psycopg

from indoubt.postgres.server import open_server, without_pg_environment


@contextmanager
def server():
    """Yields the server and a connection to it."""
    stack = AsyncExitStack()

    async def start():
        opened = await stack.enter_async_context(open_server("embedded"))
        return opened, await stack.enter_async_context(opened.cluster({}))

    with without_pg_environment(), asyncio.Runner() as runner:
        try:
            opened, node = runner.run(start())
            with psycopg.connect(node.conninfo(), autocommit=True) as connection:
                yield opened, connection
        finally:
            runner.run(stack.aclose())
