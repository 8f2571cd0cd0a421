"""What `bench` and `score` print when they are done."""

from collections import defaultdict

from indoubt.report import tables
from indoubt.report.grids import caller_grid, config_grid
from indoubt.report.saved import Scored
from indoubt.report.terminal import draw, draw_stacked, say
from indoubt.scoring.answers import Answer
from indoubt.scoring.results import Results
from indoubt.text import count, plain

SMALL_RUN = 40
HEADLINE = "slow-credit"
MAX_FAILURES = 5


def print_outcomes(scored: Scored) -> None:
    cases = scored.results.cases
    is_small = len(cases) <= SMALL_RUN
    shown = [case for case in cases if is_small or case.scenario == HEADLINE]
    shown.sort(key=lambda case: (case.scenario, case.caller != "retry", case.caller, case.config != "default"))
    title = "Outcomes" if is_small else f"Outcomes of {HEADLINE} (results.md has every case)"
    draw_stacked(tables.outcomes(title, ((case, scored.intents(case.id)) for case in shown)))
    if not is_small:
        draw(tables.fault_grid(config_grid(cases)))
        draw(tables.open_windows(caller_grid(cases)))


def print_mistakes(results: Results, checker: str) -> None:
    marks = results.checkers[checker].cases
    found = {case.id: tables.mistakes(marks[case.id], case) for case in results.cases if case.id in marks}
    lines = [plain(f"{case}: {'; '.join(mistakes)}") for case, mistakes in found.items() if mistakes]
    say(f"\nMisses and false alarms of {plain(checker)}", "bold")
    say("\n".join(lines) or "None.")


def print_scores(scored: Scored) -> None:
    draw(tables.leaderboard(scored.results))
    draw(tables.live_checkers(scored.results))
    for checker in scored.results.checkers:
        _print_failures(scored, checker)
    if problems := tables.problems(scored.results):
        say("\nProblems", "bold")
        say("\n".join(plain(f"{case}: {problem}") for case, problem in problems))
    say(f"\n{tables.summary(scored.results)}")


def _print_failures(scored: Scored, checker: str) -> None:
    """Each way in which it failed is shown once, with the first case that reproduces it."""
    failures: defaultdict[str, list[tuple[str, Answer]]] = defaultdict(list)
    for case, said in sorted(scored.findings.cases.items()):
        if (answer := said.answers.get(checker)) and answer.error:
            frames = "".join(line for line in answer.traceback.splitlines() if line.startswith("  File "))
            failures[frames or answer.error].append((case, answer))
    for same in list(failures.values())[:MAX_FAILURES]:
        case, answer = same[0]
        say("\n" + plain(f"{checker} failed on {count(len(same), 'case')}, first on {case}:"), "bold")
        say(answer.traceback or answer.error or "")
    if len(failures) > MAX_FAILURES:
        say(plain(f"{checker} also failed in {count(len(failures) - MAX_FAILURES, 'other way')}."))
