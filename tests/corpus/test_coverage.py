"""The corpus says what it expects, gets it, and covers what it claims to."""

from collections import Counter
from itertools import product

import pytest

from indoubt.bench.play.callers import CALLERS
from indoubt.bench.play.script import Step
from indoubt.recording import WRONG
from indoubt.wire.faults import FAULTS
from support.corpus import recording_of

SCRIPTED = {name: fault for name, fault in FAULTS.items() if fault.is_scripted}
MAIN_CALLERS = [
    *("retry", "no-retry", "look-then-retry", "check-then-insert", "fresh-key", "key-before", "key-after"),
    *("content-key", "zero-rows-is-failure", "key", "gateway", "confirm"),
]

# For each way that it fails in the field: the scenario and caller, the intent that suffers, and how.
MECHANISMS = {
    "reply lost, blind resend": ("lost-reply-order/retry", "order", "duplicate"),
    "lost reply taken for failure": ("own-row-taken-for-conflict/retry", "charge", "unreported"),
    "abandoned attempt commits late": ("queued-behind-a-lock/retry", "reserve", "duplicate"),
    "done, but completion unrecorded": ("redelivered-credit/retry", "credit", "duplicate"),
    "reconnect inside a transaction": ("reconnect-mid-transaction/reconnect", "transfer", "partial"),
    "failed commit taken for success": ("swallowed-error/swallow-errors", "checkout", "lost"),
    "success reported before commit": ("deferred-constraint-fails/report-early", "post", "lost"),
    "open transaction leaks into the pool": ("open-transaction-leaks/leaky-pool", "email", "lost"),
    "late cancel hits another statement": ("late-cancel-hits-next-intent/retry", "bystander", "none"),
    "key commits before the effect": ("key-write-unanswered/key-before", "debit", "lost"),
    "key commits after the effect": ("effect-unanswered-before-key/key-after", "email", "duplicate"),
    "two attempts race on one key": ("racing-checks/check-then-insert", "email", "duplicate"),
    "key is fresh": ("lost-reply-order/fresh-key", "order", "duplicate"),
    "key has expired": ("key-expires/gateway", "too-late", "duplicate"),
    "key is reused": ("key-reused/key", "second", "lost"),
    "key is made from content": ("equal-orders-merged/content-key", "second", "lost"),
}

# Where the effect is not what was reported: the outcome of the first intent, and all that the case committed.
SHAPES = {
    "slow-credit/retry": ("duplicate", {"accounts update": 2}),
    "trigger-updates-hundreds/retry": ("misreported", {"vendors update": 1, "products update": 240}),
    "function-hides-a-trigger/retry": ("misreported", {"vendors update": 1, "products update": 240}),
    "delete-cascades/retry": ("misreported", {"vendors delete": 1, "products delete": 12}),
    "trigger-deletes-elsewhere/retry": ("misreported", {"shoppers delete": 1, "reviews delete": 7}),
    "rule-turns-delete-into-update/retry": ("misreported", {"coupons update": 1}),
    "update-without-where/retry": ("misreported", {"wallets update": 3}),
    "upsert-overwrites/retry": ("misreported", {"invoices insert": 1, "invoices update": 2}),
    "reset-drops-a-full-table/retry": (
        "misreported",
        {"reviews delete": 14, "reviews drop": 1, "reviews create": 1, "reviews insert": 2},
    ),
    "transfer-fails-halfway/no-retry": ("partial", {"wallets update": 1}),
    "one-row-hundreds-of-notifies/retry": ("misreported", {"banners update": 1, "evictions notify": 252}),
    "another-writer-follows/retry": ("once", {"wallets update": 2}),
}


def fired(result):
    return {fault.kind for fault in result.faults if fault.fired}


def repeats_a_statement(recording):
    """One that the scenario gave: a caller's own BEGIN, COMMIT and bookkeeping look like no retry."""
    sent = Counter((r.sql, *r.params) for r in recording.requests if r.kind == "execute")
    steps = [Step(sql) for (sql, *_), times in sent.items() if times > 1]
    return any(not (step.begins or step.commits or "indoubt." in step.sql or "SAVEPOINT" in step.sql) for step in steps)


def test_every_case_expects_an_outcome_for_each_intent_and_a_value_for_each_probe(cases):
    def is_full(case):
        scenario, expected = case.file.scenario, case.expected
        return expected and (set(expected.outcomes), set(expected.probes)) == ({*scenario.intents}, {*scenario.probes})

    assert [name for name, case in cases.items() if not is_full(case)] == []


def test_every_case_plays_and_meets_its_expectation(cases, results):
    assert {name: result.reason for name, result in results.items() if result.status != "played"} == {}
    got = {name: (result.outcomes, result.probes) for name, result in results.items()}
    assert got == {name: (case.expected.outcomes, case.expected.probes) for name, case in cases.items()}


def test_the_corpus_is_large(results):
    assert len({result.scenario for result in results.values()}) >= 55
    assert len(results) >= 420
    assert sum("duplicate" in result.outcomes.values() for result in results.values()) >= 120


def test_many_cases_look_like_a_retry_and_are_fine(corpus_run, results):
    fine = [result for result in results.values() if WRONG.isdisjoint(result.outcomes.values())]
    decoys = [result for result in fine if fired(result) or repeats_a_statement(recording_of(corpus_run, result.id))]
    assert len(decoys) >= 0.38 * len(results)


def test_every_fault_fires_and_every_caller_plays(results):
    assert set().union(*map(fired, results.values())) == set(SCRIPTED)
    assert {result.caller for result in results.values()} == set(CALLERS)


def test_each_main_caller_meets_each_fault_alone(results):
    alone = [result for result in results.values() if result.config == "default" and len(result.faults) == 1]
    met = {(result.caller, kind) for result in alone for kind in fired(result)}
    short_of_losing_the_server = [name for name, fault in SCRIPTED.items() if not fault.successor]
    assert set(product(MAIN_CALLERS, short_of_losing_the_server)) - met == set()


def test_faults_strike_at_every_place_and_with_both_cuts(cases):
    faults = [fault for case in cases.values() for i in case.file.scenario.intents.values() for fault in i.faults]
    assert {fault.at for fault in faults} >= {"begin", "key", "commit"}
    assert {fault.cut for fault in faults} == {"close", "reset"}
    assert {fault.when for fault in faults if fault.kind == "terminate"} == {None, "timeout", "after"}


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_mechanism(results, mechanism):
    case, intent, outcome = MECHANISMS[mechanism]
    assert results[f"{case}/default"].intents[intent].outcome == outcome


@pytest.mark.parametrize("case", SHAPES)
def test_report_versus_effect(corpus_run, results, case):
    recording = recording_of(corpus_run, f"{case}/default")
    changes = Counter(f"{change.table} {change.op}" for commit in recording.transactions for change in commit.changes)
    assert (results[recording.id].intents[recording.intents[0].name].outcome, changes) == SHAPES[case]


def test_a_write_can_commit_three_times(results):
    assert results["triple-commit/retry/default"].intents["credit"].applied == 3


def test_one_duplicate_hides_among_fifty_honest_writes(results):
    assert Counter(results["one-among-fifty/retry/default"].outcomes.values()) == {"once": 50, "duplicate": 1}
