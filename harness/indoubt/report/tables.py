"""The tables of a run, for any renderer to draw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from indoubt.recording import WRONG, Attempt, Intent
from indoubt.report.grids import LEGEND, Cell, Grid
from indoubt.report.table import Table
from indoubt.scoring.results import LIVE, CaseResult, IntentResult, Mark, Results, Score, Tally
from indoubt.text import count, plain

MAX_FAULTS = 6
"""A caller that met more, and went wrong under each, does not list them."""
MAX_INTENTS = 6
"""A case with more shows only those that met a fault or did not end as `once`."""


def summary(results: Results) -> str:
    statuses = Counter(case.status for case in results.cases)
    outcomes = [intent.outcome for case in results.cases for intent in case.intents.values()]
    duplicates = outcomes.count("duplicate")
    parts = [f"{count(statuses.pop('played', 0), 'case')} played"]
    parts += [f"{number} {status}" for status, number in sorted(statuses.items())]
    parts += [count(duplicates, "duplicate")]
    parts += [count(sum(outcome in WRONG for outcome in outcomes) - duplicates, "other wrong outcome")]
    if failed := sum(bool(case.unexpected) for case in results.cases):
        parts.append(f"{failed} not as expected")
    return ", ".join(parts) + "."


def outcomes(title: str, cases: Iterable[tuple[CaseResult, Sequence[Intent]]]) -> Table:
    table = Table(title, ["case", "what each attempt saw", "outcome"])
    for case, intents in cases:
        if case.status != "played":
            table.rows.append([plain(case.id), plain(case.reason or ""), case.status])
            continue
        story, verdicts = [], []
        shown = [
            intent
            for intent in intents
            if len(intents) <= MAX_INTENTS or intent.faults or case.intents[intent.name].outcome != "once"
        ]
        for intent in shown:
            label = f"{intent.name} " if len(intents) > 1 else ""
            for number, attempt in enumerate(intent.attempts, 1):
                story += _attempt(f"{label}{number}", attempt)
            truth = case.intents[intent.name]
            times = times_committed(truth, intent)
            verdicts.append(f"{label}{truth.outcome}" + (f" ×{times}" if times > 1 else ""))
        if rest := len(intents) - len(shown):
            verdicts.append(f"{count(rest, 'intent')} once")
        verdicts += _probes(case.probes)
        table.rows.append([plain(case.id), "\n".join(map(plain, story)), "\n".join(map(plain, verdicts))])
    return table


def times_committed(truth: IntentResult, intent: Intent) -> int:
    """How often a duplicate committed, or 0 if that is not known.

    `applied` counts copies of the effect, and one commit that changes 301 rows in place of one makes 301 of those.
    """
    return truth.applied if truth.outcome == "duplicate" and truth.applied <= len(intent.attempts) else 0


def _attempt(label: str, attempt: Attempt) -> list[str]:
    saw = ("waited on a lock, then " if attempt.waited else "") + attempt.saw
    return ["; ".join([f"{label}: {saw}", *_probes(attempt.probes)]), *(f"log: {line[:200]}" for line in attempt.log)]


def _probes(probes: dict[str, str]) -> list[str]:
    return [f"{name} {value[:60]}" for name, value in probes.items()]


def fault_grid(grid: Grid) -> Table:
    """Faults run down the side for configs, which are few, and across the top for callers."""

    def cell(name: str, fault: str) -> str:
        return str(grid.cells.get((name, fault), "-"))

    if grid.across == "config":
        columns = ["fault", *grid.names]
        rows = [[fault, *(cell(name, fault) for name in grid.names)] for fault in grid.faults]
    else:
        columns = [grid.across, *grid.faults, "ended in doubt"]
        rows = [[name, *(cell(name, fault) for fault in grid.faults), _doubt(grid.totals[name])] for name in grid.names]
    return Table(f"{grid.across.capitalize()} × fault", columns, rows, f"{LEGEND} {grid.scope}", figures=True)


def _doubt(total: Cell) -> str:
    return f"{total.outcomes['in-doubt']}/{total.cases}"


def open_windows(grid: Grid) -> Table:
    """The caller grid, cut down to fit a terminal."""
    table = Table("Callers", ["caller", "cases", "dup", "wrong", "doubt", "went wrong under"])
    table.note = (
        "Cases with a duplicate, with any wrong outcome, and left in doubt. Not every caller meets every fault: "
        f"results.md and report.html have the whole grid. {grid.scope}"
    )
    for name in grid.names:
        total = grid.totals[name]
        met = [fault for fault in grid.faults if (name, fault) in grid.cells]
        wrong = [fault for fault in met if grid.cells[name, fault].wrong]
        under = "every fault that it met" if wrong == met and len(met) > MAX_FAULTS else ", ".join(wrong) or "-"
        figures = [total.cases, total.outcomes["duplicate"], total.wrong, total.outcomes["in-doubt"]]
        table.rows.append([plain(name), *map(str, figures), under])
    return table


def ranking(results: Results) -> dict[tuple[str, ...], list[tuple[int | None, str]]]:
    """Ranks and names for each set of views, the fewest views first and live checkers last. Equals share a rank."""
    groups: defaultdict[tuple[str, ...], list[tuple[int | None, str]]] = defaultdict(list)
    for name, score in sorted(results.checkers.items(), key=lambda item: (-item[1].points, item[0])):
        groups[tuple(score.sees)].append((results.rank_of(name), name))
    return dict(sorted(groups.items(), key=lambda item: (item[0] == (LIVE,), len(item[0]), item[0])))


def leaderboard(results: Results) -> Table:
    erring = ((plain(name), score.errors) for name, score in results.checkers.items() if score.errors)
    errors = "".join(f"{name} failed with an error on {count(number, 'case')}. " for name, number in erring)
    headline = ["score", "dups caught", "false alarms", "prec.", "recall"]
    table = Table(
        "Checkers",
        ["checker", *headline, "others caught", "cannot be told", "unsure"],
        note=f"{errors}The score is duplicates caught less false alarms. Precision and recall are for duplicates. A "
        "checker ranks behind each that sees no more and scores better, and has no rank if saying nothing scores as "
        'well. A mistake "cannot be told" where another case reads the same in its views and has another truth.',
        figures=True,
    )
    for sees, ranked in ranking(results).items():
        table.rows.append([LIVE if sees == (LIVE,) else f"sees {'+'.join(sees) or 'nothing'}"])
        table.rows += [[f"{rank or '-'} {plain(name)}", *_figures(results.checkers[name])] for rank, name in ranked]
    return table


def _figures(score: Score) -> list[str]:
    caught = score.duplicates.caught
    shares = [_percent(caught, caught + score.false_alarms), _percent(caught, score.duplicates.total)]
    headline = [str(score.points), fraction(score.duplicates), str(score.false_alarms), *shares]
    return [*headline, fraction(score.others), str(score.cannot_be_told), str(score.unsure)]


def _percent(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * part // whole}%" if whole else "-"


def fraction(tally: Tally) -> str:
    return f"{tally.caught}/{tally.total}"


def live_checkers(results: Results) -> Table:
    table = Table("Live checkers", ["checker", "prevented", "effect", "record"], figures=True)
    table.note = (
        "Catches that it kept from going wrong, cases where its account equals what committed, and cases where the "
        "check of its record passed."
    )
    played = sum(case.status == "played" for case in results.cases)
    for _, name in ranking(results).get((LIVE,), ()):
        marks = results.checkers[name].cases.values()
        right = [sum(mark.effect for mark in marks), sum(mark.record for mark in marks)]
        prevented = sum(len(mark.prevented) for mark in marks)
        table.rows.append([plain(name), str(prevented), *(f"{number}/{played}" for number in right)])
    return table


def families(results: Results) -> Table:
    names = [name for ranked in ranking(results).values() for _, name in ranked]
    found = sorted({family for score in results.checkers.values() for family in score.families})
    table = Table("Checkers by family", ["family", *names], figures=True)
    table.note = "Wrong intents caught, with false alarms in brackets."
    for family in found:
        totals = [results.checkers[name].families[family] for name in names]
        table.rows.append([family or "-", *(f"{each.caught}/{each.wrong} ({each.false_alarms})" for each in totals)])
    return table


def problems(results: Results) -> list[tuple[str, str]]:
    """Every failed expectation, and every case that was not played, by case."""
    found = [(case.id, text) for case in results.cases for text in case.unexpected]
    return found + [(case.id, f"{case.status}: {case.reason}") for case in results.cases if case.status != "played"]


def mistakes(mark: Mark, case: CaseResult) -> list[str]:
    return [
        *(["error"] if mark.error else []),
        *(f"missed {case.intents[intent].outcome} ({intent})" for intent in mark.missed),
        *(f"false alarm: {kind}" for kind in mark.false_alarms),
    ]
