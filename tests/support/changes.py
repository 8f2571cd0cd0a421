"""Literal changes and commits, and the truth of a run that is made of them."""

from datetime import UTC, datetime

from indoubt.recording import FORMAT, Change, Intent, Recording, Reference, Table, Transaction
from indoubt.truth.judge import judge

NOW = 1_800_000_000.0
BEFORE, AFTER = NOW - 100, NOW + 100
"""When the first two clean runs start. Every run lasts 5 s."""
TABLES = {
    "accounts": Table(key=["id"], numbers=["balance"]),
    "jobs": Table(key=["id"], numbers=["n"]),
    "ledger": Table(key=["id"], generated=["id"], numbers=["id", "amount"]),
}


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(" ")


def update(table, before, after, id="1"):
    return Change(table=table, op="update", old={"id": id, **before}, new={"id": id, **after})


def credit(balance, id="1", amount=100):
    return update("accounts", {"balance": str(balance)}, {"balance": str(balance + amount)}, id)


def status(before, after, id="1"):
    return update("jobs", {"status": before}, {"status": after}, id)


def entry(id, **values):
    return Change(table="ledger", op="insert", new={"id": str(id), "amount": "100", **values})


def removed(inserted, **fields):
    return Change(table=inserted.table, op="delete", old=inserted.new, **fields)


def by(attempt, *changes, intent="it", **fields):
    return Transaction(changes=list(changes), connection=1, intent=intent, attempt=attempt, **fields)


def truths(cleans, transactions, intents, *, moved=True, **fields):
    """`cleans` has the commits of each clean run. All but the first are later, with their sequences moved on."""
    references = [
        Reference(
            started=AFTER if number else BEFORE, seconds=5, transactions=each, moved_sequences=moved and number > 0
        )
        for number, each in enumerate(cleans)
    ]
    fields |= {"intents": intents, "transactions": list(transactions), "references": references}
    return judge(Recording(format=FORMAT, id="a/b/c", started=NOW, seconds=5, tables=TABLES, **fields))


def truth(intended, *transactions, later=None, reported="done", claims=None, **fields):
    """Of one intent. The second clean run commits `later`, or else the same as the first."""
    cleans = [[by(1, *intended)], [by(1, *(intended if later is None else later))]]
    return truths(cleans, transactions, [Intent(name="it", reported=reported, claims=claims)], **fields)["it"]


def outcome(*arguments, **fields):
    return truth(*arguments, **fields).outcome
