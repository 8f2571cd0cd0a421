"""A live checker's marks, given the untouched play and the one that it watched."""

import pytest

from indoubt.recording import Change, Effect, LiveAnswer, LiveFinding, Transaction
from indoubt.report.tables import live_checkers
from indoubt.scoring.results import Mark
from support.histories import Credit, credited, decoy, doubled, history, honest, unplayed
from support.scoring import scored

FLAG = [LiveFinding(kind="any")]
PREVENTED = Mark(caught=["pay"], prevented=["pay"])


def retry_refused():
    return history(Credit("pay", "lost reply", reported="failed"))


def all_refused():
    return history(Credit("pay", "lost request", reported="failed"))


def marked(untouched, watched, **said):
    untouched.live = {"watcher": LiveAnswer(play=watched, **said)}
    return scored([untouched])[0].checkers["watcher"].cases.get(untouched.id, Mark())


@pytest.mark.parametrize(
    ("untouched", "watched", "findings", "expected"),
    [
        (doubled, doubled, FLAG, Mark(caught=["pay"])),
        (doubled, doubled, [], Mark(missed=["pay"])),
        (doubled, honest, [], PREVENTED),
        (doubled, honest, FLAG, PREVENTED),
        (doubled, retry_refused, FLAG, PREVENTED),
        (retry_refused, retry_refused, [], Mark(missed=["pay"])),
        (decoy, decoy, [], Mark()),
        (decoy, all_refused, [], Mark(false_alarms=["harm"])),
        (decoy, all_refused, FLAG, Mark(false_alarms=["any"])),
        (decoy, doubled, [], Mark(false_alarms=["harm"])),
        (all_refused, all_refused, [], Mark()),
        (doubled, lambda: unplayed("broken"), FLAG, Mark(missed=["pay"], error=True)),
    ],
)
def test_its_own_play_is_set_against_the_truth(untouched, watched, findings, expected):
    assert marked(untouched(), watched(), findings=findings) == expected


def test_it_cites_the_ids_of_its_own_play():
    longer = history(Credit("pay", "lost request", "lost reply", "ok"))
    assert marked(doubled(), longer, findings=[LiveFinding(kind="duplicate", cites=["q3"])]) == Mark(caught=["pay"])
    assert marked(doubled(), honest(), findings=[LiveFinding(kind="duplicate", cites=["q2"])]).error


@pytest.mark.parametrize(
    ("changes", "right"),
    [
        ({"public.accounts": {"update": 1}}, True),
        ({"accounts": {"update": 1, "delete": 0}, "indoubt.keys": {"insert": 1}}, True),
        ({"public.accounts": {"update": 2}}, False),
        ({"public.accounts": {"update": 1}, "public.other": {"insert": 1}}, False),
        (None, False),
    ],
)
def test_the_effect_is_that_of_its_own_play(changes, right):
    assert marked(doubled(), honest(), effect=Effect(changes=changes)).effect == right


def test_the_effect_has_vanished_rows_and_notifications_and_nothing_that_the_server_lacks():
    watched = honest(ignore=["old", "news", "provider.*"])
    watched.transactions[0].changes += [
        Change(table="old", op="delete", old={"id": "1"}, implied=True),
        Change(table="old", op="drop"),
        Change(table="news", op="notify", new={"payload": ""}),
    ]
    watched.transactions += [
        Transaction(connection=1, changes=[credited(600)], survived=False),
        Transaction(connection=1, changes=[Change(table="provider.sent", op="call", new={})], outside=True),
    ]
    account = {"changes": {"public.accounts": {"update": 1}}, "vanished": {"public.old": 1}}
    assert marked(honest(), watched, effect=Effect(**account, notifications={"news": 1})).effect
    assert not marked(honest(), watched, effect=Effect(**account)).effect


def test_the_three_are_counted_apart_from_the_score():
    once = Effect(changes={"accounts": {"update": 1}})
    stopped = doubled(live={"watcher": LiveAnswer(play=honest(), effect=once, record=True)})
    results, _ = scored([stopped, decoy(live={"watcher": LiveAnswer(play=decoy(), effect=once)})])
    assert live_checkers(results).rows == [["watcher", "1", "2/2", "1/2"]]
    assert results.checkers["watcher"].points == 1
