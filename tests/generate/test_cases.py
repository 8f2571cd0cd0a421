"""What the generator makes, before any of it is played."""

import tracemalloc
from collections import Counter
from itertools import islice

import pytest

from indoubt.bench.cases import load_cases
from indoubt.bench.generate.cases import Generated
from indoubt.bench.generate.plan import CALLER_MODELS, FAULT_MODELS
from indoubt.bench.play.callers import CALLERS
from indoubt.bench.reference import clean_identity
from indoubt.wire.faults import FAULTS
from support.scoring import indoubt, refusal


def made(count, seed=1, **options):
    return [case for batch in Generated.choose(count, seed, **options).batches() for case in batch]


def whole(cases):
    return [(case.id, case.digest, case.file.scenario, case.file.setup) for case in cases]


@pytest.fixture(scope="module")
def cases():
    return made(600)


def test_a_case_depends_on_its_seed_and_number_alone(cases):
    assert whole(made(7)) == whole(cases[:7])
    assert whole(made(20_000, keyword="-00133/")) == whole(cases[132:133])
    assert whole(case for part in range(1, 8) for case in made(100, shard=(part, 7))) == whole(cases[:100])


def test_another_process_writes_the_same_files(tmp_path, monkeypatch):
    for hash_seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        indoubt("bench", "--generate", 40, "--seed", 1, "--write-scenarios", tmp_path / hash_seed, check=True)
    one, other = ({path.name: path.read_text() for path in (tmp_path / name).iterdir()} for name in "12")
    assert len(one) == 40 and one == other


def test_another_seed_shares_no_schema(cases):
    schemas = [{case.file.scenario.setup[0] for case in each} for each in (cases, made(60, seed=2))]
    assert schemas[0].isdisjoint(schemas[1])


def test_a_written_scenario_loads_as_the_same_case(cases, tmp_path):
    Generated.choose(60, 1).write(tmp_path)
    loaded, generated = (
        [(case.id, case.digest, case.seed, case.file.scenario) for case in each]
        for each in (load_cases([tmp_path]), cases[:60])
    )
    assert loaded == generated


def test_the_cases_hold_all_that_is_promised(cases):
    scenarios = [case.file.scenario for case in cases]
    intents = [intent for scenario in scenarios for intent in scenario.intents.values()]
    sizes = {len(scenario.intents) for scenario in scenarios}
    assert min(sizes) == 3 and 10 <= max(sizes) <= 12
    assert {intent.caller for intent in intents} == CALLER_MODELS.keys() <= CALLERS.keys()
    assert {fault.kind for intent in intents for fault in intent.faults} == FAULT_MODELS.keys() <= FAULTS.keys()
    assert {intent.start.what for intent in intents if intent.start} == {"struck", "blocked"}
    assert {intent.pool for intent in intents} == {None, "app", "background"}
    assert any(intent.reworded for intent in intents)
    assert all(intent.timeout == "blocked" for intent in intents if intent.faults), "no case waits on a timer"
    sql = repr(scenarios).lower()
    for feature in ("serial", "gen_random_uuid()", "clock_timestamp()", "jsonb_set", "on conflict", "savepoint"):
        assert feature in sql


def test_most_cases_hold_an_honest_repeat_and_many_hold_no_duplicate(cases):
    def has_a_repeat(case):
        texts = Counter(repr(intent.sql) for intent in case.file.scenario.intents.values())
        return max(texts.values()) > 1

    assert sum(map(has_a_repeat, cases)) > len(cases) / 2
    assert 0.3 < sum("duplicate" in case.expected.outcomes.values() for case in cases) / len(cases) < 0.7


def test_cases_share_images_and_clean_runs(cases):
    assert len({case.file.setup.identity for case in cases[:300]}) == 5
    assert len({clean_identity(case.file) for case in cases[:300]}) == 30


def test_memory_does_not_grow_with_the_batches_made():
    batches = Generated.choose(20_000, 1, shard=(20, 20)).batches()
    held = []
    tracemalloc.start()
    try:
        for _ in islice(batches, 1, 7):  # the shard starts in the middle of a batch
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] < 2 * held[0]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--generate", 5, "scenarios"], "Leave out PATH"),
        (["--generate", 5, "--configs", "configs.yaml"], "Leave out --configs"),
        (["--generate", 0], "--generate"),
        (["--generate", 100_001], "--generate"),
        (["--generate", 5, "-k", "00006"], 'no case matches "00006"'),
        (["--write-scenarios", "cases"], "Add --generate"),
    ],
)
def test_bad_input(tmp_path, arguments, said):
    assert said in refusal(indoubt("bench", *arguments, cwd=tmp_path))
    assert not list(tmp_path.iterdir())


def test_writing_replaces_no_other_file(tmp_path):
    command = ("bench", "--generate", 1, "--write-scenarios", tmp_path)
    assert [indoubt(*command).returncode for _ in range(2)] == [0, 0]
    [path] = tmp_path.iterdir()
    path.write_text("edited")
    assert "another file has this name" in refusal(indoubt(*command))
    assert "cannot be written" in refusal(indoubt(*command[:-1], path))
    assert path.read_text() == "edited"
