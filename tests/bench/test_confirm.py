"""`confirm` never doubles, and never answers "did it commit?" wrongly."""

import os
import random

import pytest

from indoubt.bench.cases import load_cases
from indoubt.report.saved import read_recording, recording_name
from support.playing import outcomes, play, play_cases
from support.sequences import SCRIPTED, UPSETS, random_intent, write_scenario, wrong_answers

SEQUENCES = int(os.environ.get("INDOUBT_SEQUENCES", "60"))
KINDS = [kind for kind in SCRIPTED if kind != "late-cancel"]  # that one strikes a later intent, not this one


def test_over_the_whole_corpus(corpus_run):
    cases = [case for case in load_cases() if case.caller == "confirm"]
    recordings = [read_recording(corpus_run / recording_name(case.id), case.id) for case in cases]
    fired = {fault.kind for played in recordings for intent in played.intents for fault in intent.faults if fault.fired}
    assert fired == set(SCRIPTED)
    for case, recording in zip(cases, recordings, strict=True):
        own = [name for name, intent in case.file.scenario.intents.items() if intent.caller is None]
        assert "duplicate" not in [outcomes(recording)[name] for name in own], case.id
        assert wrong_answers(case, recording) == []
        for intent in recording.intents:
            assert (intent.unresolved is not None) == (intent.name in own and intent.reported == "unknown"), case.id


def test_over_random_sequences_of_faults(tmp_path):
    for seed in range(SEQUENCES):
        chance = random.Random(seed)
        intent, _ = random_intent(chance, 1, KINDS)
        fields = {}
        if any(fault["kind"] in UPSETS for fault in intent["faults"]):
            fields["standby"] = chance.choice([[], ["streaming"], ["paused"], ["cut-off"], ["synchronous"]])
            fields["lookups"] = chance.choice(["authority", "standby"]) if fields["standby"] else "authority"
        write_scenario(tmp_path / f"seed-{seed}.yaml", "confirm", {"credit": intent}, **fields)
    cases = load_cases([tmp_path])
    recordings = play_cases(cases)
    said = set()
    for case in cases:
        recording = recordings[case.id]
        # Nothing here stays pending, so the history can always tell.
        assert (outcomes(recording), recording.probes["balance 1"]) == ({"credit": "once"}, "1"), case.id
        assert wrong_answers(case, recording) == []
        said |= {answer.said for answer in recording.intents[0].answers}
    assert said == {"committed", "not committed"}


@pytest.fixture(scope="module")
def lost_reply(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confirm")
    recordings = play(
        folder,
        lost_reply="""
            title: t
            setup: accounts.sql
            configs: [default]
            callers: [confirm]
            intents:
              credit: {sql: UPDATE accounts SET balance = 600, faults: [drop-request, drop-reply]}
            probes:
              tables: >-
                SELECT count(*) FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'v', 'p')
                AND has_any_column_privilege('indoubt_confirm', oid, 'SELECT, INSERT, UPDATE')
              powers: SELECT rolsuper OR rolreplication OR rolbypassrls FROM pg_roles WHERE rolname = 'indoubt_confirm'
              others: SELECT has_function_privilege('pg_monitor', 'indoubt.confirm'::regproc, 'EXECUTE')
        """,
    )
    [case] = load_cases([folder])
    return case, recordings[case.id]


def test_it_asks_through_a_role_that_can_read_nothing(lost_reply):
    assert lost_reply[1].probes == {"tables": "0", "powers": "f", "others": "f"}


def test_the_audit_would_notice_a_wrong_answer(lost_reply):
    case, recording = lost_reply
    answers = recording.intents[0].answers
    assert [answer.said for answer in answers] == ["not committed", "committed"]
    assert wrong_answers(case, recording) == []
    answers[0].said, answers[1].said = "committed", "not committed"
    assert len(wrong_answers(case, recording)) == 2
