from indoubt import bundled
from indoubt.recording import Change, Expected, LiveAnswer, LiveFinding
from indoubt.report.tables import leaderboard, ranking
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
    # On the wire, the decoy reads as the doubled credit does, and the lost credit as the honest one.
    assert alarmist.families == {
        "stories": Totals(duplicates=Tally(caught=1), false_alarms=2, cannot_be_told=1),
        "failover": Totals(others=Tally(missed=1), cannot_be_told=1),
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


def test_the_headline_measures_are_for_duplicates():
    results, _ = scored([doubled(), decoy(), honest(), lost()], ALARMIST)
    alarmist, table = results.checkers["alarmist"], leaderboard(results)
    assert (alarmist.duplicate_precision, alarmist.duplicate_recall) == (0.3333, 1)
    row = dict(zip(table.columns, table.rows[1], strict=True))
    assert row.items() >= {"score": "-1", "dups caught": "1/1", "recall": "100%", "others caught": "0/1"}.items()


def test_a_checker_ranks_behind_those_that_see_no_more_and_score_better(tmp_path):
    flagged = {"watcher": LiveAnswer(findings=[LiveFinding(kind="any")])}
    twice = "if len(evidence.wal) > 1: yield Finding('duplicate')"
    checkers = [
        write_checker(tmp_path, twice, name="wal", sees=["wal"]),
        write_checker(tmp_path, twice, name="equal", sees=["wal", "wire"]),
        write_checker(tmp_path, twice.replace("> 1", "> 2"), name="worse", sees=["wal", "reports"]),
        write_checker(tmp_path, "pass", name="empty", sees=["reports"]),
    ]
    tripled = history(Credit("pay", "lost reply", "lost reply", "ok"))
    results, _ = scored([doubled(live=flagged), tripled, decoy(), honest()], SILENT, ALARMIST, RESENT, *checkers)
    assert list(ranking(results).items()) == [
        (("reports",), [(None, "empty")]),
        (("wal",), [(1, "wal")]),
        (("wire",), [(1, "resent"), (None, "alarmist"), (None, "silent")]),
        (("reports", "wal"), [(2, "worse")]),
        (("wal", "wire"), [(1, "equal")]),
        (("live",), [(3, "watcher")]),
    ]
    assert [results.checkers[name].rank for name in ("empty", "worse")] == [None, 2]
    assert (results.checkers["watcher"].caught, results.checkers["watcher"].errors) == (1, 3)


def test_errors_are_grouped_by_the_line_that_raised(tmp_path):
    checker = write_checker(tmp_path, "if len(evidence.wire) > 1: {}[len(evidence.wal)]\n1 / 0", sees=["wire", "wal"])
    failures = scored([honest(), doubled(), decoy()], checker)[0].checkers["mine"].failures
    assert [(str(failure), failure.cases) for failure in failures] == [
        ("KeyError: 1 (mine.py:6)", ["decoy/retry/default", "doubled/retry/default"]),
        ("ZeroDivisionError: division by zero (mine.py:7)", ["honest/retry/default"]),
    ]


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
