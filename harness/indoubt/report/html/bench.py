"""The page of a bench: the leaderboard, the grids and every case."""

from collections.abc import Iterator, Sequence

from indoubt.recording import Recording
from indoubt.report import tables
from indoubt.report.case import circumstances, differences_table, findings_table, truth_table
from indoubt.report.grids import Grid, caller_grid, config_grid, fault_of
from indoubt.report.html.entries import Entry, Verdict, clip, few_lines, few_rows, few_steps, few_verdicts, verdict
from indoubt.report.html.page import page
from indoubt.report.saved import Scored
from indoubt.report.table import Table
from indoubt.report.timeline import timeline
from indoubt.scoring.results import CaseResult, Results
from indoubt.text import plain

EXAMPLE = "slow-credit/retry/default"


def bench_page(scored: Scored) -> Iterator[bytes]:
    results = scored.results
    grids = [config_grid(results.cases), caller_grid(results.cases)]
    entries = (_entry(case, scored.recording(case.id), scored, grids) for case in results.cases)
    doubled = [case.id for case in results.cases if "duplicate" in case.outcomes.values()]
    problems = [[clip(case), clip(text)] for case, text in tables.problems(results)]
    return page(
        "bench.html",
        entries,
        run=results.run,
        summary=tables.summary(results),
        example=EXAMPLE if EXAMPLE in doubled else next(iter(doubled), None),
        problems=few_rows(Table("Problems", ["case", "problem"], problems)),
        leaderboard=tables.leaderboard(results),
        live=tables.live_checkers(results),
        families=tables.families(results),
        grids=[(grid, tables.fault_grid(grid)) for grid in grids if grid.cells],
    )


def _entry(case: CaseResult, recording: Recording, scored: Scored, grids: Sequence[Grid]) -> Entry:
    facets: dict[str, list[str]] = {
        "family": [plain(case.family)],
        "caller": [plain(case.caller)],
        "config": [plain(case.config)],
        "fault": [plain(fault_of(case))],
        "outcome": sorted({str(intent.outcome) for intent in case.intents.values()}) or [case.status],
        "checker": list(_mistakes(case, scored.results)),
        "grid": [f"{grid.across} × fault" for grid in grids if case.id in grid.counted],
    }
    judged = [(intent, case.intents[intent.name]) for intent in recording.intents if intent.name in case.intents]
    verdicts = [
        verdict(truth.outcome, tables.times_committed(truth, intent), truth.reported, intent.name)
        for intent, truth in judged
    ]
    entry = Entry(case.id, clip(case.id), clip(recording.title), facets, few_verdicts(verdicts))
    entry.facts = few_lines(_facts(case, recording))
    if case.status != "played":
        entry.verdicts = [Verdict(case.status, "doubt", clip(case.reason or ""))]
        entry.steps = few_steps(timeline(recording), (), len(scored.paths))
        return entry
    answers = said.answers if (said := scored.findings.cases.get(case.id)) else {}
    explained = scored.explain(recording, answers)
    truths = explained.truths
    steps = timeline(recording, explained.request_ids, explained.transaction_ids, truths)
    entry.steps = few_steps(steps, {name for name, truth in truths.items() if truth.wrong}, len(scored.paths))
    shown = (
        truth_table(truths, explained.report_ids),
        differences_table(truths, recording),
        findings_table(explained, answers),
    )
    entry.tables = [few_rows(table) for table in shown if table.rows]
    return entry


def _mistakes(case: CaseResult, results: Results) -> Iterator[str]:
    for name, score in results.checkers.items():
        if mark := score.cases.get(case.id):
            made = {"misses": mark.missed, "false alarms": mark.false_alarms, "errors": mark.error}
            yield from (f"{plain(name)}: {kind}" for kind, any_made in made.items() if any_made)


def _facts(case: CaseResult, recording: Recording) -> Iterator[str]:
    yield from (f"Not as expected: {text}" for text in case.unexpected)
    yield from (f"In the end, {name}: {value}" for name, value in case.probes.items())
    yield from circumstances(case, recording)
