"""Rewrites the README's tables from the baselines. Each stands between `<!-- NAME -->` and `<!-- /NAME -->`."""

import re

from indoubt import bundled
from indoubt.report import tables
from indoubt.report.grids import caller_grid
from indoubt.report.saved import read_results
from indoubt.report.table import Table, as_markdown
from indoubt.scoring.results import Results

README = bundled.ROOT / "README.md"
CONFIGS = ["default", "connection-check", "statement-timeout", "keepalive"]
MATRIX = {
    "slow-credit": "killed, 1.5 s write",
    "blackholed-credit": "silent link, 1.5 s",
    "blackholed-long-credit": "silent link, 5 s",
    "lost-reply-credit": "reply lost, 0.1 s",
    "cancelled-credit": "cancelled, 1.5 s",
}


def matrix(results: Results) -> Table:
    cases = {case.id: case for case in results.cases}

    def cell(scenario: str, config: str) -> str:
        case = cases[f"{scenario}/retry/{config}"]
        return f"{case.probes['balance']} {case.intents['credit'].outcome}"

    rows = [[config, *(cell(scenario, config) for scenario in MATRIX)] for config in CONFIGS]
    return Table("", ["config", *MATRIX.values()], rows)


def rewritten(readme: str) -> str:
    results = read_results(bundled.ROOT / "results/baseline")
    drawn = {
        "matrix": matrix(results),
        "checkers": tables.leaderboard(results),
        "callers": tables.fault_grid(caller_grid(results.cases)),
    }
    texts = {name: as_markdown(table).split("\n", 2)[2] for name, table in drawn.items()}
    texts["matrix"] = texts["matrix"].replace("700 duplicate", "**700 duplicate**")
    texts["summary"] = tables.summary(results) + "\n"
    if "<!-- generated -->" in readme:
        generated = read_results(bundled.ROOT / "results/baseline-generated")
        leaderboard = as_markdown(tables.leaderboard(generated)).split("\n", 2)[2]
        texts["generated"] = f"{tables.summary(generated)}\n\n{leaderboard}"
    return re.sub(
        r"(?s)<!-- (\w+) -->.*?<!-- /\1 -->", lambda m: f"<!-- {m[1]} -->\n{texts[m[1]]}<!-- /{m[1]} -->", readme
    )


if __name__ == "__main__":
    README.write_text(rewritten(README.read_text()))
