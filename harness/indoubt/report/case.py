"""The tables that explain one case: what happened, the truth, and what each checker made of it."""

from collections.abc import Iterator, Mapping, Sequence

from indoubt.recording import Counts, Recording
from indoubt.report.table import Table
from indoubt.report.tables import mistakes
from indoubt.report.timeline import Step
from indoubt.scoring.answers import Answer
from indoubt.scoring.evidence import Views
from indoubt.scoring.results import CaseResult
from indoubt.scoring.rules import mark, weigh
from indoubt.scoring.score import outcomes_of
from indoubt.text import count, plain
from indoubt.truth.judge import Truth

MAX_TEXT = 400
MAX_FINDINGS = 20


def circumstances(case: CaseResult, recording: Recording) -> Iterator[str]:
    for fault in case.faults or ():
        yield f"Fault on {fault.intent}: {fault.kind}{'' if fault.fired else ', which did not fire'}"
    for twin in recording.twins:
        yield f"Twin of {twin.case} in {'+'.join(twin.views)}"


def timeline_table(steps: Sequence[Step]) -> Table:
    table = Table("Timeline", ["at", "conn", "lane", "id", "what happened"])
    whose = None
    for step in steps:
        lines = [step.text, *step.details]
        if step.intent and step.kind not in ("reply", "lost-reply", "lost-request", "held"):
            label = f"[{step.intent}{f', attempt {step.attempt}' if step.attempt else ''}]"
            if step.kind != "request":
                lines[0] += f" {label}"
            elif label != whose:
                whose = label
                lines.insert(0, label)
        text = "\n".join(plain(line, MAX_TEXT) for line in lines)
        table.rows.append([f"{step.at:.3f}", str(step.connection or ""), step.lane, step.id or "", text])
    return table


def truth_table(truths: Mapping[str, Truth], views: Views) -> Table:
    table = Table("Truth", ["intent", "id", "outcome", "reported", "intended", "committed"])
    ids = {views.owners[report.id]: report.id for report in views.reports}
    for name, truth in truths.items():
        effect = _counts(truth.effect) + (f"\n{count(truth.destroyed, 'commit')} destroyed" if truth.destroyed else "")
        table.rows.append([plain(name), ids[name], truth.outcome, truth.reported, _counts(truth.intended), effect])
    return table


def findings_table(case: CaseResult, views: Views, answers: Mapping[str, Answer]) -> Table:
    table = Table("Findings", ["checker", "said", "result"])
    outcomes = outcomes_of(case)
    for name, answer in sorted(answers.items()):
        said = [
            f"{finding.kind}{' ' if finding.cites else ''}{', '.join(finding.cites)}"
            f"{': ' if finding.note else ''}{finding.note} [{weigh(finding, outcomes, views.owners)[0]}]"
            for finding in answer.findings[:MAX_FINDINGS]
        ]
        if len(answer.findings) > MAX_FINDINGS:
            said.append(f"and {len(answer.findings) - MAX_FINDINGS} more")
        got = mark(answer, outcomes, views.owners)
        result = [*(f"caught {intent}" for intent in got.caught), *mistakes(got, case)] or ["fine"]
        cells = [[name], said or [answer.error or "nothing"], result]
        table.rows.append(["\n".join(map(plain, lines)) for lines in cells])
    return table


def _counts(counts: Counts) -> str:
    lines = [plain(f"{table}: {number} {op}") for table, ops in counts.items() for op, number in ops.items()]
    return "\n".join(lines) or "nothing"
