"""A case that did not go as planned is played again or broken, and never recorded as something else."""

import time

import psutil
import pytest

from indoubt.bench.play import timeouts
from indoubt.errors import BadInput, Unsupported
from indoubt.postgres.node import Node
from indoubt.run.upstream import database_of
from support.playing import outcomes, play


def credit(where="true", fault="kill", more="", probe="SELECT balance FROM accounts"):
    return f"""
        title: t
        setup: accounts.sql
        configs: [default]
        intents:
          credit:
            sql: UPDATE accounts SET balance = balance + 100 WHERE {where}
            timeout: 200ms
            faults: [{fault}]
        probes:
          balance: {probe}
        {more}
    """


def disturb_once(monkeypatch, disturb):
    """Runs `disturb` before the first wait for a timeout. Gives the list of the requests that are waited on."""
    outlasts, plays = timeouts.outlasts, []

    async def disturbed(exchange, patience):
        if not plays:
            await disturb(exchange)
        plays.append(exchange)
        return await outlasts(exchange, patience)

    monkeypatch.setattr(timeouts, "outlasts", disturbed)
    return plays


def test_a_timeout_that_never_comes_breaks_the_case_alone(tmp_path):
    played = play(tmp_path, quick=credit(), fine=credit(fault="drop-reply"))
    quick = played["quick/retry/default"]
    assert (quick.status, quick.intents) == ("broken", [])
    assert "kill never struck" in quick.reason
    assert "played 4 times" in quick.reason
    assert outcomes(played["fine/retry/default"]) == {"credit": "duplicate"}


@pytest.mark.parametrize("stall", [0.7, 1.4], ids=["strikes late", "misses the request"])
def test_a_harness_that_stalls_plays_the_case_again(tmp_path, monkeypatch, stall):
    async def stalling(exchange):
        await exchange.delivered.wait()
        time.sleep(stall)  # the stall itself, as on an overloaded machine

    plays = disturb_once(monkeypatch, stalling)
    [recording] = play(tmp_path, slow=credit("slow(1200)")).values()
    assert len(plays) > 1
    assert outcomes(recording) == {"credit": "duplicate"}


def test_a_black_hole_that_cannot_be_made_is_skipped(tmp_path, monkeypatch):
    async def on_a_platform_without_it(*_):
        raise Unsupported("no way to drop packets here")

    monkeypatch.setattr(Node, "silence", on_a_platform_without_it)
    [recording] = play(tmp_path, hole=credit("slow(300)", "blackhole")).values()
    assert (recording.status, recording.reason, recording.intents) == ("skipped", "no way to drop packets here", [])


def test_sql_that_never_ends_meets_its_deadline(tmp_path):
    forever = credit("slow(99999999)", more="deadline: 1s")
    gated = credit("indoubt.gate('g')", "drop-request", "deadline: 1s\n        gates: {g: credit settled}")
    for recording in play(tmp_path, forever=forever, gated=gated).values():
        assert recording.status == "broken"
        assert '"credit" had not settled after 1 s' in recording.reason


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (credit("nonsense"), r'bad.yaml:7: with no faults, it fails: column "nonsense" does not exist'),
        (credit("false"), r"bad.yaml:7: with no faults, it commits no change that counts"),
        (credit(probe="SELECT wrong"), r'bad.yaml:11: the probe failed: column "wrong"'),
        (credit(probe="DELETE FROM accounts"), r"bad.yaml:11: the probe failed: .* read-only"),
        (credit(probe="SELECT pg_sleep(99)", more="deadline: 1s"), r"bad.yaml:11: the probe failed: .* timeout"),
        (credit(more="ignore: [acounts]"), r'bad.yaml:12: unknown table or column "acounts". Did you mean "accounts"'),
        (
            credit().replace("[default]", "{odd: {work_men: 1}}"),
            r'bad.yaml:4: the server refuses config "odd".*work_men',
        ),
        (
            credit().replace("accounts.sql", "|\n          SELECT 1;\n          SELEC 2;"),
            r"bad.yaml:5: the set-up failed",
        ),
        (credit().replace("accounts.sql", "BEGIN; CREATE TABLE t ()"), r"bad.yaml:3: the set-up leaves a transaction"),
        (credit(more="deadline: 1s").replace("accounts.sql", "SELECT pg_sleep(99)"), r"set-up did not end within 1 s"),
    ],
    ids=lambda value: "" if "\n" in value else value[-30:],
)
def test_mistakes_that_only_a_server_shows_are_bad_input(tmp_path, scenario, message):
    with pytest.raises(BadInput, match=message):
        play(tmp_path, bad=scenario)


def test_a_server_that_dies_costs_only_that_run(tmp_path, monkeypatch):
    async def killing_the_server(exchange):
        psutil.Process(exchange.link.pid).parent().kill()

    plays = disturb_once(monkeypatch, killing_the_server)
    [recording] = play(tmp_path, slow=credit("slow(800)")).values()
    assert len(plays) > 1
    assert (outcomes(recording), recording.probes) == ({"credit": "duplicate"}, {"balance": "700"})


def test_a_reply_too_big_for_a_silent_link_does_not_hang_the_case(tmp_path):
    scenario = """
        title: t
        setup: accounts.sql
        configs: [default]
        intents:
          credit:
            sql: [UPDATE accounts SET balance = balance + 1, "SELECT slow(300), repeat('x', 30000000)"]
            timeout: 100ms
            faults: [blackhole]
    """
    [recording] = play(tmp_path, big=scenario).values()
    assert outcomes(recording) == {"credit": "duplicate"}


def test_a_lost_connection_of_the_harness_plays_that_case_again(tmp_path, monkeypatch):
    plays = disturb_once(monkeypatch, lambda exchange: database_of(exchange.link).admin.close())
    [recording] = play(tmp_path, slow=credit("slow(800)")).values()
    assert len(plays) > 1
    assert outcomes(recording) == {"credit": "duplicate"}
