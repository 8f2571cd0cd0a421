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


class Habit(NamedTuple):
    weight: int = 1
    wraps: bool = True
    """Whether it puts statements in a transaction."""
    stops_after: tuple[Fate, ...] = ()
    """When its next attempt takes the work for done."""
    rewords: bool = True


HABITS = {
    "retry": Habit(14, wraps=False),
    "no-retry": Habit(2, wraps=False),
    "reconnect": Habit(wraps=False, rewords=False),
    "swallow-errors": Habit(),
    "look-then-retry": Habit(stops_after=("committed",)),
    "xact-status": Habit(stops_after=("committed",)),
    "check-then-insert": Habit(stops_after=("committed", "redelivered")),
    "key-before": Habit(wraps=False, stops_after=("aborted", *_ONCE_COMMITTED)),
    "key-after": Habit(wraps=False, stops_after=("redelivered",)),
    "fresh-key": Habit(2),
    "content-key": Habit(),
    "zero-rows-is-failure": Habit(),
    "key": Habit(2, stops_after=_ONCE_COMMITTED),
    "gateway": Habit(stops_after=_ONCE_COMMITTED, rewords=False),
    "confirm": Habit(stops_after=_ONCE_COMMITTED, rewords=False),
}


class Blow(NamedTuple):
    """What a fault does to the request that it strikes."""

    weight: int
    runs: bool
    ending: Reported = "unknown"
    needs_gate: bool = False


BLOWS = {
    "drop-reply": Blow(6, runs=True),
    "slow-reply": Blow(2, runs=True),
    "slow-request": Blow(1, runs=True),
    "late-request": Blow(2, runs=True),
    "redeliver": Blow(4, runs=True, ending="done"),
    "abandon": Blow(2, runs=True, needs_gate=True),
    "kill": Blow(2, runs=True, needs_gate=True),
    "drop-request": Blow(5, runs=False),
    "terminate": Blow(1, runs=False, ending="failed"),
    "error": Blow(2, runs=False, ending="failed"),
    "cancel": Blow(2, runs=False, ending="failed", needs_gate=True),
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
    habit, fails_again = HABITS[caller], action.writes[0].kind.again == "fails"
    is_reworded = faults and habit.rewords and not fails_again and chance.random() < 0.4
    plan = Plan(action, caller, action.reworded(chance) if is_reworded else action, [0] * len(action.writes))
    fate: Fate | None = None
    resume_at = 0
    while True:
        script = (plan.retry if plan.attempts else action).script
        plan.attempts, plan.reported = plan.attempts + 1, "done"
        if fate in habit.stops_after or (caller == "content-key" and repr(script) in contents):
            return plan
        if fails_again and any(plan.commits) and resume_at <= script.writes[0]:
            plan.reported = "done" if caller == "swallow-errors" else "failed"
            return plan
        # After a commit that a caller may notice, it is not certain which request its next attempt sends.
        can_strike = (
            fate is None or (fate in ("aborted", "committed") and caller == "retry") or _starts_over(plan, fate)
        )
        kind = faults.pop(0) if faults and can_strike else None
        if kind is None or FAULTS[kind].runs_again:
            place, ran, fate = 0, len(script.statements) + 1, "redelivered"
            plan.faults += [{"kind": kind}] if kind else []
        else:
            place = _strike(chance, plan, script, kind)
            ran, plan.reported = place - (not BLOWS[kind].runs), BLOWS[kind].ending
            fate = "pending" if _arrives_late(kind) else "committed"
        commit = _commit_place(script, caller)
        done = [at >= resume_at and (commit or at) <= ran for at in script.writes]
        plan.commits = [count + is_done for count, is_done in zip(plan.commits, done, strict=True)]
        if not all(done):
            fate = "aborted"
        elif caller == "content-key":
            contents.add(repr(script))
        if kind is None or _gives_up(plan, kind, is_at_commit=place == commit):
            return plan
        resume_at = place if caller == "reconnect" and plan.reported == "unknown" else 0


def _starts_over(plan: Plan, fate: Fate) -> bool:
    return fate == "aborted" and plan.caller != "reconnect"


def _arrives_late(kind: str) -> bool:
    return FAULTS[kind].holds == "request" and not FAULTS[kind].at_timeout


def _commit_place(script: Script, caller: str) -> int | None:
    """A caller's own COMMIT follows the last statement."""
    return script.commit or (len(script.statements) + 1 if HABITS[caller].wraps else None)


def _strike(chance: Random, plan: Plan, script: Script, kind: str) -> int:
    """Adds the fault to the plan, and returns the place of the request that it strikes."""
    end, commit = len(script.statements), _commit_place(script, plan.caller)
    last = commit or end
    if BLOWS[kind].needs_gate:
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
