"""`--seed` changes the names and amounts that a checker could lean on, and nothing that it should reason about."""

import inspect
import re

import pytest

from indoubt.bench.cases import load_cases
from indoubt.scoring.evidence import views_of
from indoubt.scoring.score import judged
from indoubt.truth.judge import judge
from support.corpus import recording_of
from support.playing import play_cases, write
from support.scoring import scored, write_checker

SEED = 7


def sql_text(evidence):
    return repr([(request.sql, request.params) for request in evidence.wire])


def table_names(evidence):
    return repr([[change.table for change in commit.changes] for commit in evidence.wal])


def amounts(evidence):
    rows = [change.new or {} for commit in evidence.wal for change in commit.changes]
    numbers = [value for row in rows for value in row.values() if value and value.isdecimal() and value.endswith("00")]
    return numbers and repr(numbers)


@pytest.fixture(scope="module")
def seeded():
    """One case of every scenario: the plain `retry` where there is one, and then under the config that waits least."""
    chosen = {}
    for case in sorted(load_cases(seed=SEED), key=lambda c: (c.caller == "retry", c.config == "statement-timeout")):
        chosen[case.file.name] = case
    return play_cases(list(chosen.values()))


def test_no_outcome_changes(seeded, results):
    for name, recording in seeded.items():
        result, _ = judged(recording)
        assert (name, result.status, result.unexpected) == (name, "played", [])
        assert (result.intents, result.faults) == (results[name].intents, results[name].faults)


def test_the_sql_of_every_scenario_changes(seeded, corpus_run):
    def sent(recording):
        return [request.sql for request in recording.requests]

    assert [name for name, played in seeded.items() if sent(played) == sent(recording_of(corpus_run, name))] == []


def test_no_table_column_or_channel_keeps_its_name(seeded, corpus_run):
    def names(recordings):
        changes = [c for each in recordings for commit in each.transactions for c in commit.changes if c.op != "call"]
        columns = {column for change in changes if change.op != "notify" for column in change.new or ()}
        return columns | {change.table for change in changes}

    plain, disguised = names(recording_of(corpus_run, name) for name in seeded), names(seeded.values())
    assert plain & disguised == set()
    assert len(plain) == len(disguised), "one mapping serves the whole run"


@pytest.mark.parametrize("memory", [sql_text, table_names, amounts])
def test_a_checker_that_memorised_names_or_amounts_loses_its_score(seeded, corpus_run, results, tmp_path, memory):
    plain = [recording_of(corpus_run, name) for name in seeded]
    learned = {}
    for recording in plain:
        views, outcomes = views_of(recording, judge(recording)), results[recording.id].outcomes
        doubled = [item for item, owner in views.owners.items() if outcomes.get(owner) == "duplicate"]
        if doubled and memory(views):
            learned[memory(views)] = doubled[:1]
    body = f"""
        if cites := LEARNED.get({memory.__name__}(evidence) or None):
            yield Finding("duplicate", cites)
    """
    checker = write_checker(
        tmp_path, body, sees=("wire", "wal"), top=f"LEARNED = {learned}\n{inspect.getsource(memory)}"
    )
    before, after = (scored(recordings, checker)[0].checkers["mine"] for recordings in (plain, seeded.values()))
    assert before.duplicates.caught >= 20
    assert (after.duplicates.caught, after.errors) == (0, 0)


def test_a_seed_always_gives_the_same_text_and_another_seed_gives_other_text():
    def text(seed):
        [case] = load_cases(keyword="keyed-credit/retry/default", seed=seed)
        return case.file.scenario.intents["credit"].sql[0].sql

    assert text(1) == text(1) != text(2)
    assert not re.search(r"\b(accounts|balance|requests|100|7f3a)\b", text(1))
    assert "slow(1500)" in text(1)


def test_a_users_own_scenario_is_played_as_written(tmp_path):
    sql = "UPDATE accounts SET balance = balance + 100"
    write(tmp_path, mine=f"title: Mine\nsetup: accounts.sql\nconfigs: default\nintents: {{credit: {{sql: {sql}}}}}")
    [case] = load_cases([tmp_path], seed=SEED)
    assert case.file.scenario.intents["credit"].sql[0].sql == sql
    [[script]] = case.file.setup.databases.values()
    assert "CREATE TABLE accounts" in script.text
