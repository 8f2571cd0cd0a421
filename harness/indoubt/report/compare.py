"""Every cell that differs between two results files, sorted by whether it should stop a merge."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from indoubt.report.table import Table, as_markdown
from indoubt.scoring.results import CaseResult, Mark, Results, Score
from indoubt.text import count

Section = Literal["Regressions", "Not played", "Improvements", "New or edited scenarios", "Other changes"]
SECTIONS: dict[Section, str] = {
    "Regressions": "regression",
    "Not played": "unplayed case",
    "Improvements": "improvement",
    "New or edited scenarios": "new or edited case",
    "Other changes": "other change",
}

Difference = tuple[Section, str, str, str]
"""The section, what differs, and its old and new values."""


@dataclass
class Comparison:
    rows: defaultdict[Section, list[list[str]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, case: str, difference: Difference) -> None:
        section, *cells = difference
        self.rows[section].append([case, *cells])

    @property
    def exit_code(self) -> int:
        """A regression is certain, so it outranks a case that could not be judged."""
        return 1 if self.rows["Regressions"] else 3 if self.rows["Not played"] else 0

    def markdown(self) -> str:
        sections = [section for section in SECTIONS if self.rows[section]]
        if not sections:
            return "No changes.\n"
        summary = ", ".join(count(len(self.rows[section]), SECTIONS[section]) for section in sections)
        tables = [Table(section, ["case", "what", "old", "new"], self.rows[section]) for section in sections]
        return "\n".join([f"{summary}.\n", *map(as_markdown, tables)])


def compare(old: Results, new: Results, only: str | None = None) -> Comparison:
    """With `only`, the other checkers are left out. The cases are always compared, since every score rests on them."""
    comparison = Comparison()
    before, after = ({case.id: case for case in results.cases} for results in (old, new))
    names = sorted(name for name in old.checkers.keys() | new.checkers.keys() if only in (None, name))
    shared = {
        name: (old.checkers[name], new.checkers[name])
        for name in names
        if name in old.checkers and name in new.checkers
    }
    like_for_like = True
    for case in sorted(before.keys() | after.keys()):
        if unlike := _unlike(before.get(case), after.get(case)):
            comparison.add(case, unlike)
            like_for_like = False
            continue
        for difference in _truths(before[case], after[case]):
            comparison.add(case, difference)
        for name, (was, now) in shared.items():
            for difference in _marks(name, was.cases.get(case, Mark()), now.cases.get(case, Mark())):
                comparison.add(case, difference)
    for name in names:
        for difference in _checker(name, old.checkers.get(name), new.checkers.get(name), like_for_like):
            comparison.add("all", difference)
    return comparison


def _unlike(old: CaseResult | None, new: CaseResult | None) -> Difference | None:
    """Why the two cannot be compared cell by cell."""
    if new is None:
        return "Regressions", "case", _outline(old), "missing"
    if new.status == "broken" or (old and old.status == "played" and new.status != "played"):
        return "Not played", "status", _outline(old), _outline(new)
    if old is None:
        return "New or edited scenarios", "new", "-", _outline(new)
    if old.status != new.status:
        return "Improvements" if new.status == "played" else "Other changes", "status", _outline(old), _outline(new)
    if old.digest != new.digest:
        return "New or edited scenarios", "edited", _outline(old), _outline(new)
    return None


def _outline(case: CaseResult | None) -> str:
    if case is None:
        return "-"
    if case.status != "played":
        return f"{case.status}: {case.reason}"
    return ", ".join(sorted({intent.outcome for intent in case.intents.values()}))


def _truths(old: CaseResult, new: CaseResult) -> Iterator[Difference]:
    for name in sorted(old.intents.keys() | new.intents.keys()):
        for cell in ("outcome", "applied", "reported"):
            was, now = (str(getattr(case.intents.get(name), cell, "-")) for case in (old, new))
            if was != now:
                yield "Regressions", f"{name}: {cell}", was, now
    # A seed changes amounts and keys, so a probe alone is no regression.
    for name in sorted(old.probes.keys() | new.probes.keys()):
        if (was := old.probes.get(name, "-")) != (now := new.probes.get(name, "-")):
            yield "Other changes", f"probe {name}", was, now
    if (was := _fired(old)) != (now := _fired(new)):
        yield "Other changes", "faults fired", was, now
    if old.unexpected != new.unexpected:
        was, now = ("; ".join(case.unexpected) or "met" for case in (old, new))
        yield "Regressions" if new.unexpected else "Improvements", "expectation", was, now


def _fired(case: CaseResult) -> str:
    return ", ".join(fault.kind for fault in case.faults or () if fault.fired) or "none"


def _marks(checker: str, old: Mark, new: Mark) -> Iterator[Difference]:
    for intent in sorted({*old.caught} ^ {*new.caught}):
        was, now = ("caught" if intent in m.caught else "missed" if intent in m.missed else "-" for m in (old, new))
        yield _verdict(worse=was == "caught"), f"{checker}: {intent}", was, now
    for kind in sorted({*old.false_alarms} ^ {*new.false_alarms}):
        raised = kind in new.false_alarms
        yield _verdict(worse=raised), f"{checker}: false alarm ({kind})", *_turned(raised)
    if old.error != new.error:
        yield _verdict(worse=new.error), f"{checker}: error", *_turned(new.error)
    if old.unsure != new.unsure:
        yield "Other changes", f"{checker}: unsure", *_turned(new.unsure)


def _checker(name: str, old: Score | None, new: Score | None, like_for_like: bool) -> Iterator[Difference]:
    if new is None:
        yield "Regressions", f"checker {name}", "scored", "missing"
    elif old is None:
        yield "Other changes", f"checker {name}", "-", f"{new.caught} caught, {count(new.false_alarms, 'false alarm')}"
    else:
        if old.sees != new.sees:
            yield "Other changes", f"{name}: sees", "+".join(old.sees), "+".join(new.sees)
        before, after = _totals(old), _totals(new)
        for (cell, better), was in before.items():
            if was != (now := after[cell, better]):
                # Over different cases a total may move either way, and only the single cases can be judged.
                section = _verdict(worse=(now - was) * better < 0) if like_for_like and better else "Other changes"
                yield section, f"{name}: {cell}", str(was), str(now)


def _totals(score: Score) -> dict[tuple[str, int], int]:
    """By name and by the direction that is better."""
    return {
        ("duplicates caught", 1): score.duplicates.caught,
        ("duplicates missed", 0): score.duplicates.missed,
        ("others caught", 1): score.others.caught,
        ("others missed", 0): score.others.missed,
        ("false alarms", -1): score.false_alarms,
        ("errors", -1): score.errors,
        ("unsure", 0): score.unsure,
        ("cannot be told", 0): score.cannot_be_told,
    }


def _verdict(*, worse: bool) -> Section:
    return "Regressions" if worse else "Improvements"


def _turned(on: bool) -> tuple[str, str]:
    return ("no", "yes") if on else ("yes", "no")
