"""One case as a sequence of events in three lanes, as data for any renderer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from indoubt.recording import Change, Recording, Reply, Request, Table, Transaction
from indoubt.report.text import count

MAX_CHANGES = 5
MAX_VALUE = 40

Lane = Literal["caller", "wire", "server"]
Kind = Literal["request", "lost-request", "reply", "lost-reply", "commit", "destroyed-commit", "event"]


@dataclass(frozen=True)
class Step:
    at: float
    """Seconds since the case began."""
    lane: Lane
    kind: Kind
    text: str
    """Raw text, which the renderer must escape."""
    connection: int | None = None
    intent: str | None = None
    attempt: int | None = None
    id: str | None = None
    """What a checker calls it."""
    details: tuple[str, ...] = ()
    """A request's parameters, or a commit's changes."""


def timeline(
    recording: Recording, request_ids: Mapping[int, str] | None = None, transaction_ids: Mapping[int, str] | None = None
) -> list[Step]:
    """In order of time. The ids are those of `Views`."""
    steps = []
    commit_times = {commit.request: commit.at for commit in recording.transactions}
    requests = list(enumerate(recording.requests))
    for index, request in requests:
        steps.append(_sent(request, (request_ids or {}).get(index)))
    for index, commit in enumerate(recording.transactions):
        steps.append(_commit(commit, recording.tables, (transaction_ids or {}).get(index)))
    for index, request in requests:
        steps += _ending(request, commit_times.get(index, 0.0))
    steps += [Step(event.at, event.lane, "event", event.text, event.connection) for event in recording.events]
    # The sort is stable, so at one instant a request precedes its commit, and the commit its reply.
    return sorted(steps, key=lambda step: step.at)


def describe_reply(reply: Reply) -> str:
    return f"error {reply.error}: {reply.message}" if reply.error else reply.tag or "ok"


def describe_change(change: Change, table: Table | None) -> str:
    """Such as `update accounts[id=1] balance: 500 -> 600`."""
    old, new = change.old or {}, change.new or {}
    row, key = new or old, table.key if table else []
    where = ",".join(f"{column}={_value(row[column])}" for column in key if column in row)
    if old and new:
        values = [
            f"{name}: {_value(old.get(name))} -> {_value(new[name])}" for name in new if old.get(name) != new[name]
        ]
    else:
        values = [f"{name}={_value(value)}" for name, value in row.items() if name not in key]
    return f"{change.op} {change.table}{f'[{where}]' if where else ''} {', '.join(values)}".rstrip()


def _value(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value if len(value) <= MAX_VALUE else f"{value[:MAX_VALUE]}..."


def _sent(request: Request, cited_as: str | None) -> Step:
    text = request.sql if request.kind == "execute" else f"{request.kind} {request.sql}"
    params = ", ".join(f"${number}={_value(value)}" for number, value in enumerate(request.params, 1))
    details = (params,) if params else ()
    return Step(
        request.sent, "caller", "request", text, request.connection, request.intent, request.attempt, cited_as, details
    )


def _ending(request: Request, committed: float) -> Iterator[Step]:
    whose = (request.connection, request.intent, request.attempt)
    fault = f" ({request.fault})" if request.fault else ""
    if request.reply and request.replied is not None:
        yield Step(request.replied, "wire", "reply", f"reply: {describe_reply(request.reply)}{fault}", *whose)
    elif request.delivered is None:
        yield Step(request.sent, "wire", "lost-request", f"the request never arrived{fault}", *whose)
    else:
        answer = f": {describe_reply(request.answer)}" if request.answer else ""
        at = max(request.finished or request.delivered, committed)
        yield Step(at, "wire", "lost-reply", f"reply never heard{fault}{answer}", *whose)


def _commit(commit: Transaction, tables: Mapping[str, Table], cited_as: str | None) -> Step:
    details = [describe_change(change, tables.get(change.table)) for change in commit.changes[:MAX_CHANGES]]
    if len(commit.changes) > MAX_CHANGES:
        details.append(f"and {count(len(commit.changes) - MAX_CHANGES, 'more change')}")
    text = "the outside service acted" if commit.outside else "COMMIT"
    text += "" if commit.changes else " of bookkeeping only"
    text += "" if commit.survived else ", later destroyed"
    kind: Kind = "commit" if commit.survived else "destroyed-commit"
    return Step(
        commit.at, "server", kind, text, commit.connection, commit.intent, commit.attempt, cited_as, (*details,)
    )
