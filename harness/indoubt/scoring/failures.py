"""Groups a checker's errors by cause, so that one exception is told once however many cases it spoils."""

import re
from pathlib import PurePath

from indoubt.scoring.answers import Answer, Findings
from indoubt.scoring.results import Failure

DID_NOT_WATCH = Answer(error="it did not watch")
"""A live checker may have been given to only some of the shards."""

_FRAME = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)
_PARTICULARS = re.compile(r"'[^']*'|\d+(?:\.\d+)?")


def failures_of(checker: str, cases: list[str], findings: Findings) -> list[Failure]:
    """Given the cases on which it erred. The commonest comes first, in the words of its first case."""
    causes: dict[tuple[str, str], Failure] = {}
    for case in cases:
        answer = findings.cases[case].answers.get(checker, DID_NOT_WATCH)
        message, frames = answer.error or "", _FRAME.findall(answer.traceback)
        where = f"{PurePath(frames[-1][0]).name}:{frames[-1][1]}" if frames else ""
        cause = message.partition(":")[0] if frames else _PARTICULARS.sub("", message)
        causes.setdefault((cause, where), Failure(message=message, where=where, cases=[])).cases.append(case)
    return sorted(causes.values(), key=lambda failure: -len(failure.cases))
