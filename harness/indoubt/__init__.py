"""All that a checker imports.

A checker is a module that names the views it sees and yields findings about one case at a time:

    SEES = {"wire"}

    def check(evidence: Evidence) -> Iterator[Finding]:
        for request in evidence.wire:
            if request.reply is None:
                yield Finding("unsure", cites=[request.id], note="never answered")

Ids are opaque and mean nothing outside their case. Values are PostgreSQL's text. Times are seconds since 1970.
"""

from collections.abc import Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from indoubt.listing import listing
from indoubt.recording import Change, Counts, Reply, Reported, View

__all__ = ["Change", "Evidence", "Finding", "Kind", "Reply", "Report", "Request", "Transaction", "View"]

Kind = Literal["duplicate", "lost", "unreported", "partial", "misreported", "unsure"]

_Item = TypeVar("_Item")


class Request(Struct, kw_only=True):
    """A statement or an outside call, as seen beside the client."""

    id: str
    connection: int
    kind: Literal["sql", "call"]
    sql: str
    params: list[str | None]
    reply: Reply | None
    """None if the client never heard one."""
    at: float
    """When it was sent."""


class Transaction(Struct, kw_only=True):
    """A commit that the server still holds, as change data capture shows it."""

    id: str
    at: float
    changes: list[Change]


class Report(Struct, kw_only=True):
    """What the caller finally said of one intent."""

    id: str
    status: Reported
    changes: Counts
    """What it meant to do, such as `{"accounts": {"update": 1}}`."""


class Finding(Struct):
    """A claim that the intent behind the cited ids has this outcome."""

    kind: Kind
    cites: Sequence[str] = ()
    note: str = ""


class Evidence:
    """The views of one case. Reading a view that is not in the checker's `SEES` raises AttributeError."""

    def __init__(
        self,
        *,
        wire: list[Request] | None = None,
        wal: list[Transaction] | None = None,
        reports: list[Report] | None = None,
    ) -> None:
        self._wire, self._wal, self._reports = wire, wal, reports

    @property
    def wire(self) -> list[Request]:
        """In the order in which they were sent."""
        return _seen("wire", self._wire)

    @property
    def wal(self) -> list[Transaction]:
        """In commit order."""
        return _seen("wal", self._wal)

    @property
    def reports(self) -> list[Report]:
        """One for each intent, in an order that says nothing about when it ran."""
        return _seen("reports", self._reports)

    def __repr__(self) -> str:
        return listing(self._wire, self._wal, self._reports)


def _seen(view: View, items: list[_Item] | None) -> list[_Item]:
    if items is None:
        raise AttributeError(f'this checker does not see the {view} view. Add "{view}" to its SEES')
    return items
