"""What `score` tells a checker's author: its mistakes, and what the last edit changed."""

from collections import defaultdict

from indoubt.report.changes import Change
from indoubt.report.compare import by_cause
from indoubt.report.saved import Scored
from indoubt.report.terminal import say
from indoubt.text import count, emit, plain

MAX_CHANGED = 3
_DIRECTIONS = {"Regressions": "worse", "Improvements": "better"}


def print_mistakes(scored: Scored, checker: str, *, every: bool) -> None:
    """By family and kind, each with an example that the checker could get right, if there is one."""
    score = scored.results.checkers[checker]
    families: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for case in sorted(scored.results.cases, key=lambda case: case.id in score.twins):
        if (mark := score.cases.get(case.id)) and not mark.error:
            for intent in mark.missed:
                families[case.family][f"missed {case.intents[intent].outcome}"].append(case.id)
            for kind in mark.false_alarms:
                families[case.family][f"false alarm ({kind})"].append(case.id)
    say(f"\nMisses and false alarms of {plain(checker)}", "bold")
    for family, kinds in sorted(families.items()):
        say(plain(family or "no family"), "cyan")
        for kind, cases in sorted(kinds.items(), key=lambda item: (-len(item[1]), item[0])):
            label = f"{len(cases):5} {kind:24} "
            for example in dict.fromkeys(cases) if every else cases[:1]:
                emit(label + plain(example))  # never wrapped, so that the id can be copied
                label = " " * len(label)
                if twin := score.twins.get(example):
                    emit(f"{'reads the same as ':>{len(label)}}{plain(twin)}")
    if not families:
        say("None, apart from its errors." if score.errors else "None.")
    elif not every:
        say("Each line has one example. With -k FAMILY, every case is listed.", "dim")
    answers = ((case, said.answers.get(checker)) for case, said in scored.findings.cases.items())
    if printed := [case for case, answer in answers if answer and answer.printed]:
        say(plain(f"It printed on {count(len(printed), 'case')}, such as {min(printed)}. `show` has the text."))


def print_changes(checker: str, compared: int, changes: list[Change]) -> None:
    if not compared:
        return
    say(f"\nSince the last score of {plain(checker)}, on {count(compared, 'case')}", "bold")
    for section, direction in _DIRECTIONS.items():
        for same in by_cause(change for change in changes if change.section == section):
            what = same[0].what.removeprefix(f"{checker}: ")
            say(plain(f"{len(same)} {direction}: {what}, {same[0].old} → {same[0].new}", 400))
            for change in same[:MAX_CHANGED]:
                emit(f"    {plain(change.place)}")
    if not any(change.section in _DIRECTIONS for change in changes):
        say("No better and no worse.")
