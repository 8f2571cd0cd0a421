"""Runs the SQL in docs/the-fix.md under the faults, and the examples in docs/scenarios.md."""

import json
import re

import pytest

from indoubt import bundled
from indoubt.bench.play.callers import CALLERS
from indoubt.bench.scenario import model
from indoubt.scoring.score import judged
from indoubt.wire.faults import FAULTS
from support.playing import outcomes, play

FIX, REFERENCE = ((bundled.ROOT / "docs" / f"{name}.md").read_text() for name in ("the-fix", "scenarios"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


*SCHEMA, CALL, PURGE = blocks(FIX, "sql")
GATE = """
CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM indoubt.gate('write'); RETURN NULL; END$$;
CREATE TRIGGER slowly AFTER UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION wait();
"""
NO_KEY = "UPDATE accounts SET balance = balance + 100 WHERE id = 1"
# These fire only on a request that is still running.
NEEDS_A_SLOW_WRITE = {name for name, fault in FAULTS.items() if fault.at_timeout and not fault.on_wire}
SCRIPTED = {name for name, fault in FAULTS.items() if fault.is_scripted}
KINDS = sorted(SCRIPTED - {"late-cancel"})  # that one strikes a later request, and the fix has only one


def scenario(intents, **more):
    return json.dumps(
        {
            "title": "The fix",
            "setup": "\n".join([*SCHEMA, GATE]),
            "configs": ["default"],
            "intents": intents,
            "ignore": ["idempotency_keys"],
            "probes": {"balance": "SELECT balance FROM accounts"},
        }
        | more
    )


def under(kind, sql=CALL):
    intent = {"sql": sql, "faults": [kind], "timeout": "50ms"}
    if kind not in NEEDS_A_SLOW_WRITE:
        return scenario({"credit": intent})
    return scenario({"credit": intent | {"timeout": "blocked"}}, gates={"write": "credit struck"})


def overlapping(faults, **more):
    intent = {"sql": CALL, "faults": faults, "timeout": "blocked", "retry": "at-once"}
    return scenario({"credit": intent}, gates={"write": "credit attempt 2 blocked"}, **more)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    strict = {level: {"default_transaction_isolation": level} for level in ("repeatable read", "serializable")}
    claims = {"accounts": {"update": 1}}
    return play(
        tmp_path_factory.mktemp("fix"),
        **{kind: under(kind) for kind in KINDS},
        no_key=under("drop-reply", NO_KEY),
        overlap=overlapping(["abandon"]),
        # A second fault buys the third attempt that 40001 asks for.
        strict=overlapping(["abandon", "drop-reply"], configs=strict),
        others=scenario(
            {
                "credit": {"sql": CALL},
                "other-request": {"sql": CALL.replace("100", "200"), "claims": claims},
                "other-agent": {"sql": CALL.replace("billing", "support")},
                "no-account": {"sql": CALL.replace("billing", "sales").replace(" 1,", " 2,"), "claims": claims},
            }
        ),
        purged=scenario(
            {
                "credit": {"sql": CALL},
                "young": {"sql": [PURGE, CALL], "claims": claims},
                "old": {"sql": ["UPDATE idempotency_keys SET created = created - interval '31 days'", PURGE, CALL]},
            }
        ),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_fix_commits_once_and_answers_with_the_first_result(played, kind):
    recording = played[f"{kind}/retry/default"]
    assert outcomes(recording) == {"credit": "once"}
    assert recording.intents[0].faults[0].fired
    assert recording.probes == {"balance": "600"}
    assert recording.requests[-1].reply.values == [["600"]]


def test_without_the_key_the_same_fault_doubles(played):
    assert outcomes(played["no-key/retry/default"]) == {"credit": "duplicate"}


def test_a_retry_waits_for_the_attempt_in_flight(played):
    recording = played["overlap/retry/default"]
    assert outcomes(recording) == {"credit": "once"}
    assert recording.intents[0].attempts[1].waited
    assert recording.requests[-1].reply.values == [["600"]]


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_above_read_committed_that_retry_gets_40001_and_the_next_gets_the_result(played, level):
    recording = played[f"strict/retry/{level}"]
    assert outcomes(recording) == {"credit": "once"}
    assert [request.answer.error for request in recording.requests[1:]] == ["40001", None]
    assert recording.requests[-1].reply.values == [["600"]]


def test_a_key_belongs_to_one_agent_and_one_request(played):
    recording = played["others/retry/default"]
    assert [request.reply.error for request in recording.requests] == [None, "22023", None, "P0002"]
    assert recording.probes == {"balance": "700"}


def test_a_key_protects_until_it_is_purged(played):
    calls = [request for request in played["purged/retry/default"].requests if request.sql == CALL.strip()]
    assert [request.reply.values for request in calls] == [[["600"]], [["600"]], [["700"]]]


def test_the_whole_scenarios_in_the_reference_meet_their_expectations(tmp_path):
    examples = [block for block in blocks(REFERENCE, "yaml") if block.startswith("title:")]
    recordings = play(tmp_path, **{f"example{number}": text for number, text in enumerate(examples)})
    assert len(examples) >= 2
    for recording in recordings.values():
        result, _ = judged(recording)
        assert recording.expected
        assert (result.status, result.unexpected) == ("played", [])


def test_the_reference_names_every_key_fault_and_caller():
    keys = [
        key
        for part in ("Scenario", "Intent", "Statement", "Fault", "Twin")
        for key in getattr(model, part).model_fields
    ]
    assert [name for name in (*keys, *SCRIPTED, *CALLERS) if f"`{name}`" not in REFERENCE] == []
