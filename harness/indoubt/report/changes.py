"""What differs between two runs. Each change is told once: what merely follows from it is left out."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from indoubt.scoring.results import CaseResult, Mark, Results, Score
from indoubt.text import count

Section = Literal["Regressions", "Not played", "Improvements", "New or edited scenarios", "Other changes"]
ALL = "all"
"""Stands for the case in a change that is about a checker as a whole."""


class Change(NamedTuple):
    """Changes that differ only in their place have one cause."""

    section: Section
    what: str
    old: str
    new: str
    place: str
    """The case, with the intent if the case has several."""


def changes_between(old: Results, new: Results, checkers: list[str]) -> list[Change]:
    """The cases are always compared, since every score rests on them."""
    before, after = ({case.id: case for case in results.cases} for results in (old, new))
    changes: list[Change] = []
    alike: list[CaseResult] = []
    for case in sorted(before.keys() | after.keys()):
        if unlike := _unlike(case, before.get(case), after.get(case)):
            changes.append(unlike)
        else:
            changes += _truths(before[case], after[case])
            alike += [after[case]] * (before[case].outcomes == after[case].outcomes)
    for name in checkers:
        was, now = old.checkers.get(name), new.checkers.get(name)
        changes += _checker(name, was, now, alike, same_cases=len(alike) == len(before) == len(after))
    return changes


def mark_changes(checker: str, case: CaseResult, old: Mark, new: Mark, error: str = "") -> Iterator[Change]:
    """An error loses all that was said of its case, so it stands for that too."""
    if old.error != new.error:
        yield Change(_verdict(worse=new.error), f"{checker}: error", *_turned(new.error, error or "yes"), case.id)
    if new.error:
        return
    for kind in sorted({*old.false_alarms} ^ {*new.false_alarms}):
        raised = kind in new.false_alarms
        yield Change(_verdict(worse=raised), f"{checker}: false alarm ({kind})", *_turned(raised), case.id)
    if old.error:
        return
    for intent in sorted({*old.caught} ^ {*new.caught}):
        was, now = ("caught", "missed") if intent in old.caught else ("missed", "caught")
        what = f"{checker}: {case.outcomes.get(intent, intent)}"
        yield Change(_verdict(worse=was == "caught"), what, was, now, _place(case, intent))
    for what, had, has in (("effect right", old.effect, new.effect), ("record checked", old.record, new.record)):
        if had != has:
            yield Change(_verdict(worse=had), f"{checker}: {what}", *_turned(has), case.id)
    if old.unsure != new.unsure:
        yield Change("Other changes", f"{checker}: unsure", *_turned(new.unsure), case.id)


def errors_by_case(score: Score) -> dict[str, str]:
    return {case: str(failure) for failure in score.failures for case in failure.cases}


def _unlike(case: str, old: CaseResult | None, new: CaseResult | None) -> Change | None:
    """Why the two cannot be compared cell by cell."""
    cells = _outline(old), _outline(new), case
    if new is None:
        return Change("Regressions", "case", old.status if old else "-", "missing", case)
    if new.status == "broken" or (old and old.status == "played" and new.status != "played"):
        return Change("Not played", "status", old.status if old else "-", _outline(new), case)
    if old is None:
        return Change("New or edited scenarios", "new", *cells)
    if old.status != new.status:
        return Change("Improvements" if new.status == "played" else "Other changes", "status", *cells)
    if old.digest != new.digest:
        return Change("New or edited scenarios", "edited", *cells)
    return None


def _outline(case: CaseResult | None) -> str:
    if case is None:
        return "-"
    if case.status != "played":
        return f"{case.status}: {case.reason}"
    return ", ".join(sorted({intent.outcome for intent in case.intents.values()}))


def _truths(old: CaseResult, new: CaseResult) -> Iterator[Change]:
    if (was := _fired(old)) != (now := _fired(new)):
        yield Change("Other changes", "faults fired", was, now, new.id)
    if old.unexpected != new.unexpected and (old.intents == new.intents or not new.unexpected):
        was, now = ("; ".join(case.unexpected) or "met" for case in (old, new))
        yield Change(_verdict(worse=bool(new.unexpected)), "expectation", was, now, new.id)
    for name in sorted(old.intents.keys() | new.intents.keys()):
        for cell in ("outcome", "applied", "reported"):
            was, now = (str(getattr(case.intents.get(name), cell, "-")) for case in (old, new))
            if was != now:
                yield Change("Regressions", cell, was, now, _place(new, name))
                break
    # A seed changes amounts and keys, so a probe alone is no regression.
    for name in sorted(old.probes.keys() | new.probes.keys()):
        if (was := old.probes.get(name, "-")) != (now := new.probes.get(name, "-")):
            yield Change("Other changes", f"probe {name}", was, now, new.id)


def _fired(case: CaseResult) -> str:
    return ", ".join(fault.kind for fault in case.faults or () if fault.fired) or "none"


def _checker(
    name: str, old: Score | None, new: Score | None, alike: list[CaseResult], *, same_cases: bool
) -> list[Change]:
    if new is None:
        return [Change("Regressions", f"checker {name}", "scored", "missing", ALL)]
    if old is None:
        found = f"{new.caught} caught, {count(new.false_alarms, 'false alarm')}"
        return [Change("Other changes", f"checker {name}", "-", found, ALL)]
    changes: list[Change] = []
    errors, blank = errors_by_case(new), Mark()
    for case in alike:
        marks = old.cases.get(case.id, blank), new.cases.get(case.id, blank)
        changes += mark_changes(name, case, *marks, errors.get(case.id, ""))
    # Totals follow from the marks. They differ alone only if a file was edited, or merged wrongly.
    if same_cases and not changes:
        for (cell, better, was), (_, _, now) in zip(_totals(old), _totals(new), strict=True):
            if was != now:
                section = _verdict(worse=(now - was) * better < 0) if better else "Other changes"
                changes.append(Change(section, f"{name}: {cell}", str(was), str(now), ALL))
    if old.sees != new.sees:
        changes.append(Change("Other changes", f"{name}: sees", "+".join(old.sees), "+".join(new.sees), ALL))
    return changes


def _totals(score: Score) -> list[tuple[str, int, int]]:
    """Each with its name and the direction that is better."""
    return [
        ("duplicates caught", 1, score.duplicates.caught),
        ("others caught", 1, score.others.caught),
        ("false alarms", -1, score.false_alarms),
        ("errors", -1, score.errors),
        ("cannot be told", 0, score.cannot_be_told),
    ]


def _place(case: CaseResult, intent: str) -> str:
    return f"{case.id} ({intent})" if len(case.intents) > 1 else case.id


def _verdict(*, worse: bool) -> Section:
    return "Regressions" if worse else "Improvements"


def _turned(on: bool, yes: str = "yes") -> tuple[str, str]:
    return ("no", yes) if on else (yes, "no")
