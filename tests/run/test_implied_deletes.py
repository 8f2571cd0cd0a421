"""The deletes that a TRUNCATE or a DROP implies, on literal changes. test_emptied.py plays them on a server."""

import asyncio
from types import SimpleNamespace

from indoubt.recording import Change
from indoubt.run.emptied import add_implied_deletes
from support.changes import by, entry, removed

CATALOG = {"ledger": SimpleNamespace(oid="7", key=["id"])}
TRUNCATE = Change(table="ledger", op="truncate")


def deleted(*transactions):
    """The image holds rows 1 and 2."""

    async def rows_of(name):
        return [entry(1).new, entry(2).new]

    asyncio.run(add_implied_deletes(transactions, CATALOG, rows_of))
    return [change.old["id"] for commit in transactions for change in commit.changes if change.implied]


def test_they_are_the_image_s_rows_as_the_run_left_them():
    assert deleted(by(1, removed(entry(1)), entry(3)), by(1, TRUNCATE)) == ["2", "3"]


def test_a_row_goes_only_once():
    assert deleted(by(1, TRUNCATE), by(2, TRUNCATE)) == ["1", "2"]


def test_a_table_is_followed_through_a_change_of_name():
    renamed, dropped = (Change(table="old", op=op, new={"oid": "7"}) for op in ("alter", "drop"))
    assert deleted(by(1, renamed, dropped)) == ["1", "2"]


def test_a_destroyed_commit_changed_no_row():
    assert deleted(by(1, removed(entry(1)), survived=False), by(2, TRUNCATE)) == ["1", "2"]
