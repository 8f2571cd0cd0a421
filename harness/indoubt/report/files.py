"""The files that `bench` and `score` write beside the recordings. A new one is a row of FILES."""

from collections.abc import Callable

import msgspec

from indoubt.report import tables
from indoubt.report.folder import Content, OutputFolder
from indoubt.report.grids import caller_grid, config_grid
from indoubt.report.html.bench import bench_page
from indoubt.report.junit import Check, junit_xml
from indoubt.report.saved import FINDINGS, RESULTS, Scored, results_json
from indoubt.report.table import Table, as_markdown
from indoubt.scoring.results import CaseResult, Score
from indoubt.text import count


def results_markdown(scored: Scored) -> str:
    results = scored.results
    sections = [
        Table("Problems", ["case", "problem"], [list(problem) for problem in tables.problems(results)]),
        tables.leaderboard(results),
        tables.live_checkers(results),
        tables.families(results),
        tables.fault_grid(config_grid(results.cases)),
        tables.fault_grid(caller_grid(results.cases)),
        tables.outcomes("Outcomes", ((case, scored.intents(case.id)) for case in results.cases)),
    ]
    heading = f"# indoubt results\n\n{tables.summary(results)}\n"
    return "\n".join([heading, *(as_markdown(section) for section in sections if section.rows)])


def results_junit(scored: Scored) -> str:
    results = scored.results
    erring = [_failed_checker(name, score) for name, score in results.checkers.items() if score.errors]
    return junit_xml("indoubt bench", [*map(_check, results.cases), *erring], results.run.seconds)


def _failed_checker(name: str, score: Score) -> Check:
    causes = (f"{each}: {count(len(each.cases), 'case')}, first {each.cases[0]}" for each in score.failures)
    message = f"it failed on {count(score.errors, 'case')}: {score.failures[0]}"
    return Check("checkers", name, "failure", message, "\n".join(causes))


def _check(case: CaseResult) -> Check:
    """A duplicate that the scenario sets out to make is a pass."""
    group = case.family or "scenarios"
    if case.status != "played":
        return Check(group, case.id, "skipped" if case.status == "skipped" else "error", case.reason or "")
    detail = "\n".join(f"{name}: {intent.outcome}" for name, intent in case.intents.items())
    return Check(group, case.id, "failure" if case.unexpected else "passed", "; ".join(case.unexpected), detail)


FILES: dict[str, Callable[[Scored], Content]] = {
    RESULTS: lambda scored: results_json(scored.results),
    FINDINGS: lambda scored: msgspec.json.encode(scored.findings, order="sorted"),
    "results.md": results_markdown,
    "junit.xml": results_junit,
    "report.html": bench_page,
}


def write_files(folder: OutputFolder, scored: Scored) -> None:
    for name, render in FILES.items():
        folder.write(name, render(scored))
