"""All the checkers of a run, asked about one case at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import get_args

import msgspec

from indoubt import Kind, bundled
from indoubt.recording import View
from indoubt.scoring.answers import Answer, CaseFindings, Findings
from indoubt.scoring.checker import Checker
from indoubt.scoring.evidence import Views
from indoubt.scoring.results import RESULTS_FORMAT
from indoubt.scoring.rules import ANY
from indoubt.scoring.specs import Spec

_SILENT = Answer()  # most answers are, and they share this one


class CheckerPool:
    """A built-in checker's earlier answer stands while neither its code nor the evidence has changed."""

    def __init__(self, checkers: Sequence[Checker], earlier: Sequence[Findings]) -> None:
        self.checkers = checkers
        package = Path(__file__).parents[1]
        code = [
            *bundled.CHECKERS.glob("*.py"),
            *package.glob("toolkit/*.py"),
            *package.glob("reconciler/*.py"),
            package / "sql.py",
        ]
        source = _digest(*(path.read_bytes() for path in sorted(code)))
        self.findings = Findings(format=RESULTS_FORMAT, source=source)
        current = [findings for findings in earlier if findings.source == source]
        self._earlier = {case: said for findings in current for case, said in findings.cases.items()}
        self._known = {name: sees for findings in current for name, sees in findings.built_in.items()}
        self._fresh = [checker for checker in checkers if checker.spec.typed or checker.spec.name not in self._known]

    def start(self) -> None:
        for checker in self._fresh:
            checker.start()

    def wait_until_loaded(self) -> None:
        """Raises BadInput if a checker does not load."""
        for checker in self.checkers:
            if checker in self._fresh:
                checker.wait_until_loaded()
            else:
                checker.sees = self._known[checker.spec.name]
            if not checker.spec.typed:
                self.findings.built_in[checker.spec.name] = checker.sees

    def answers(self, case: str, views: Views, live: Mapping[str, Answer]) -> dict[str, Answer]:
        """By checker. Live checkers have already given theirs."""
        encoded = views.encoded()
        evidence = _digest(*(bytes(view) for view in encoded.values()))
        answers = self._still_standing(case, evidence) | dict(live)
        asked = [checker for checker in self.checkers if checker.spec.name not in answers]
        for checker in asked:
            checker.ask(encoded)
        for checker in asked:
            answers[checker.spec.name] = vetted(checker.answer(), views, checker.sees)
        self.findings.cases[case] = CaseFindings(evidence=evidence, answers=answers)
        return answers

    def _still_standing(self, case: str, evidence: str) -> dict[str, Answer]:
        earlier = self._earlier.get(case)
        if earlier is None or earlier.evidence != evidence:
            return {}
        names = self.findings.built_in.keys() & self._known.keys()
        return {name: answer for name, answer in earlier.answers.items() if name in names and not answer.error}


@contextmanager
def open_pool(specs: Sequence[Spec], seconds: float, earlier: Sequence[Findings] = ()) -> Iterator[CheckerPool]:
    with start_pool(specs, seconds, earlier) as pool:
        pool.wait_until_loaded()
        yield pool


@contextmanager
def start_pool(specs: Sequence[Spec], seconds: float, earlier: Sequence[Findings] = ()) -> Iterator[CheckerPool]:
    """The checkers load while the caller does something else. Live ones are left out: they answer during play."""
    checkers = [Checker(spec, seconds) for spec in specs if spec.how != "command"]
    with ExitStack() as stack:
        for checker in checkers:
            stack.callback(checker.stop)
        pool = CheckerPool(checkers, earlier)
        pool.start()
        yield pool


def vetted(answer: Answer, views: Views, sees: Sequence[View]) -> Answer:
    """An answer that cites what its checker was never shown is an error, not a lucky guess."""
    if not answer.findings:
        return _SILENT if answer == _SILENT else answer
    shown = {item.id for view in sees for item in getattr(views, view)}
    for finding in answer.findings:
        if finding.kind not in (*get_args(Kind), ANY):
            return msgspec.structs.replace(answer, findings=[], error=f"unknown kind {finding.kind!r}")
        if unknown := [cited for cited in finding.cites if cited not in shown]:
            return msgspec.structs.replace(
                answer, findings=[], error=f"it cites {unknown[0]!r}, not an id in its views"
            )
    return answer


def _digest(*parts: bytes) -> str:
    return sha256(b"\0".join(parts)).hexdigest()[:16]
