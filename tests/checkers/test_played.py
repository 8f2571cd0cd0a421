"""What the strong checkers claim, on the whole corpus and on scenarios with another schema."""

import shutil
from pathlib import Path

import pytest
import yaml

from indoubt import bundled
from indoubt.report.saved import read_results
from indoubt.truth.judge import judge
from support.corpus import recording_of
from support.playing import play
from support.scoring import scored

STRONG = ["wire_retries", "wal_echoes", "committed_retries", "reconciler"]
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def held_out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held-out")
    shutil.copy(HERE / "library.sql", folder)
    common = {"setup": "library.sql", "configs": ["default"]}
    scenarios = yaml.safe_load((HERE / "held_out.yaml").read_text())
    texts = {name: yaml.safe_dump({"title": name} | common | own, sort_keys=False) for name, own in scenarios.items()}
    recordings = play(folder, **texts)
    results, _ = scored(recordings.values(), *(bundled.CHECKERS / f"{name}.py" for name in STRONG))
    return results, recordings


@pytest.fixture(scope="module")
def corpus(corpus_run):
    results = read_results(corpus_run)
    return results, {case.id: recording_of(corpus_run, case.id) for case in results.cases if case.status == "played"}


@pytest.fixture(params=["held_out", "corpus"])
def run(request):
    return request.getfixturevalue(request.param)


def missed(run, checker):
    """Each wrong intent that it missed, with the recording and the truth."""
    results, recordings = run
    for case, mark in results.checkers[checker].cases.items():
        for intent in mark.missed:
            yield recordings[case], intent, judge(recordings[case])[intent]


def doubled_in_the_database(truth):
    def rows(counts, table):
        return sum(n for op, n in counts.get(table, {}).items() if op != "call")

    doubled = any(rows(truth.effect, table) > rows(truth.intended, table) for table in truth.intended)
    return truth.outcome == "duplicate" and doubled


def unanswered_call(recording, intent):
    """Whether it arrived shows in no view."""
    return any(sent.kind == "call" and sent.reply is None for sent in recording.requests if sent.intent == intent)


def dropped_schema(recording, intent):
    """What it held shows in no view."""
    return any(sent.sql.startswith("DROP SCHEMA") for sent in recording.requests if sent.intent == intent)


def wrong_in_value_alone(truth):
    """A report gives counts, so the value that was meant shows in no view."""
    return truth.outcome == "misreported" and truth.effect == truth.intended


def test_the_held_out_scenarios_end_as_reasoned(held_out):
    results, _ = held_out
    assert [(case.id, case.reason, case.unexpected) for case in results.cases if case.reason or case.unexpected] == []
    assert results.checkers["reconciler"].duplicates.caught >= 20
    assert results.checkers["reconciler"].others.caught >= 5


def test_none_raises_and_each_catches_far_more_than_it_falsely_flags(run):
    for name in STRONG:
        score = run[0].checkers[name]
        assert score.errors == 0, name
        assert score.duplicates.caught > 2 * score.false_alarms, name


def test_the_reconciler_has_no_false_alarm(run):
    assert [case for case, mark in run[0].checkers["reconciler"].cases.items() if mark.false_alarms] == []


def test_the_reconciler_misses_only_what_no_view_shows(run):
    marks = run[0].checkers["reconciler"].cases

    def is_excused(recording, intent, truth):
        if unanswered_call(recording, intent) or dropped_schema(recording, intent):
            return marks[recording.id].unsure and not doubled_in_the_database(truth)
        return wrong_in_value_alone(truth)

    assert [(miss[0].id, miss[1]) for miss in missed(run, "reconciler") if not is_excused(*miss)] == []


def test_wire_and_wal_catch_every_duplicate_that_follows_silence_or_an_error(run):
    assert [
        (recording.id, intent)
        for recording, intent, truth in missed(run, "committed_retries")
        if truth.outcome == "duplicate"
        and any(sent.reply is None or sent.reply.error for sent in recording.requests if sent.intent == intent)
        and (doubled_in_the_database(truth) or not unanswered_call(recording, intent))
    ] == []


def test_wire_and_wal_have_false_alarms_only_on_twins(run):
    results, recordings = run
    alarmed = [case for case, mark in results.checkers["committed_retries"].cases.items() if mark.false_alarms]
    assert [case for case in alarmed if not any({"wire", "wal"} <= set(t.views) for t in recordings[case].twins)] == []
