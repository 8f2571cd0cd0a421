"""The judge reads the WAL. This oracle reads only the final tables, and the two must agree."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from indoubt.bench.cases import load_cases
from indoubt.bench.play.callers import CALLERS
from indoubt.truth.judge import judge
from indoubt.wire.faults import FAULTS
from support.playing import play_cases
from support.sequences import UPSETS, random_intent, write_scenario

KINDS = [kind for kind in FAULTS if kind not in (*UPSETS, "late-cancel")]


def oracle(times, reported):
    """`times` is how often each of the intent's writes shows in the tables."""
    if max(times) > 1:
        return "duplicate"
    if not any(times):
        return {"done": "lost", "failed": "none", "unknown": "in-doubt"}[reported]
    return {"done": "once", "failed": "unreported", "unknown": "in-doubt"}[reported] if all(times) else "partial"


# One example is a whole batch, so that its cases share a server and their sleeps.
@settings(
    max_examples=3,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.randoms(use_true_random=True))
def test_the_judge_agrees_with_the_final_tables(chance):
    writes = {}
    with tempfile.TemporaryDirectory() as folder:
        for number in range(60):
            intents = {}
            for account in range(1, chance.randint(1, 2) + 1):
                kinds = [*KINDS, *UPSETS] if number % 15 == 0 and account == 1 else KINDS
                intents[str(account)], writes[f"s{number}", str(account)] = random_intent(chance, account, kinds)
            write_scenario(Path(folder, f"s{number}.yaml"), chance.choice(list(CALLERS)), intents)
        recordings = play_cases(load_cases([Path(folder)]))
    seen = set()
    for id, recording in recordings.items():
        assert recording.status == "played", (id, recording.reason)
        for account, truth in judge(recording).items():
            times = [int(recording.probes[f"{table} {account}"]) for table in ("balance", "entries")]
            times = times[: writes[id.partition("/")[0], account]]
            assert (truth.outcome, truth.applied) == (oracle(times, truth.reported), min(times)), id
            seen.add(truth.outcome)
    assert seen >= {"once", "duplicate"}
