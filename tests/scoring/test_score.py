from indoubt import bundled
from indoubt.recording import Change, Expected, LiveAnswer, LiveFinding, Twin
from indoubt.report.tables import ranking
from indoubt.scoring.results import FaultResult, IntentResult, Mark, Tally, Totals
from support.histories import Credit, credited, decoy, doubled, history, honest, unplayed
from support.scoring import RESENT, scored, write_checker

SILENT, ALARMIST, PER_STATEMENT = (bundled.CHECKERS / f"{name}.py" for name in ("silent", "alarmist", "per_statement"))


def lost():
    return history(Credit("pay", "lost commit"), id="lost/retry/default", family="failover")


def test_a_case_holds_its_truth_probes_and_faults():
    [case] = scored([doubled()])[0].cases
    assert case.intents == {"pay": IntentResult(outcome="duplicate", applied=2, reported="done")}
    assert case.probes == {"balance": "700"}
    assert case.faults == [FaultResult(intent="pay", kind="drop-reply", fired=True)]


def test_totals_precision_recall_and_families():
    results, _ = scored([doubled(), decoy(), honest(), lost()], ALARMIST, SILENT)
    alarmist, silent = results.checkers["alarmist"], results.checkers["silent"]
    assert (alarmist.duplicates, alarmist.others, alarmist.false_alarms) == (Tally(caught=1), Tally(missed=1), 2)
    assert (alarmist.precision, alarmist.recall) == (0.3333, 0.5)
    assert alarmist.families == {
        "stories": Totals(duplicates=Tally(caught=1), false_alarms=2),
        "failover": Totals(others=Tally(missed=1)),
    }
    assert (silent.precision, silent.recall) == (None, 0)
    assert results.exit_code == 0


def test_per_statement_misses_the_double_credit_and_catches_a_hidden_effect():
    noisy = honest()
    noisy.transactions[0].changes += [credited(600), credited(700)]
    results, _ = scored([doubled(), noisy, decoy()], PER_STATEMENT)
    assert results.checkers["per_statement"].cases == {
        "doubled/retry/default": Mark(missed=["pay"]),
        "honest/retry/default": Mark(caught=["pay"]),
    }


def test_a_twin_excuses_only_the_checkers_whose_views_it_covers():
    twins = [Twin(case="other/retry/default", views=["wire"])]
    results, _ = scored([doubled(twins=twins), decoy(twins=twins), lost()], RESENT, SILENT, PER_STATEMENT)
    told = {name: each.cannot_be_told for name, each in results.checkers.items()}
    assert told == {"resent": 1, "silent": 1, "per_statement": 0}


def test_checkers_are_ranked_among_those_with_the_same_views(tmp_path):
    flagged = {"watcher": LiveAnswer(findings=[LiveFinding(kind="any")])}
    both = write_checker(tmp_path, "if len(evidence.wal) > 1: yield Finding('duplicate')", sees=("wire", "wal"))
    results, _ = scored([doubled(live=flagged), decoy(), honest()], SILENT, ALARMIST, RESENT, PER_STATEMENT, both)
    assert list(ranking(results).items()) == [
        (("wire",), [(1, "resent"), (1, "silent"), (3, "alarmist")]),
        (("wal", "wire"), [(1, "mine"), (2, "per_statement")]),
        (("live",), [(1, "watcher")]),
    ]
    assert (results.checkers["watcher"].caught, results.checkers["watcher"].errors) == (1, 2)


def test_an_expectation_that_disagrees_exits_1():
    met = Expected(outcomes={"pay": "once"}, probes={"balance": "600"})
    assert scored([honest(expected=met)])[0].exit_code == 0
    results, _ = scored([doubled(expected=met)])
    assert results.cases[0].unexpected == ["pay: expected once, got duplicate", "probe balance: expected 600, got 700"]
    assert results.exit_code == 1


def test_skipped_and_broken_cases_are_never_scored():
    for status, code in (("skipped", 0), ("broken", 3)):
        results, _ = scored([unplayed(status)], ALARMIST)
        assert (results.checkers["alarmist"].cases, results.exit_code) == ({}, code)
        assert results.cases[0].reason == "no way to make it"


def test_a_case_that_the_judge_refuses_is_broken():
    refused = doubled()
    altered = [Change(table="accounts", op="alter")]
    for commit in [*refused.transactions, *refused.references[0].transactions]:
        commit.changes = altered
    results, _ = scored([refused], ALARMIST)
    assert (results.cases[0].status, results.exit_code) == ("broken", 3)
    assert "altered again" in results.cases[0].reason
