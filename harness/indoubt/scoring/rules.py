"""What a finding counts as.

| A finding                                                    | Counts as                                        |
| cites one wrong intent only, and its kind is that outcome    | a catch                                          |
| the same, with another kind                                  | nothing                                          |
| cites an intent that is fine, or more than one               | a false alarm, once for each case and kind       |
| cites nothing, in a case with one intent                     | as if it cited that intent                       |
| cites nothing, in a case with several                        | `unsure` if one is wrong, else a false alarm     |
| `unsure`                                                     | neither a catch nor a false alarm                |
"""

from collections.abc import Mapping
from typing import Literal

from indoubt.recording import WRONG, LiveFinding, Outcome
from indoubt.scoring.answers import Answer
from indoubt.scoring.results import Mark

ANY = "any"
"""The kind of a live checker's flag, which matches every wrong outcome."""

Verdict = Literal["catch", "wrong kind", "false alarm", "unsure"]


def weigh(
    finding: LiveFinding, outcomes: Mapping[str, Outcome], owners: Mapping[str, str | None]
) -> tuple[Verdict, str | None]:
    """The verdict, and the wrong intent that the finding points at."""
    if finding.kind == "unsure":
        return "unsure", None
    if not finding.cites and len(outcomes) > 1:
        return "false alarm" if WRONG.isdisjoint(outcomes.values()) else "unsure", None
    cited = {owners.get(item) for item in finding.cites} or set(outcomes)
    intent = cited.pop() if len(cited) == 1 else None
    if intent is None or outcomes.get(intent) not in WRONG:
        return "false alarm", None
    return "catch" if finding.kind in (outcomes[intent], ANY) else "wrong kind", intent


def mark(answer: Answer, outcomes: Mapping[str, Outcome], owners: Mapping[str, str | None]) -> Mark:
    findings = [] if answer.error else answer.findings
    weighed = [(finding.kind, *weigh(finding, outcomes, owners)) for finding in findings]
    caught = {intent for _, verdict, intent in weighed if verdict == "catch"}
    wrong = sorted(intent for intent, outcome in outcomes.items() if outcome in WRONG)
    return Mark(
        caught=[intent for intent in wrong if intent in caught],
        missed=[intent for intent in wrong if intent not in caught],
        false_alarms=sorted({kind for kind, verdict, _ in weighed if verdict == "false alarm"}),
        unsure=any(verdict == "unsure" for _, verdict, _ in weighed),
        error=bool(answer.error),
    )
