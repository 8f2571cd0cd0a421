"""A sweep's result as text, for the terminal and for pytest alike, and as files."""

import shlex
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import msgspec

from indoubt.recording import Recording
from indoubt.report.folder import Content, OutputFolder
from indoubt.report.html.sweep import sweep_page
from indoubt.report.junit import Check, junit_xml
from indoubt.report.saved import recording_name
from indoubt.report.timeline import timeline
from indoubt.sweep.result import CLEAN, Problem, Run, Sweep
from indoubt.text import count, plain, plain_lines, plain_sql

WIDTH = 80
_STEPS_BEFORE, _STEPS_AFTER = 12, 24
_MOST_LISTED = 6
_MOST_NOT_COMPARED = 20
_OUTPUT_LINES = 8
_HEADINGS = {
    "duplicate": "a write committed more than once",
    "lost": "it reported success, and nothing committed",
    "unreported": "it reported failure, and the write committed",
    "partial": "only part of the work committed",
    "misreported": "something else committed than in the clean run",
}


def report(sweep: Sweep) -> str:
    """The verdict comes last, where a terminal leaves it in view."""
    runs = {run.point: run for run in sweep.runs}
    sections = [_problem(problem, runs[problem.points[0]], sweep) for problem in sweep.problems]
    sections += [_unjudged(sweep), _scope(sweep), _verdict(sweep)]
    return "\n\n".join(filter(None, ("\n".join(section) for section in sections)))


def describe_fault(run: Run) -> str:
    return f"{run.what_happens} ({run.fault})"


def _problem(problem: Problem, run: Run, sweep: Sweep) -> Iterator[str]:
    yield f"{problem.outcome.upper()}: {_HEADINGS[problem.outcome]}"
    yield _field("Fault", describe_fault(run))
    first, *others = plain_sql(run.request, 200).splitlines() or [""]
    yield _field("At", first)
    yield from (_wrapped(line, "    ") for line in others)
    yield ""
    yield from _timeline(sweep.recordings[run.point])
    yield ""
    yield "  Rows that differ:" if run.differences else "  The rows end as in the clean run."
    for line in map(plain_lines, run.differences):
        yield textwrap.fill(line, WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)
    yield ""
    yield from _printed(run.output)
    if problem.cause:
        yield _field("Likely cause", problem.cause)
        yield _field("Fix", problem.fix)
    if problem.ignore:
        yield "  If this is harmless, add:"
        yield f"    {_ignoring(problem.ignore)}"
    if others := problem.points[1:]:
        yield f"  The same at {count(len(others), 'more point')}:"
        yield from _listed(others)
    yield "  Reproduce:"
    yield f"    {plain_lines(problem.reproduce)}"


def _timeline(recording: Recording) -> Iterator[str]:
    steps = timeline(recording)
    moment = next((request.sent for request in recording.requests if request.fault), 0)
    struck = sum(step.at < moment for step in steps)
    start, end = max(0, struck - _STEPS_BEFORE), struck + _STEPS_AFTER
    yield "   seconds conn"
    if start:
        yield f"{'':16}({count(start, 'earlier step')})"
    for step in steps[start:end]:
        arrow = {"request": "->", "reply": "<-", "lost-request": "-x", "lost-reply": "x-", "commit": "=="}
        lead = f"  {step.at:8.3f} {step.connection or '':>4} {arrow.get(step.kind, ''):2} "
        text = step.text.removeprefix("reply: ")
        yield lead + plain(text.replace("COMMIT", "committed") if step.kind == "commit" else text, WIDTH - len(lead))
        yield from (" " * (len(lead) + 2) + plain(detail, WIDTH - len(lead) - 2) for detail in step.details)
    if len(steps) > end:
        yield f"{'':16}({count(len(steps) - end, 'later step')})"


def _unjudged(sweep: Sweep) -> Iterator[str]:
    by_reason: dict[str, list[Run]] = defaultdict(list)
    for run in sweep.runs:
        if run.reason:
            by_reason[run.reason].append(run)
    for reason, runs in by_reason.items():
        yield _wrapped(f"NOT JUDGED: {reason}.")
        yield from _listed([run.point for run in runs])
        yield from _printed(runs[0].output)
    yield from _printed(sweep.output)


def _scope(sweep: Sweep) -> Iterator[str]:
    if sweep.suggested_ignores:
        yield _wrapped("These look like records of attempts, which are meant to grow with each retry. If so, add:")
        yield f"    {_ignoring(sweep.suggested_ignores)}"
    if sweep.committed:
        more = [f"{len(sweep.committed) - _MOST_NOT_COMPARED} more"] * (len(sweep.committed) > _MOST_NOT_COMPARED)
        yield _wrapped(f"The clean run committed {', '.join([*sweep.committed[:_MOST_NOT_COMPARED], *more])}.")
    if sweep.written_twice:
        yield _wrapped(
            f"The clean run already makes the same write twice, in {', '.join(sweep.written_twice)}. "
            "It is taken as meant, so check that it is."
        )
    if names := sweep.not_compared:
        hidden = len(names) - _MOST_NOT_COMPARED
        shown = [*names[: _MOST_NOT_COMPARED - 3], f"{hidden} more", *names[-3:]] if hidden > 0 else names
        yield _wrapped(f"Not compared: {', '.join(shown)}.")


def _verdict(sweep: Sweep) -> Iterator[str]:
    summary = sweep.reason
    if sweep.runs:
        outcomes = Counter(run.outcome for run in sweep.runs)
        tally = ", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common())
        runs, requests = count(len(sweep.runs), "faulted run"), count(sweep.requests, "request")
        summary = f"{runs} of a program that sends {requests}: {tally}"
    # It is not wrapped, so that whoever looks for the verdict's line gets its limits too.
    limits = f"{'; '.join(sweep.limits)}." if sweep.limits else ""
    yield plain(f"{sweep.verdict}: {limits}") if limits else _wrapped(f"{sweep.verdict}: {summary}.")
    yield from [_wrapped(f"{summary}.", "  ")] * bool(limits)
    yield from (_wrapped(caveat, "  ") for caveat in sweep.caveats)


def _ignoring(names: list[str]) -> str:
    return plain(shlex.join(word for name in names for word in ("--ignore", name)))


def _printed(output: str) -> Iterator[str]:
    if output:
        yield "  The end of its output:"
        yield from (f"    {line[:200]}" for line in plain_lines(output).splitlines()[-_OUTPUT_LINES:])


def _listed(points: list[str]) -> Iterator[str]:
    yield from (f"    {point}" for point in points[:_MOST_LISTED])
    if len(points) > _MOST_LISTED:
        yield f"    and {len(points) - _MOST_LISTED} more"


def _field(name: str, text: str) -> str:
    return _wrapped(f"{name}: {text}", "  ")


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        plain(text), WIDTH, initial_indent=indent, subsequent_indent=f"{indent}  ", break_on_hyphens=False
    )


def _json(sweep: Sweep) -> bytes:
    paths = {"recordings": {point: recording_name(point) for point in sweep.recordings}}
    fields = msgspec.to_builtins(msgspec.structs.replace(sweep, recordings={}, truths={})) | paths
    return msgspec.json.format(msgspec.json.encode(fields), indent=1) + b"\n"


def _junit(sweep: Sweep) -> str:
    problems = {point: problem for problem in sweep.problems for point in problem.points}
    checks = [] if sweep.runs else [Check(sweep.subject, CLEAN, "error", sweep.reason or "", sweep.output)]
    for run in sweep.runs:
        check = Check(sweep.subject, run.point, detail=run.outcome)
        if problem := problems.get(run.point):
            check.state, check.message = "failure", f"{run.outcome}: {describe_fault(run)}"
            check.detail = "\n".join([run.request, *run.differences, problem.cause, problem.fix, problem.reproduce])
        elif run.reason:
            check.state, check.message, check.detail = "error", run.reason, run.output
        checks.append(check)
    return junit_xml("indoubt sweep", checks, sweep.seconds)


FILES: dict[str, Callable[[Sweep], Content]] = {"sweep.json": _json, "junit.xml": _junit, "report.html": sweep_page}


def write_files(folder: OutputFolder, sweep: Sweep) -> None:
    for name, render in FILES.items():
        folder.write(name, render(sweep))
    for point, recording in sweep.recordings.items():
        folder.write(recording_name(point), msgspec.json.encode(recording))
