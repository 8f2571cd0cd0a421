"""The judge reads the WAL. This oracle reads only the final tables, and the two must agree."""

import random

from indoubt.bench.cases import load_cases
from indoubt.bench.play.callers import CALLERS
from indoubt.truth.judge import judge
from support.playing import play_cases
from support.schemas import WRONG, times_applied, write_scenarios
from support.sequences import SCRIPTED, UPSETS, random_intent, write_scenario

KINDS = [kind for kind in SCRIPTED if kind not in (*UPSETS, "late-cancel")]


def oracle(times, reported):
    """`times` is how often each of the intent's writes shows in the tables."""
    if max(times) > 1:
        return "duplicate"
    if WRONG in times:
        return "misreported"
    if not any(times):
        return {"done": "lost", "failed": "none", "unknown": "in-doubt"}[reported]
    return {"done": "once", "failed": "unreported", "unknown": "in-doubt"}[reported] if all(times) else "partial"


def test_the_judge_agrees_on_counters_under_every_fault(tmp_path):
    chance, writes = random.Random(1), {}
    for number in range(120):
        intents = {}
        for account in range(1, chance.randint(1, 2) + 1):
            kinds = [*KINDS, *UPSETS] if number % 15 == 0 and account == 1 else KINDS
            intents[str(account)], writes[f"s{number}", str(account)] = random_intent(chance, account, kinds)
        write_scenario(tmp_path / f"s{number}.yaml", chance.choice(list(CALLERS)), intents)
    seen = set()
    for id, recording in play_cases(load_cases([tmp_path])).items():
        assert recording.status == "played", (id, recording.reason)
        for account, truth in judge(recording).items():
            times = [int(recording.probes[f"{table} {account}"]) for table in ("balance", "entries")]
            times = times[: writes[id.partition("/")[0], account]]
            assert (truth.outcome, truth.applied) == (oracle(times, truth.reported), min(times)), id
            seen.add(truth.outcome)
    assert seen >= {"once", "duplicate"}


def test_the_judge_agrees_on_values_of_every_kind(tmp_path):
    write_scenarios(tmp_path, seed=1, count=100)
    judged, expected = {}, {}
    for id, recording in play_cases(load_cases([tmp_path])).items():
        assert recording.status == "played", (id, recording.reason)
        for name, truth in judge(recording).items():
            judged[id, name] = truth.outcome
            expected[id, name] = oracle(times_applied(recording.probes, name), truth.reported)
    assert judged == expected
    assert set(judged.values()) >= {"once", "duplicate", "partial", "misreported", "in-doubt", "none"}
