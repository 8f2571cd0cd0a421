"""A case or a sweep's run as the page's script gets it. All of it is bounded, and every cut says so."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate
from typing import Literal

from msgspec import Struct, field

from indoubt.recording import WRONG, Outcome, Reported
from indoubt.report.table import Table
from indoubt.report.timeline import Step
from indoubt.text import count, plain, plain_sql

MAX_TEXT = 400
MAX_ROWS = 40
MAX_LINES = 24
MAX_VERDICTS = 6
STEPS_IN_A_CASE = range(40, 301)
STEPS_IN_A_PAGE = 100_000

Tone = Literal["wrong", "doubt", "fine"]

_MEANINGS = {
    "once": "It committed exactly once.",
    "none": "Nothing committed.",
    "in-doubt": "Nothing committed twice, but the caller does not know what happened.",
    "duplicate": "It was meant to commit once, and some of it committed again.",
    "lost": "Nothing of it is on the server.",
    "unreported": "It committed.",
    "partial": "Only part of it committed.",
    "misreported": "What committed is not what was intended.",
}
_ROUTINE = ("request", "reply", "commit", "answer", "event")


class Verdict(Struct):
    outcome: str
    tone: Tone
    text: str
    intent: str = ""


class Entry(Struct, omit_defaults=True):
    id: str
    """What a link names."""
    name: str
    title: str
    facets: dict[str, list[str]]
    """By filter, the choices that keep it in the list."""
    verdicts: list[Verdict]
    facts: list[str] = field(default_factory=list)
    steps: list[Step | int] = field(default_factory=list)
    """A number stands for that many steps that were cut."""
    tables: list[Table] = field(default_factory=list)


def tone(outcome: str) -> Tone:
    return "wrong" if outcome in WRONG else "fine" if outcome in ("once", "none") else "doubt"


def verdict(outcome: Outcome, applied: int, reported: Reported, intent: str = "") -> Verdict:
    meaning = _MEANINGS[outcome]
    if outcome == "duplicate" and applied > 1:
        meaning = f"It was meant to commit once, and committed {applied} times."
    return Verdict(outcome, tone(outcome), f'{meaning} The caller reported "{reported}".', clip(intent))


def few_verdicts(verdicts: list[Verdict]) -> list[Verdict]:
    """The worst come first, and those that do not fit are counted by outcome."""
    ordered = sorted(verdicts, key=lambda each: (each.outcome != "duplicate", each.tone != "wrong", each.tone))
    rest = Counter(each.outcome for each in ordered[MAX_VERDICTS:])
    counted = [Verdict(outcome, tone(outcome), f"{count(n, 'more intent')}.") for outcome, n in rest.items()]
    return [*ordered[:MAX_VERDICTS], *counted]


def clip(text: str, written: Callable[[str], str] = plain) -> str:
    if len(text) <= MAX_TEXT:
        return written(text)
    return f"{written(text[:MAX_TEXT])} [{count(len(text) - MAX_TEXT, 'more character')} cut]"


def few_lines(lines: Iterable[str]) -> list[str]:
    given = list(lines)
    cut = [f"[{count(len(given) - MAX_LINES, 'more line')} cut]"] if len(given) > MAX_LINES else []
    return [*map(clip, given[:MAX_LINES]), *cut]


def few_rows(table: Table) -> Table:
    """For a table whose text is already plain."""
    rows = [
        [cell if len(cell) <= MAX_TEXT else "\n".join(few_lines(cell.split("\n"))) for cell in row]
        for row in table.rows[:MAX_ROWS]
    ]
    note = f"[{count(len(table.rows) - MAX_ROWS, 'more row')} cut]" if len(table.rows) > MAX_ROWS else table.note
    return Table(table.title, table.columns, rows, note)


def few_steps(steps: Sequence[Step], wrong_intents: Collection[str], cases: int) -> list[Step | int]:
    """Keeps those nearest to what went wrong. The more cases a page has, the fewer steps each may have."""
    limit = min(max(STEPS_IN_A_PAGE // cases, STEPS_IN_A_CASE[0]), STEPS_IN_A_CASE[-1])
    kept = range(len(steps)) if len(steps) <= limit else _nearest(steps, wrong_intents, limit)
    shown: list[Step | int] = []
    expected = 0
    for index in kept:
        if index > expected:
            shown.append(index - expected)
        shown.append(_clipped(steps[index]))
        expected = index + 1
    return shown + [len(steps) - expected] * (expected < len(steps))


def _nearest(steps: Sequence[Step], wrong_intents: Collection[str], limit: int) -> list[int]:
    def weight(step: Step) -> int:
        if step.kind not in _ROUTINE:
            return 0
        if step.kind == "commit" and step.intent in wrong_intents:
            return 1 if step.excess else 3
        return len(steps)

    def spread(weights: Iterable[int]) -> list[int]:
        return list(accumulate(weights, lambda before, own: min(before + 1, own)))

    distances = spread(reversed(spread(map(weight, steps))))[::-1]
    return sorted(sorted(range(len(steps)), key=distances.__getitem__)[:limit])


def _clipped(step: Step) -> Step:
    step.at, step.intent = round(step.at, 3), step.intent and clip(step.intent)
    step.text = clip(step.text, plain_sql if step.kind == "request" else plain)
    step.details = tuple(map(clip, step.details))
    return step
