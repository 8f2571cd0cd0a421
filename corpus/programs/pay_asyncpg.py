"""asyncpg with a timeout of one second on each attempt. Usage: pay_asyncpg.py naive|keyed"""

import asyncio
import os
import sys
import uuid

import asyncpg

RECORD = "INSERT INTO payments (wallet_id, amount, key) VALUES (1, 100, $1) ON CONFLICT (key) DO NOTHING RETURNING id"


async def pay(key):
    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    try:
        async with connection.transaction():
            if await connection.fetchval(RECORD, key):
                await connection.execute("UPDATE wallets SET balance = balance + 100 WHERE id = 1")
    finally:
        connection.terminate()


async def main(key):
    for tries_left in (2, 1, 0):
        try:
            await asyncio.wait_for(pay(key), 1)
            break
        except (OSError, asyncpg.PostgresConnectionError, asyncpg.InterfaceError):
            if not tries_left:
                raise


asyncio.run(main(str(uuid.uuid4()) if sys.argv[1] == "keyed" else None))
