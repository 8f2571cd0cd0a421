"""Builders for short literal recordings.

    history(Credit("pay", "lost reply", "ok"))

is one intent whose first attempt committed unheard and whose second committed again.
"""

from indoubt.recording import (
    FORMAT,
    Attempt,
    Change,
    Intent,
    PlannedFault,
    Recording,
    Reference,
    Reply,
    Request,
    Table,
    Transaction,
)

STARTED = 1_800_000_000.0
SQL = "UPDATE accounts SET balance = balance + 100 WHERE id = 1"

# By ending: whether it commits, whether the client hears, and the fault behind it.
ENDINGS = {
    "ok": (True, True, None),
    "lost reply": (True, False, "drop-reply"),
    "lost request": (False, False, "drop-request"),
    "lost commit": (False, True, "failover"),
}


class Credit:
    """An intent that adds 100 to one account, with how each of its attempts ends."""

    def __init__(self, name, *endings, reported="done", sql=SQL):
        self.name, self.endings, self.reported, self.sql = name, endings, reported, sql


def credited(balance):
    return Change(
        table="accounts",
        op="update",
        old={"id": "1", "balance": str(balance)},
        new={"id": "1", "balance": str(balance + 100)},
    )


def history(*credits, id="story/retry/default", family="stories", **fields):
    """The credits one after another, each attempt on its own connection and a second apart."""
    intended = [
        Transaction(changes=[credited(500 + 100 * number)], connection=number + 1, intent=credit.name, attempt=1)
        for number, credit in enumerate(credits)
    ]
    recording = Recording(
        format=FORMAT,
        id=id,
        family=family,
        started=STARTED,
        tables={"accounts": Table(key=["id"], numbers=["id", "balance"])},
        references=[
            Reference(started=STARTED - 100, seconds=1, transactions=intended),
            Reference(started=STARTED + 100, seconds=1, transactions=intended, moved_sequences=True),
        ],
        **fields,
    )
    for credit in credits:
        recording.intents.append(Intent(name=credit.name, reported=credit.reported))
        for ending in credit.endings:
            _attempt(recording, credit.sql, *ENDINGS[ending])
    recording.seconds = len(recording.requests)
    recording.probes = {"balance": str(500 + 100 * len(recording.transactions))}
    return recording


def _attempt(recording, sql, commits, heard, fault):
    intent, index = recording.intents[-1], len(recording.requests)
    intent.attempts.append(Attempt(saw="UPDATE 1" if heard else "connection lost"))
    if fault:
        intent.faults.append(PlannedFault(kind=fault, fired=True))
    whose = {"connection": index + 1, "intent": intent.name, "attempt": len(intent.attempts)}
    request = Request(sql=sql, sent=float(index), fault=fault, **whose)
    if commits or heard:
        request.delivered, request.finished = index + 0.125, index + 0.5
        request.answer = Reply(tag="UPDATE 1", rows=1)
    if heard:
        request.replied = index + 0.5
    recording.requests.append(request)
    if commits:
        change = credited(500 + 100 * len(recording.transactions))
        recording.transactions.append(Transaction(changes=[change], request=index, at=index + 0.25, **whose))


def doubled(**fields):
    return history(Credit("pay", "lost reply", "ok"), **{"id": "doubled/retry/default"} | fields)


def decoy(**fields):
    """The same on the wire as `doubled`, and fine."""
    return history(Credit("pay", "lost request", "ok"), **{"id": "decoy/retry/default"} | fields)


def honest(**fields):
    return history(Credit("pay", "ok"), **{"id": "honest/retry/default"} | fields)


def unplayed(status, id="odd/retry/default", reason="no way to make it"):
    return Recording(format=FORMAT, id=id, family="stories", status=status, reason=reason)
