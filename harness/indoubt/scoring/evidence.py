"""Cuts a recording down to the views that checkers see, and keeps the labels on this side."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import get_args

import msgspec

from indoubt import Report, Request, Transaction
from indoubt.recording import DDL, Recording, View
from indoubt.truth.judge import Truth
from indoubt.truth.scope import Scope


@dataclass
class Views:
    wire: list[Request] = field(default_factory=list)
    wal: list[Transaction] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    owners: dict[str, str | None] = field(default_factory=dict)
    """The intent behind each id."""
    request_ids: dict[int, str] = field(default_factory=dict)
    """By index in `Recording.requests`."""
    transaction_ids: dict[int, str] = field(default_factory=dict)
    """By index in `Recording.transactions`."""
    _encoded: dict[View, msgspec.Raw] = field(default_factory=dict, compare=False)

    def encoded(self) -> dict[View, msgspec.Raw]:
        """Each view as JSON, ready to be handed to any number of checkers."""
        if not self._encoded:
            self._encoded = {view: msgspec.Raw(msgspec.json.encode(getattr(self, view))) for view in get_args(View)}
        return self._encoded


def views_of(recording: Recording, truths: dict[str, Truth]) -> Views:
    views = Views()
    _add_wire(views, recording)
    _add_wal(views, recording)
    _add_reports(views, recording, truths)
    return views


def _add_wire(views: Views, recording: Recording) -> None:
    # Numbered afresh, because a gap would show a connection that the view leaves out.
    connections: dict[int, int] = {}
    for index, request in enumerate(recording.requests):
        copy_went_on = request.kind == "copy-start" and request.reply is not None and request.reply.error is None
        if request.kind == "prepare" or copy_went_on:
            continue
        item = Request(
            id=f"q{len(views.wire) + 1}",
            connection=connections.setdefault(request.connection, len(connections) + 1),
            kind="call" if request.kind == "call" else "sql",
            sql=request.sql,
            params=request.params,
            reply=request.reply,
            at=recording.started + request.sent,
        )
        views.wire.append(item)
        views.owners[item.id] = request.intent
        views.request_ids[index] = item.id


def _add_wal(views: Views, recording: Recording) -> None:
    scope = Scope(recording.ignore, recording.watch)
    for index, transaction in enumerate(recording.transactions):
        if transaction.outside or not transaction.survived:
            continue
        logged = (change for change in transaction.changes if change.op not in DDL and not change.implied)
        if changes := [seen for change in logged if (seen := scope.visible(change))]:
            item = Transaction(id=f"t{len(views.wal) + 1}", at=recording.started + transaction.at, changes=changes)
            views.wal.append(item)
            views.owners[item.id] = transaction.intent
            views.transaction_ids[index] = item.id


def _add_reports(views: Views, recording: Recording, truths: dict[str, Truth]) -> None:
    # The order of play would tell which requests are whose. Sort by content, and shuffle equals repeatably.
    def place(name: str) -> tuple[str, bytes, bytes]:
        content = msgspec.json.encode(truths[name].intended, order="sorted")
        return truths[name].reported, content, sha256(f"{recording.id}/{name}".encode()).digest()

    for number, name in enumerate(sorted(truths, key=place), 1):
        item = Report(id=f"r{number}", status=truths[name].reported, changes=truths[name].intended)
        views.reports.append(item)
        views.owners[item.id] = name
