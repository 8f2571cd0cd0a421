"""The tables that explain one case: what happened, the truth, and what each checker made of it."""

from collections.abc import Iterator, Mapping, Sequence

from indoubt.recording import Counts, Recording
from indoubt.report.table import Table
from indoubt.report.tables import mistakes
from indoubt.report.timeline import Step
from indoubt.scoring.answers import Answer
from indoubt.scoring.explanation import Explanation
from indoubt.scoring.results import CaseResult
from indoubt.text import count, plain, plain_sql
from indoubt.truth.describing import describe_counts, describe_differences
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
        written = plain_sql if step.kind == "request" else plain
        lines = [written(step.text, MAX_TEXT), *(plain(detail, MAX_TEXT) for detail in step.details)]
        if step.intent and step.kind not in ("reply", "lost-reply", "lost-request", "held"):
            label = f"[{plain(step.intent, MAX_TEXT)}{f', attempt {step.attempt}' if step.attempt else ''}]"
            if step.kind != "request":
                lines[0] += f" {label}"
            elif label != whose:
                whose = label
                lines.insert(0, label)
        text = "\n".join(lines)
        table.rows.append([f"{step.at:.3f}", str(step.connection or ""), step.lane, step.id or "", text])
    return table


def truth_table(truths: Mapping[str, Truth], ids: Mapping[str, str]) -> Table:
    table = Table("Truth", ["intent", "id", "outcome", "reported", "intended", "committed"])
    for name, truth in truths.items():
        effect = _counts(truth.effect) + (f"\n{count(truth.destroyed, 'commit')} destroyed" if truth.destroyed else "")
        table.rows.append(
            [plain(name), ids.get(name, ""), truth.outcome, truth.reported, _counts(truth.intended), effect]
        )
    return table


def differences_table(truths: Mapping[str, Truth], recording: Recording) -> Table:
    table = Table("Rows that differ", ["intent", "set against the clean run, or the claims"])
    for name, truth in truths.items():
        if truth.wrong and (lines := describe_differences(truth.differences, truth.intended, recording.tables)):
            table.rows.append([plain(name), "\n".join(map(plain, lines))])
    return table


def findings_table(explained: Explanation, answers: Mapping[str, Answer]) -> Table:
    table = Table("Findings", ["checker", "said", "result"])
    for name, answer in sorted(answers.items()):
        said = [
            f"{finding.kind}{' ' if finding.cites else ''}{', '.join(finding.cites)}"
            f"{': ' if finding.note else ''}{finding.note} [{counted_as}]"
            for finding, counted_as in zip(answer.findings[:MAX_FINDINGS], explained.counted_as[name], strict=False)
        ]
        if len(answer.findings) > MAX_FINDINGS:
            said.append(f"and {len(answer.findings) - MAX_FINDINGS} more")
        got = explained.marks[name]
        result = [f"{'prevented' if intent in got.prevented else 'caught'} {intent}" for intent in got.caught]
        result = [*result, *mistakes(got, explained.case)] or ["fine"]
        result += ["effect right"] * got.effect + ["record checked"] * got.record
        cells = [[name], said or [answer.error or "nothing"], result]
        table.rows.append(["\n".join(map(plain, lines)) for lines in cells])
    return table


def _counts(counts: Counts) -> str:
    return "\n".join(map(plain, describe_counts(counts))) or "nothing"
