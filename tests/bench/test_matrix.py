"""The first scenarios, with real timers, on both back ends."""

import pytest

from indoubt.bench.cases import load_cases
from support.backends import backend  # noqa: F401
from support.playing import outcomes, play_cases

CONFIGS = ["default", "connection-check", "statement-timeout", "keepalive"]
# The balance once attempt 1 has settled, and after the retry.
MATRIX = {
    "slow-credit": ["600/700", "500/600", "500/500", "500/600"],
    "blackholed-credit": ["600/700", "600/700", "500/500", "600/700"],
    "blackholed-long-credit": ["600/700", "600/700", "500/500", "500/600"],
    "lost-reply-credit": ["600/700", "600/700", "600/700", "600/700"],
    "cancelled-credit": ["500/600", "500/600", "500/500", "500/600"],
}
OTHERS = ["keyed-credit", "keyed-credit-at-once", "two-deliberate-credits"]


@pytest.fixture(scope="module")
def played(backend):  # noqa: F811
    cases = [case for case in load_cases() if case.file.name in [*MATRIX, *OTHERS] and case.caller == "retry"]
    return play_cases(cases, backend)


def attempts(played, scenario, config="default"):
    return played[f"{scenario}/retry/{config}"].intents[0].attempts


@pytest.mark.parametrize("scenario", MATRIX)
def test_the_outcome_matrix(played, scenario):
    balances = ["/".join(attempt.probes["balance"] for attempt in attempts(played, scenario, c)) for c in CONFIGS]
    assert balances == MATRIX[scenario]
    meaning = {"700": "duplicate", "600": "once", "500": "none"}
    found = [outcomes(played[f"{scenario}/retry/{config}"])["credit"] for config in CONFIGS]
    assert found == [meaning[cell[-3:]] for cell in MATRIX[scenario]]


def test_the_server_logs_the_lost_client_only_where_it_checks(played):
    assert attempts(played, "slow-credit", "connection-check")[0].log == ["FATAL: connection to client lost"]
    assert attempts(played, "blackholed-long-credit", "keepalive")[0].log == ["FATAL: connection to client lost"]
    assert attempts(played, "blackholed-long-credit", "connection-check")[0].log == []


def test_a_fault_that_a_server_error_pre_empts_has_not_fired(played):
    fired = [played[f"slow-credit/retry/{config}"].intents[0].faults[0].fired for config in CONFIGS]
    assert fired == [True, True, False, True]


def test_a_keyed_retry_changes_no_rows_and_waits_only_if_it_is_early(played):
    late, early = attempts(played, "keyed-credit")[1], attempts(played, "keyed-credit-at-once")[1]
    assert (late.saw, late.waited, late.probes) == ("UPDATE 0", False, {"balance": "600"})
    assert (early.saw, early.waited, early.probes) == ("UPDATE 0", True, {"balance": "600"})


def test_two_deliberate_credits_are_both_right(played):
    recording = played["two-deliberate-credits/retry/default"]
    assert (outcomes(recording), recording.probes) == ({"first": "once", "second": "once"}, {"balance": "700"})
