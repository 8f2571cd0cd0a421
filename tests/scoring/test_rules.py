import pytest

from indoubt.recording import LiveFinding
from indoubt.scoring.answers import Answer
from indoubt.scoring.results import Mark
from indoubt.scoring.rules import mark

OWNERS = {"a1": "a", "a2": "a", "b1": "b", "stray": None}
WRONG_ALONE = {"a": "duplicate"}
FINE_ALONE = {"a": "once"}
ONE_WRONG = {"a": "duplicate", "b": "once"}
BOTH_WRONG = {"a": "duplicate", "b": "duplicate"}
BOTH_FINE = {"a": "once", "b": "none"}

RULES = {
    "catch": (ONE_WRONG, ["duplicate a1 a2"], Mark(caught=["a"])),
    "a catch counts once": (ONE_WRONG, ["duplicate a1", "duplicate a2"], Mark(caught=["a"])),
    "each intent needs its own": (BOTH_WRONG, ["duplicate b1"], Mark(caught=["b"], missed=["a"])),
    "silence": (ONE_WRONG, [], Mark(missed=["a"])),
    "silence when all is well": (BOTH_FINE, [], Mark()),
    "another kind": (ONE_WRONG, ["lost a1"], Mark(missed=["a"])),
    "a fine intent": (ONE_WRONG, ["duplicate b1"], Mark(missed=["a"], false_alarms=["duplicate"])),
    "in doubt is fine": ({"a": "in-doubt"}, ["lost a1"], Mark(false_alarms=["lost"])),
    "two intents": (BOTH_WRONG, ["duplicate a1 b1"], Mark(missed=["a", "b"], false_alarms=["duplicate"])),
    "nobody's request": (WRONG_ALONE, ["duplicate a1 stray"], Mark(missed=["a"], false_alarms=["duplicate"])),
    "once for each kind": (BOTH_FINE, ["lost a1", "lost b1", "partial a1"], Mark(false_alarms=["lost", "partial"])),
    "catch and alarm": (ONE_WRONG, ["duplicate a1", "duplicate b1"], Mark(caught=["a"], false_alarms=["duplicate"])),
    "no cites, one wrong intent": (WRONG_ALONE, ["duplicate"], Mark(caught=["a"])),
    "no cites, another kind": (WRONG_ALONE, ["lost"], Mark(missed=["a"])),
    "no cites, one fine intent": (FINE_ALONE, ["duplicate"], Mark(false_alarms=["duplicate"])),
    "no cites, several, one wrong": (ONE_WRONG, ["duplicate"], Mark(missed=["a"], unsure=True)),
    "no cites, several, all fine": (BOTH_FINE, ["duplicate"], Mark(false_alarms=["duplicate"])),
    "unsure of a wrong intent": (WRONG_ALONE, ["unsure a1"], Mark(missed=["a"], unsure=True)),
    "unsure of fine intents": (BOTH_FINE, ["unsure a1 b1"], Mark(unsure=True)),
    "a live flag matches any kind": ({"a": "partial"}, ["any"], Mark(caught=["a"])),
    "a live flag on a fine case": (FINE_ALONE, ["any"], Mark(false_alarms=["any"])),
}


def findings(*said):
    return [LiveFinding(kind=kind, cites=cites) for kind, *cites in map(str.split, said)]


@pytest.mark.parametrize(("outcomes", "said", "expected"), RULES.values(), ids=RULES)
def test_rule(outcomes, said, expected):
    assert mark(Answer(findings=findings(*said)), outcomes, OWNERS) == expected


def test_an_error_voids_the_findings_and_misses_every_wrong_intent():
    answer = Answer(findings=findings("duplicate a1", "lost b1"), error="it raised")
    assert mark(answer, ONE_WRONG, OWNERS) == Mark(missed=["a"], error=True)
