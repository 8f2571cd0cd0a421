"""Two runs side by side, as Markdown that fits a pull request's comment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from indoubt.report.changes import Change, Section, changes_between
from indoubt.report.table import Table, as_markdown
from indoubt.report.tables import fraction
from indoubt.scoring.results import Results, Score
from indoubt.text import count, plain

SECTIONS: dict[Section, str] = {
    "Regressions": "regression",
    "Not played": "unplayed case",
    "Improvements": "improvement",
    "New or edited scenarios": "new or edited case",
    "Other changes": "other change",
}
MAX_CAUSES = 10
MAX_EXAMPLES = 3
MAX_CELL = 200
MAX_SECTION = 10_000
"""In bytes. GitHub takes a comment of up to 65,536 characters."""

_FIGURES: dict[str, Callable[[Score], object]] = {
    "score": lambda score: score.points,
    "dups caught": lambda score: fraction(score.duplicates),
    "false alarms": lambda score: score.false_alarms,
    "others caught": lambda score: fraction(score.others),
    "errors": lambda score: score.errors,
}


@dataclass
class Comparison:
    scores: dict[str, tuple[Score | None, Score | None]]
    """By checker, before and after."""
    changes: list[Change]

    def section(self, section: Section) -> list[Change]:
        return [change for change in self.changes if change.section == section]

    @property
    def exit_code(self) -> int:
        """A regression is certain, so it outranks a case that could not be judged."""
        return 1 if self.section("Regressions") else 3 if self.section("Not played") else 0

    def markdown(self, *, whole: bool = False) -> str:
        sizes = Counter(change.section for change in self.changes)
        if not (sections := [section for section in SECTIONS if sizes[section]]):
            return "No changes.\n"
        summary = ", ".join(count(sizes[section], SECTIONS[section]) for section in sections)
        rows = [[plain(name), *_before_and_after(*scores)] for name, scores in self.scores.items()]
        checkers = [as_markdown(Table("Checkers", ["checker", *_FIGURES], rows, figures=True))] if rows else []
        tables = (_section(section, self.section(section), whole) for section in sections)
        return "\n".join([*checkers, f"{summary}.\n", *tables])


def compare(old: Results, new: Results, only: str | None = None) -> Comparison:
    """With `only`, the other checkers are left out."""
    names = sorted(name for name in old.checkers.keys() | new.checkers.keys() if only in (None, name))
    scores = {name: (old.checkers.get(name), new.checkers.get(name)) for name in names}
    return Comparison(scores, changes_between(old, new, names))


def by_cause(changes: Iterable[Change]) -> list[list[Change]]:
    """The commonest cause comes first."""
    causes: defaultdict[Change, list[Change]] = defaultdict(list)
    for change in changes:
        causes[change._replace(place="")].append(change)
    return sorted(causes.values(), key=len, reverse=True)


def _before_and_after(old: Score | None, new: Score | None) -> list[str]:
    pairs = ([str(figure(score)) if score else "-" for score in (old, new)] for figure in _FIGURES.values())
    return [was if was == now else f"{was} → {now}" for was, now in pairs]


def _section(title: Section, changes: list[Change], whole: bool) -> str:
    causes = by_cause(changes)
    shown = len(causes) if whole else MAX_CAUSES
    while True:
        table = Table(title, ["case", "what", "old", "new"], [_row(same, whole) for same in causes[:shown]])
        if rest := causes[shown:]:
            table.note = f"And {sum(map(len, rest))} more, from {count(len(rest), 'cause')}. --all lists them."
        text = as_markdown(table)
        if whole or len(text.encode()) <= MAX_SECTION:
            return text
        shown -= 1


def _row(same: list[Change], whole: bool) -> list[str]:
    limit = None if whole else MAX_CELL
    places = [plain(change.place, limit) for change in (same if whole else same[:MAX_EXAMPLES])]
    if len(places) < len(same):
        places.append(f"and {len(same) - len(places)} more")
    return ["\n".join(places), *(plain(cell, limit) for cell in (same[0].what, same[0].old, same[0].new))]
