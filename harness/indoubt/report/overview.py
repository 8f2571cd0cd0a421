"""What `bench` and `score` print when they are done."""

from indoubt.report import tables
from indoubt.report.grids import caller_grid, config_grid
from indoubt.report.saved import Scored
from indoubt.report.terminal import draw, draw_stacked, say
from indoubt.scoring.answers import Answer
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
    failures = scored.results.checkers[checker].failures
    for failure in failures[:MAX_FAILURES]:
        case = failure.cases[0]
        answer = scored.findings.cases[case].answers.get(checker, Answer())
        say("\n" + plain(f"{checker} failed on {count(len(failure.cases), 'case')}, first on {case}:"), "bold")
        say(answer.traceback or failure.message)
    if len(failures) > MAX_FAILURES:
        say(plain(f"{checker} also failed in {count(len(failures) - MAX_FAILURES, 'other way')}."))
