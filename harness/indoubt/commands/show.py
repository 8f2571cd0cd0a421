from pathlib import Path

import click

from indoubt.commands import options
from indoubt.errors import BadInput


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.argument("wanted", metavar="CASE")
@options.checkers
@options.checker_timeout
def show(folder: Path, wanted: str, checkers: tuple[str, ...], checker_timeout: float) -> None:
    """Explain one case: timeline, truth and findings.

    CASE is an id such as slow-credit/retry/default, or a part that only one id has.
    """
    from indoubt.report.case import circumstances, differences_table, findings_table, timeline_table, truth_table
    from indoubt.report.saved import RESULTS, read_findings, read_recording, read_results
    from indoubt.report.shards import gather
    from indoubt.report.terminal import draw, say
    from indoubt.report.timeline import timeline
    from indoubt.scoring.evidence import views_of
    from indoubt.scoring.pool import open_pool
    from indoubt.scoring.score import answers_to, explain, judged
    from indoubt.scoring.specs import without_live
    from indoubt.text import plain

    specs = without_live(checkers)
    _, paths = gather([(folder, read_results(folder / RESULTS))])
    chosen = choose(wanted, sorted(paths), folder)
    recording, saved = read_recording(paths[chosen], chosen), read_findings(folder)
    case, truths = judged(recording)
    if case.status != "played":
        say(plain(f"{case.id} is {case.status}: {case.reason}"))
        draw(timeline_table(timeline(recording)))
        return
    views = views_of(recording, truths)
    with open_pool(specs, checker_timeout, [saved]) as pool:
        answers = (saved.cases[chosen].answers if chosen in saved.cases else {}) | answers_to(
            recording, case, views, pool
        )

    explained = explain(recording, answers)
    say(plain(f"{case.id}: {recording.title}"), "bold")
    for line in circumstances(case, recording):
        say(plain(line))
    draw(timeline_table(timeline(recording, views.request_ids, views.transaction_ids, truths)))
    draw(truth_table(truths, explained.report_ids))
    draw(differences_table(truths, recording))
    for line in [*(f"Probe {name}: {value}" for name, value in case.probes.items()), *case.unexpected]:
        say(plain(line, 400))
    draw(findings_table(explained, answers))
    for name, answer in sorted(answers.items()):
        for verb, text in (("printed", answer.printed), ("raised", answer.traceback)):
            if text:
                say(f"\n{plain(name)} {verb}", "bold")
                say(text)


def choose(wanted: str, cases: list[str], folder: Path) -> str:
    from difflib import get_close_matches

    matches = [wanted] if wanted in cases else [case for case in cases if wanted in case]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise BadInput(f'{folder}: "{wanted}" is in {len(matches)} case ids. Name one, such as {matches[0]}')
    close = get_close_matches(wanted, cases, n=1)
    way_out = f'Did you mean "{close[0]}"?' if close else "results.md lists them all"
    raise BadInput(f'{folder}: no case "{wanted}". {way_out}')
