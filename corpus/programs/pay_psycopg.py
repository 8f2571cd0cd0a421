"""psycopg with a retry loop. Usage: pay_psycopg.py naive|keyed"""

import os
import sys
import time
import uuid

import psycopg


def pay(key):
    # A NULL key conflicts with nothing, so without one every attempt goes through.
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        recorded = connection.execute(
            "INSERT INTO payments (wallet_id, amount, key) VALUES (1, 100, %s) ON CONFLICT (key) DO NOTHING", [key]
        )
        if recorded.rowcount:
            connection.execute("UPDATE wallets SET balance = balance + 100 WHERE id = 1")


key = str(uuid.uuid4()) if sys.argv[1] == "keyed" else None
for tries_left in (2, 1, 0):
    try:
        pay(key)
        break
    except psycopg.OperationalError:
        if not tries_left:
            raise
        time.sleep(0.05)
