"""What `print(evidence)` shows: each view, item by item. Times count from the first, and long text is cut."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from indoubt.recording import Change, Reply
from indoubt.text import plain, plain_sql

if TYPE_CHECKING:
    from indoubt import Report, Request, Transaction

MAX_TEXT = 400
MAX_CHANGES = 5


def listing(wire: list[Request] | None, wal: list[Transaction] | None, reports: list[Report] | None) -> str:
    start = min([*(each.at for each in wire or ()), *(each.at for each in wal or ())], default=0.0)
    views = [
        ("wire", wire, ["\n    ".join(_request(each, start)) for each in wire or ()]),
        ("wal", wal, ["\n    ".join(_transaction(each, start)) for each in wal or ()]),
        ("reports", reports, [plain(f"{each.id} {each.status} {each.changes}", MAX_TEXT) for each in reports or ()]),
    ]
    seen = ("\n  ".join([f"{name}:", *(items or ["nothing"])]) for name, view, items in views if view is not None)
    return "\n".join(seen) or "no views"


def _request(request: Request, start: float) -> Iterator[str]:
    yield f"{request.id} at {request.at - start:.3f}, {request.kind} on connection {request.connection}"
    yield from plain_sql(request.sql, MAX_TEXT).split("\n")
    if request.params:
        yield plain(f"params: {request.params}", MAX_TEXT)
    yield plain(f"reply: {_reply(request.reply)}", MAX_TEXT) if request.reply else "no reply"


def _reply(reply: Reply) -> str:
    said = f"error {reply.error}" if reply.error else reply.tag
    parts = [said, reply.in_transaction and "in a transaction", reply.message, reply.values]
    return ", ".join(str(part) for part in parts if part)


def _transaction(transaction: Transaction, start: float) -> Iterator[str]:
    yield f"{transaction.id} at {transaction.at - start:.3f}"
    yield from (plain(_change(change), MAX_TEXT) for change in transaction.changes[:MAX_CHANGES])
    if more := len(transaction.changes[MAX_CHANGES:]):
        yield f"and {more} more"


def _change(change: Change) -> str:
    old = change.old or {}
    values = (
        f"{column}={value}" if old.get(column, value) == value else f"{column}={old[column]} -> {value}"
        for column, value in (change.new or old).items()
    )
    return f"{change.op} {change.table} {', '.join(values)}"
