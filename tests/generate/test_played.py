"""Generated cases on a real server, where the plan and the judge check each other."""

import re

import msgspec

from indoubt.report.grids import caller_grid
from indoubt.report.saved import read_results
from indoubt.scoring.evidence import views_of
from indoubt.truth.judge import judge
from support.corpus import recording_of
from support.generated import CASES, SEED
from support.scoring import RESENT, indoubt

BENCH = ("bench", "--backend", "embedded")
GENERATE = ("--generate", CASES, "--seed", SEED)


def test_the_judge_agrees_with_every_plan(generated_run):
    cases = read_results(generated_run).cases
    assert len(cases) == CASES
    assert [(case.id, case.reason, case.unexpected) for case in cases if case.reason or case.unexpected] == []
    assert all(fault.fired for case in cases for fault in case.faults)
    for case in cases:
        recording = recording_of(generated_run, case.id)
        assert recording.expected.outcomes == case.outcomes and recording.expected.probes == case.probes
        assert len(recording.references) <= 2, "no outcome hangs on a value that takes many clean runs to settle"
    outcomes = {outcome for case in cases for outcome in case.outcomes.values()}
    assert outcomes >= {"once", "duplicate", "in-doubt", "lost"}


def test_no_view_names_a_gate_an_intent_or_the_case(generated_run):
    for case in read_results(generated_run).cases:
        recording = recording_of(generated_run, case.id)
        views = views_of(recording, judge(recording))
        text = msgspec.json.encode([views.wire, views.wal, views.reports]).decode()
        assert not re.search(rf"\bgate\b|\bw\d+\b|{case.scenario}", text), case.id
        assert re.fullmatch(rf"seed{SEED}-\d+/retry/default", case.id)


def test_no_caller_is_blamed_for_what_an_intents_own_caller_did(generated_run):
    assert not caller_grid(read_results(generated_run).cases).cells


def test_a_shard_and_its_scenario_files_play_as_in_the_whole_run(generated_run, tmp_path):
    whole, part = read_results(generated_run), ("--shard", "6/15")
    indoubt(*BENCH, *GENERATE, *part, "--checker", RESENT, "--out", tmp_path / "shard", check=True)
    indoubt(*BENCH, *GENERATE, *part, "--write-scenarios", tmp_path / "files", check=True)
    indoubt(*BENCH, tmp_path / "files", "--out", tmp_path / "again", check=True)
    shard, again = read_results(tmp_path / "shard"), read_results(tmp_path / "again")
    assert shard.cases == again.cases == whole.cases[60:72]
    assert "resent" in shard.checkers
    for name, score in whole.checkers.items():
        marks = {case.id: score.cases[case.id] for case in shard.cases if case.id in score.cases}
        assert shard.checkers[name].cases == again.checkers[name].cases == marks, name


def test_a_disagreement_with_the_plan_exits_1(tmp_path):
    indoubt("bench", "--generate", 1, "--write-scenarios", tmp_path / "files", check=True)
    [path] = (tmp_path / "files").iterdir()
    path.write_text(re.sub(r"(?m)^    w1: .*$", "    w1: misreported", path.read_text()))
    assert indoubt(*BENCH, path, "--out", tmp_path / "out").returncode == 1
    [case] = read_results(tmp_path / "out").cases
    assert [each.split(",")[0] for each in case.unexpected] == ["w1: expected misreported"]
