"""One case as a sequence of events in lanes, as data for any renderer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from indoubt.recording import Intent, Recording, Reply, Request, Table, Transaction
from indoubt.text import count
from indoubt.truth.describing import describe_change, describe_value
from indoubt.truth.judge import Truth

MAX_CHANGES = 5

Lane = Literal["caller", "wire", "server", "outside"]
Kind = Literal[
    "request",
    "lost-request",
    "held",
    "released",
    "reply",
    "lost-reply",
    "commit",
    "destroyed-commit",
    "destruction",
    "answer",
    "unresolved",
    "event",
]


class Step(Struct, omit_defaults=True, gc=False):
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
    """A request's parameters, a commit's changes, or the fields of an unresolved record."""
    arrow: tuple[Lane, Lane] | None = None
    """For a message: where it starts, and how far it gets."""
    excess: bool = False
    """A commit that took a duplicated intent past what was intended."""


def timeline(
    recording: Recording,
    request_ids: Mapping[int, str] | None = None,
    transaction_ids: Mapping[int, str] | None = None,
    truths: Mapping[str, Truth] | None = None,
) -> list[Step]:
    """In order of time. The ids are those of `Views`. With the truths, a commit too many is marked."""
    steps: list[Step] = []
    commit_times = {commit.request: commit.at for commit in recording.transactions}
    excess = {commit for truth in (truths or {}).values() for commit in truth.excess}
    for index, request in enumerate(recording.requests):
        steps += _sending(request, (request_ids or {}).get(index))
    for index, commit in enumerate(recording.transactions):
        steps += _commit(commit, recording.tables, (transaction_ids or {}).get(index), index in excess)
    for index, request in enumerate(recording.requests):
        steps += _ending(request, commit_times.get(index))
    for intent in recording.intents:
        steps += _conclusions(intent, steps)
    steps += [Step(event.at, event.lane, "event", event.text, event.connection) for event in recording.events]
    # The sort is stable, so at one instant a request precedes its commit, and the commit its reply.
    return sorted(steps, key=lambda step: step.at)


def describe_reply(reply: Reply) -> str:
    if reply.error:
        return f"error {reply.error}: {reply.message}"
    is_one_value = reply.tag == "SELECT 1" and [len(row) for row in reply.values] == [1]
    text = (reply.tag or "ok") + (f", value {describe_value(reply.values[0][0])}" if is_one_value else "")
    return text + (f", with a warning: {reply.message}" if reply.message else "")


def _receiver(request: Request) -> Lane:
    return "outside" if request.kind == "call" else "server"


def _sending(request: Request, cited_as: str | None) -> Iterator[Step]:
    whose = (request.connection, request.intent, request.attempt)
    text = request.sql if request.kind == "execute" else f"{request.kind} {request.sql}"
    params = ", ".join(f"${number}={describe_value(value)}" for number, value in enumerate(request.params, 1))
    is_held = request.delivered is not None and request.held in ("request", "commit")
    reaches: Lane = "wire" if is_held or request.delivered is None else _receiver(request)
    yield Step(request.sent, "caller", "request", text, *whose, cited_as, (params,) * bool(params), ("caller", reaches))
    if request.delivered is None:
        yield Step(request.sent, "wire", "lost-request", f"the request never arrived{_fault(request)}", *whose)
    elif is_held:
        yield Step(request.sent, "wire", "held", f"the {request.held} is held{_fault(request)}", *whose)
        goes_on = f"the held {request.held} goes on"
        yield Step(request.delivered, "wire", "released", goes_on, *whose, arrow=("wire", _receiver(request)))


def _ending(request: Request, committed: float | None) -> Iterator[Step]:
    whose, source = (request.connection, request.intent, request.attempt), _receiver(request)
    finished = max(request.finished or request.delivered or request.sent, committed or 0.0)
    if request.reply and request.replied is not None:
        if request.held == "reply":
            yield Step(finished, "wire", "held", "the reply is held", *whose, arrow=(source, "wire"))
            source = "wire"
        text = f"reply: {describe_reply(request.reply)}{_fault(request)}"
        yield Step(request.replied, "wire", "reply", text, *whose, arrow=(source, "caller"))
    elif request.answer or committed is not None:
        text = f"reply never heard{_fault(request)}" + (f": {describe_reply(request.answer)}" if request.answer else "")
        yield Step(finished, "wire", "lost-reply", text, *whose, arrow=(source, "wire"))
    elif request.delivered is not None:
        yield Step(finished, "wire", "lost-reply", f"no reply came{_fault(request)}", *whose)


def _fault(request: Request) -> str:
    return f" ({request.fault})" if request.fault else ""


def _commit(commit: Transaction, tables: Mapping[str, Table], cited_as: str | None, excess: bool) -> Iterator[Step]:
    whose = (commit.connection, commit.intent, commit.attempt)
    details = [describe_change(change, tables.get(change.table)) for change in commit.changes[:MAX_CHANGES]]
    if len(commit.changes) > MAX_CHANGES:
        details.append(f"and {count(len(commit.changes) - MAX_CHANGES, 'more change')}")
    text = "the outside service acted" if commit.outside else "COMMIT"
    if not commit.survived:
        yield Step(commit.at, "server", "destroyed-commit", f"{text}, later destroyed", *whose, cited_as, (*details,))
        if commit.destroyed is not None:
            gone = f"the commit made at {commit.at:.3f} is destroyed"
            yield Step(max(commit.at, commit.destroyed), "server", "destruction", gone, *whose)
        return
    if excess:
        text += " again"
    elif not commit.changes:
        text += " of bookkeeping only" if commit.attempt else " of no change"
    lane: Lane = "outside" if commit.outside else "server"
    yield Step(commit.at, lane, "commit", text, *whose, cited_as, (*details,), excess=excess)


def _conclusions(intent: Intent, steps: Sequence[Step]) -> list[Step]:
    """What the `confirm` caller made of its attempts."""
    told = []
    has_parts = any(answer.part for answer in intent.answers)
    for answer in intent.answers:
        part = f" on part {answer.part + 1}" if has_parts else ""
        text = f"answer{part} after attempt {answer.before_attempt - 1}: {answer.said}"
        told.append(Step(answer.at, "caller", "answer", text, intent=intent.name))
    if intent.unresolved is not None:
        # The record has no time of its own: it goes with the caller's giving up, or else after the intent's last step.
        gave_up = [answer.at for answer in intent.answers if answer.said == "unknown"]
        at = max(gave_up or [step.at for step in [*steps, *told] if step.intent == intent.name], default=0.0)
        fields = tuple(f"{name}: {value}" for name, value in intent.unresolved.items())
        told.append(Step(at, "caller", "unresolved", "leaves an unresolved record", intent=intent.name, details=fields))
    return told
