"""Gives a workload its callers, faults and overlaps, and writes it down as a scenario with what it expects.

Intents overlap only in ways that cues put in one order, so that every run of a case gives the same evidence.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from random import Random
from typing import Any

from indoubt.bench.generate.plan import CALLER_MODELS, FAULT_MODELS, Plan, make_plan
from indoubt.bench.generate.schema import ROWS, START_AMOUNT, Table
from indoubt.bench.generate.workload import Action, Workload
from indoubt.recording import GENERATED
from indoubt.wire.faults import FAULTS

_FAULTED = 0.45
_FAULTED_AGAIN = 0.2
_OVERLAPPED = 0.4


def make_scenario(chance: Random, workload: Workload) -> dict[str, Any]:
    """As the data of a scenario file, in which every value is text."""
    named = {f"w{number}": each for number, each in enumerate(workload.intents, 1)}
    actions = {name: each for name, each in named.items() if isinstance(each, Action)}
    gated = _first_on_their_table(actions)
    plans = _plans(chance, actions, gated)
    pooled = chance.choice([0.3, 0.8, 1, 1, 1])
    intents = {
        name: _intent(plans[name], is_pooled=chance.random() < pooled)
        if name in plans
        else {"sql": each, "caller": "no-retry", "pool": "background"}
        for name, each in named.items()
    }
    gates = {gated[name]: f"{name} struck" for name, plan in plans.items() if _is_struck_at_a_gate(plan)}
    for name, other in pairwise(named):
        if name not in plans or "start" in intents[name] or chance.random() > _OVERLAPPED:
            continue
        plan = plans[name]
        if _can_wait_to_retry(plan):
            intents[other]["start"], intents[name]["retry"] = f"{name} struck", f"{other} settled"
        elif (
            name in gated and not plan.faults and not (other in actions and actions[other].tables & plan.action.tables)
        ):
            intents[other]["start"], gates[gated[name]] = f"{name} blocked", f"{other} settled"
    tables = workload.schema.tables
    outcomes: dict[str, str] = {name: plans[name].outcome if name in plans else "once" for name in named}
    return {
        "title": f"{len(named)} generated intents",
        "family": GENERATED,
        "setup": workload.schema.sql,
        "configs": ["default"],
        "ignore": workload.schema.ignore,
        "intents": intents,
        "gates": gates,
        "probes": {"totals": " UNION ALL ".join(map(_totals_query, tables))},
        "expect": {"all": outcomes | {"totals": "; ".join(_totals(table, plans.values()) for table in tables)}},
    }


def _first_on_their_table(actions: dict[str, Action]) -> dict[str, str]:
    """The table whose gate can hold each intent. A gate is shut from the start, so it holds the first to come."""
    gated, written = {}, set[str]()
    for name, action in actions.items():
        if (table := action.writes[0].table.name) not in written:
            gated[name] = table
        written |= action.tables
    return gated


def _plans(chance: Random, actions: dict[str, Action], gated: dict[str, str]) -> dict[str, Plan]:
    origins = Counter(action.origin for action in actions.values())
    callers = {
        origin: chance.choices([*CALLER_MODELS], [model.weight for model in CALLER_MODELS.values()])[0]
        for origin in origins
    }
    meant_twice = [action.changes for action in actions.values() if origins[action.origin] > 1]
    plans, contents = {}, set[str]()
    for name, action in actions.items():
        caller, faults = callers[action.origin], list[str]()
        kinds = [kind for kind in FAULT_MODELS if _suits(kind, action, caller, is_gated=name in gated)]
        # No view tells a redelivery from an honest repeat that reports the same changes.
        kinds = [kind for kind in kinds if not (FAULTS[kind].runs_again and action.changes in meant_twice)]
        while len(faults) < 3 and chance.random() < (_FAULTED_AGAIN if faults else _FAULTED):
            faults += chance.choices(kinds, [FAULT_MODELS[kind].weight for kind in kinds])
            kinds = [kind for kind in kinds if not FAULT_MODELS[kind].needs_gate]  # the gate has opened by then
        plans[name] = make_plan(chance, action, caller, faults, contents)
    return plans


def _suits(kind: str, action: Action, caller: str, *, is_gated: bool) -> bool:
    """Whether the plan alone can say what comes of this fault."""
    if FAULT_MODELS[kind].needs_gate:
        return is_gated and not (caller == "reconnect" and action.in_transaction)
    if kind == "terminate":  # after a swallowed error, what follows on a dead connection is anybody's guess
        return caller != "swallow-errors"
    return FAULTS[kind].holds != "request" or action.writes[0].kind.again != "fails"


def _is_struck_at_a_gate(plan: Plan) -> bool:
    return any(FAULT_MODELS[fault["kind"]].needs_gate for fault in plan.faults)


def _can_wait_to_retry(plan: Plan) -> bool:
    """Whether its first attempt leaves nothing running, and no key, that another intent could meet."""
    leaves_a_request = _is_struck_at_a_gate(plan) or any(FAULTS[f["kind"]].holds == "request" for f in plan.faults)
    return plan.attempts > 1 and not leaves_a_request and plan.caller != "content-key"


def _intent(plan: Plan, *, is_pooled: bool) -> dict[str, Any]:
    action = plan.action
    intent: dict[str, Any] = {"sql": action.script.statements, "caller": plan.caller}
    if action.writes[0].has_made_up_values:  # any reference or time will do, so its changes are counted
        intent["claims"] = {table: {op: str(number)} for (table, op), number in action.changes.items()}
    if plan.faults:
        intent |= {"faults": plan.faults, "timeout": "blocked"}
    if plan.retry is not action:
        intent["reworded"] = plan.retry.script.statements
    return intent | {"pool": "app"} if is_pooled else intent


def _totals_query(table: Table) -> str:
    total = "sum({amount} + coalesce(({document} ->> 'uses')::int, 0))::bigint".format_map(table.columns)
    return f"SELECT count(*), {total} FROM {table.name}"


def _totals(table: Table, plans: Iterable[Plan]) -> str:
    """If the table ends with these, the plan was right about what committed, whatever the judge says."""
    pairs = (pair for plan in plans for pair in zip(plan.action.writes, plan.commits, strict=True))
    growths = [write.growth(commits) for write, commits in pairs if write.table is table]
    return f"{ROWS + sum(rows for rows, _ in growths)}, {ROWS * START_AMOUNT + sum(amount for _, amount in growths)}"
