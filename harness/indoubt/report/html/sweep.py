"""The page of a sweep: the verdict, the failures by cause, and every run."""

from collections import Counter
from collections.abc import Iterator

from indoubt.recording import Recording
from indoubt.report.case import truth_table
from indoubt.report.html.entries import MAX_LINES, Entry, Verdict, clip, few_lines, few_rows, few_steps, verdict
from indoubt.report.html.page import page
from indoubt.report.table import Table
from indoubt.report.timeline import timeline
from indoubt.sweep.result import CLEAN, Run, Sweep
from indoubt.text import plain_sql
from indoubt.truth.judge import Truth

MAX_POINTS = 12


def sweep_page(sweep: Sweep) -> Iterator[bytes]:
    entries = [
        _entry(run, sweep.recordings.get(run.point), sweep.truths.get(run.point), len(sweep.runs)) for run in sweep.runs
    ]
    if clean := sweep.recordings.get(CLEAN):
        about = Verdict(CLEAN, "fine", "The run with no fault, with which the others are compared.")
        steps = few_steps(timeline(clean), (), 1)
        entries.insert(0, Entry(CLEAN, CLEAN, "", {"fault": [], "outcome": [CLEAN]}, [about], steps=steps))
    return page(
        "sweep.html",
        entries,
        sweep=sweep,
        tally=Counter(run.outcome for run in sweep.runs).most_common(),
        runs={run.point: run for run in sweep.runs},
        unjudged=Counter(run.reason for run in sweep.runs if run.reason),
        clip=clip,
        few_lines=few_lines,
        output=few_lines(_last_lines(sweep.output)),
        max_points=MAX_POINTS,
    )


def _entry(run: Run, recording: Recording | None, truth: Truth | None, runs: int) -> Entry:
    if run.outcome == "inconclusive":
        told = Verdict(run.outcome, "doubt", clip(run.reason or ""))
    else:
        # One commit that changes 301 rows in place of one makes 301 copies, and is still one commit.
        times = run.applied if recording and (run.applied or 0) <= len(recording.transactions) else 0
        told = verdict(run.outcome, times or 0, run.reported or "unknown")
    facets = {"fault": [run.fault], "outcome": [str(run.outcome)]}
    entry = Entry(run.point, clip(run.point), clip(f"{run.fault} at {run.request}", plain_sql), facets, [told])
    if recording:
        truths = {recording.intents[0].name: truth} if truth else {}
        entry.steps = few_steps(timeline(recording, truths=truths), truths, runs)
        if truths:
            entry.tables.append(few_rows(truth_table(truths, {})))
    for title, lines in (("Rows that differ", run.differences), ("The end of its output", _last_lines(run.output))):
        if lines:
            entry.tables.append(Table(title, [], [["\n".join(few_lines(lines))]]))
    return entry


def _last_lines(output: str) -> list[str]:
    return output.splitlines()[-MAX_LINES:]
