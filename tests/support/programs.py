"""Pieces of the programs that the sweep's tests sweep. Their schema is in tests/sweep/conftest.py."""

import time
import uuid
from contextlib import closing

import psycopg

CREDIT = "UPDATE accounts SET balance = balance + 100, touched = now() WHERE id = 1"


def retrying(attempt, tries=3, pause=0, key=None, **options):
    def program(url):
        own_key = key or str(uuid.uuid4())
        for left in reversed(range(tries)):
            try:
                # By itself, psycopg leaves the connection open if its COMMIT fails.
                with closing(psycopg.connect(url, **{"autocommit": True} | options)) as connection, connection:
                    attempt(connection, own_key)
                return
            except psycopg.OperationalError:
                if not left:
                    raise
                time.sleep(pause)

    return program


def sending(*statements):
    def attempt(connection, key):
        for statement in statements:
            connection.execute(statement)

    return attempt


def credit(connection, key=None):
    with connection.transaction():
        connection.execute(CREDIT)
        connection.execute("INSERT INTO ledger (amount) VALUES (100)")


def claim(connection, key):
    return connection.execute("INSERT INTO keys VALUES (%s) ON CONFLICT DO NOTHING", [key]).rowcount


def keyed(connection, key):
    with connection.transaction():
        if claim(connection, key):
            credit(connection)


def wrong(result):
    """The outcome under each fault that led to a wrong one."""
    assert [run.reason for run in result.runs if run.reason] == []
    return {run.fault: run.outcome for run in result.runs if run.wrong}
