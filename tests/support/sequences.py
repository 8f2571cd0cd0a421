"""Scenarios with seeded random faults, and an audit of what `confirm` answered in them."""

import re

import yaml

from indoubt.bench.play.callers.confirm import parts
from indoubt.bench.play.script import steps_of
from indoubt.wire.faults import FAULTS

SETUP = """
CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
CREATE TABLE ledger (id serial PRIMARY KEY, account int NOT NULL);
INSERT INTO accounts SELECT n, 0 FROM generate_series(1, 9) AS n;
CREATE FUNCTION slow() RETURNS boolean LANGUAGE sql AS 'SELECT pg_sleep(0.6) IS NOT NULL';
"""
SCRIPTED = [kind for kind, fault in FAULTS.items() if fault.is_scripted]
TIMED = ("kill", "cancel", "abandon")
UPSETS = ("crash", "failover", "restore")
_OPERATION = re.compile(r"INSERT INTO indoubt.operations .*? VALUES \('[^']*/(\d+)'")


def random_intent(chance, account, kinds):
    """Adds 1 to its own account, and may write a ledger row too. Returns the intent and how many writes it has."""
    chosen = [chance.choice(kinds) for _ in range(chance.randint(1, 3))]
    slow = " AND slow()" if set(chosen) & set(TIMED) else ""
    writes = [f"UPDATE accounts SET balance = balance + 1 WHERE id = {account}{slow}"]
    writes += [f"INSERT INTO ledger (account) VALUES ({account})"] * chance.randint(0, 1)
    wrapped = chance.random() < 0.5
    statements = ["BEGIN", *writes, "COMMIT"] if wrapped else writes
    faults = []
    for kind in chosen:
        fault = {"kind": kind, "cut": chance.choice(["close", "reset"])}
        if kind in TIMED:
            fault["at"] = 1 + wrapped
        elif chance.random() < 0.6:
            fault["at"] = chance.choice(["begin", "key", "commit", *range(1, len(statements) + 1)])
        if FAULTS[kind].when:
            fault["when"] = chance.choice(["before", "after"])
        faults.append(fault)
    retry = chance.choice(["settled", "at-once"])
    return {"sql": statements, "timeout": "100ms", "faults": faults, "retry": retry}, len(writes)


def write_scenario(path, caller, intents, **fields):
    probes = {
        f"{table} {account}": query.format(account)
        for account in range(1, len(intents) + 1)
        for table, query in {
            "balance": "SELECT balance FROM accounts WHERE id = {}",
            "entries": "SELECT count(*) FROM ledger WHERE account = {}",
        }.items()
    }
    scenario = {"title": "Random", "setup": SETUP, "configs": ["default"], "callers": [caller], "intents": intents}
    path.write_text(yaml.safe_dump(scenario | {"probes": probes} | fields, sort_keys=False))


def wrong_answers(case, recording):
    """Those that the history which was authoritative at the time contradicts."""
    wrong = []
    for intent in recording.intents:
        for answer in intent.answers:
            first_step = parts(steps_of(case.file.scenario.intents[intent.name].sql))[answer.part][0]
            stands = any(
                commit.intent == intent.name
                and commit.attempt < answer.before_attempt
                and (commit.survived or commit.destroyed > answer.at)
                and _is_of_part(recording, commit, answer.part, first_step)
                for commit in recording.transactions
            )
            if answer.said == ("not committed" if stands else "committed"):
                wrong.append((recording.id, intent.name, answer))
    return wrong


def _is_of_part(recording, commit, part, first_step):
    if commit.outside or first_step.call:
        return commit.outside and commit.changes[0].new == {"body": first_step.data}
    earlier = [request for request in recording.requests[: commit.request] if request.connection == commit.connection]
    registered = [match[1] for request in earlier if (match := _OPERATION.match(request.sql))]
    return registered[-1:] == [str(part)]
