"""Chooses an intent's faults, and works out from them what must commit and what its caller must report.

This is a second opinion on the judge. It reasons from the plan alone, and shares no code with `truth/`.
Only callers and faults that have a row here are drawn, so a new one elsewhere changes no generated case.
"""

from dataclasses import dataclass, field
from random import Random
from typing import Literal, NamedTuple

from indoubt.bench.generate.spelling import Script
from indoubt.bench.generate.workload import Action
from indoubt.recording import Outcome, Reported
from indoubt.wire.faults import FAULTS

Fate = Literal["aborted", "committed", "pending", "redelivered"]
"""Of an attempt, when the next one starts. A `pending` one is going to commit."""

_ONCE_COMMITTED: tuple[Fate, ...] = ("committed", "pending", "redelivered")
_REWORDED = 0.4


class CallerModel(NamedTuple):
    """What a caller does that bears on the outcome."""

    weight: int = 1
    wraps: bool = True
    """Whether it puts statements in a transaction."""
    stops_after: tuple[Fate, ...] = ()
    """When its next attempt takes the work for done."""
    rewords: bool = True


CALLER_MODELS = {
    "retry": CallerModel(14, wraps=False),
    "no-retry": CallerModel(2, wraps=False),
    "reconnect": CallerModel(wraps=False, rewords=False),
    "swallow-errors": CallerModel(),
    "look-then-retry": CallerModel(stops_after=("committed",)),
    "xact-status": CallerModel(stops_after=("committed",)),
    "check-then-insert": CallerModel(stops_after=("committed", "redelivered")),
    "key-before": CallerModel(wraps=False, stops_after=("aborted", *_ONCE_COMMITTED)),
    "key-after": CallerModel(wraps=False, stops_after=("redelivered",)),
    "fresh-key": CallerModel(2),
    "content-key": CallerModel(),
    "zero-rows-is-failure": CallerModel(),
    "key": CallerModel(2, stops_after=_ONCE_COMMITTED),
    "gateway": CallerModel(stops_after=_ONCE_COMMITTED, rewords=False),
    "confirm": CallerModel(stops_after=_ONCE_COMMITTED, rewords=False),
}


class FaultModel(NamedTuple):
    """What a fault does to the request that it strikes."""

    weight: int
    runs: bool
    """Whether the server runs the request to its end."""
    ending: Reported = "unknown"
    needs_gate: bool = False
    """Whether it strikes only a request that is still running."""


FAULT_MODELS = {
    "drop-reply": FaultModel(6, runs=True),
    "slow-reply": FaultModel(2, runs=True),
    "slow-request": FaultModel(1, runs=True),
    "late-request": FaultModel(2, runs=True),
    "redeliver": FaultModel(4, runs=True, ending="done"),
    "abandon": FaultModel(2, runs=True, needs_gate=True),
    "kill": FaultModel(2, runs=True, needs_gate=True),
    "drop-request": FaultModel(5, runs=False),
    "terminate": FaultModel(1, runs=False, ending="failed"),
    "error": FaultModel(2, runs=False, ending="failed"),
    "cancel": FaultModel(2, runs=False, ending="failed", needs_gate=True),
}


@dataclass
class Plan:
    action: Action
    caller: str
    retry: Action
    """What attempts after the first send."""
    commits: list[int]
    """How often each write commits."""
    faults: list[dict[str, str]] = field(default_factory=list)
    reported: Reported = "done"
    attempts: int = 0

    @property
    def outcome(self) -> Outcome:
        if any(n > 1 and write.harms_if_repeated for write, n in zip(self.action.writes, self.commits, strict=True)):
            return "duplicate"
        if any(self.commits) and not all(self.commits):
            return "partial"
        if self.reported == "unknown":
            return "in-doubt"
        if any(self.commits):
            return "once" if self.reported == "done" else "unreported"
        return "lost" if self.reported == "done" else "none"


def make_plan(chance: Random, action: Action, caller: str, faults: list[str], contents: set[str]) -> Plan:
    """It takes as many of `faults` as can strike. `contents` are the requests that `content-key` has committed."""
    model, fails_again = CALLER_MODELS[caller], action.writes[0].kind.again == "fails"
    may_reword = faults and model.rewords and not fails_again
    retry = action.reworded(chance) if may_reword and chance.random() < _REWORDED else action
    plan = Plan(action, caller, retry, [0] * len(action.writes))
    fate: Fate | None = None
    resume_at = 0
    while True:
        script = (retry if plan.attempts else action).script
        plan.attempts += 1
        if fate in model.stops_after or (caller == "content-key" and repr(script) in contents):
            plan.reported = "done"
            return plan
        if fails_again and any(plan.commits) and resume_at <= script.writes[0]:
            plan.reported = "done" if caller == "swallow-errors" else "failed"
            return plan
        kind = faults.pop(0) if faults and _can_be_struck(caller, fate) else None
        place, fate = _attempt(chance, plan, script, kind, resume_at)
        if caller == "content-key" and fate != "aborted":
            contents.add(repr(script))
        if kind is None or _gives_up(plan, kind, is_at_commit=place == _commit_place(script, caller)):
            return plan
        resume_at = place if caller == "reconnect" and plan.reported == "unknown" else 0


def _can_be_struck(caller: str, earlier: Fate | None) -> bool:
    """Whether its next attempt is sure to send the whole script, with no earlier one still under way."""
    if earlier == "committed":
        return caller == "retry"
    return earlier is None or (earlier == "aborted" and caller != "reconnect")


def _attempt(chance: Random, plan: Plan, script: Script, kind: str | None, resume_at: int) -> tuple[int, Fate]:
    """Adds one attempt's commits and report to the plan. Returns the place that was struck, or 0, and its fate."""
    fate: Fate
    if kind is None or FAULTS[kind].runs_again:
        place, last_run, fate = 0, len(script.statements) + 1, "redelivered"
        plan.faults += [{"kind": kind}] if kind else []
        plan.reported = "done"
    else:
        place, plan.reported = _strike(chance, plan, script, kind), FAULT_MODELS[kind].ending
        last_run = place if FAULT_MODELS[kind].runs else place - 1
        fate = "pending" if _arrives_late(kind) else "committed"
    commit = _commit_place(script, plan.caller)
    done = [at >= resume_at and (commit or at) <= last_run for at in script.writes]
    plan.commits = [count + is_done for count, is_done in zip(plan.commits, done, strict=True)]
    return place, fate if all(done) else "aborted"


def _arrives_late(kind: str) -> bool:
    return FAULTS[kind].holds == "request" and not FAULTS[kind].at_timeout


def _commit_place(script: Script, caller: str) -> int | None:
    """A caller's own COMMIT follows the last statement."""
    return script.commit or (len(script.statements) + 1 if CALLER_MODELS[caller].wraps else None)


def _strike(chance: Random, plan: Plan, script: Script, kind: str) -> int:
    """Adds the fault to the plan, and returns the place of the request that it strikes."""
    end, commit = len(script.statements), _commit_place(script, plan.caller)
    last = commit or end
    if FAULT_MODELS[kind].needs_gate:
        place = script.writes[0]
    elif _arrives_late(kind) or (plan.caller == "reconnect" and commit) or chance.random() < 0.7:
        place = last
    else:
        place = chance.choice([*script.writes, *range(last + 1, end + 1)])
    fault = {"kind": kind, "at": str(place) if place <= end else "commit"}
    if kind == "error":
        fault["sqlstate"] = chance.choice(["40001", "40P01"])
    elif not FAULTS[kind].at_timeout and chance.random() < 0.3:
        fault["cut"] = "reset"
    plan.faults.append(fault)
    return place


def _gives_up(plan: Plan, kind: str, *, is_at_commit: bool) -> bool:
    """Whether the attempt that this fault struck is the last."""
    if plan.caller == "swallow-errors" and plan.reported == "failed" and not is_at_commit:
        plan.reported = "done"
        return True
    is_stored_error = plan.caller == "gateway" and kind == "cancel"
    return is_stored_error or (plan.caller == "no-retry" and not FAULTS[kind].runs_again)
