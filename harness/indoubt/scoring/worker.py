"""The process in which one checker runs: `python -m indoubt.scoring.worker file|module TARGET SECONDS`.

The checker's module is run afresh for each case, so that no answer depends on the cases before it.
"""

import importlib.util
import io
import os
import signal
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, get_args

import msgspec

from indoubt import Evidence, Finding, Kind, View
from indoubt.recording import LiveFinding
from indoubt.scoring.answers import MAX_FINDINGS, MAX_NOTE, Answer, Loaded, Question

MAX_PRINTED = 10_000


class Misuse(Exception):
    """The checker broke the interface. The message says it all, so no traceback is shown."""


class Printed(io.RawIOBase):
    """Stands in for the terminal, and keeps the start of what is written."""

    kept = b""
    size = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.kept += bytes(data[: MAX_PRINTED - len(self.kept)])
        self.size += len(data)
        return len(data)


class Source:
    def __init__(self, how: str, target: str) -> None:
        spec: ModuleSpec | None
        if how == "file":
            # Last on the path, so that a neighbour called json.py hides nothing.
            sys.path.append(str(Path(target).parent))
            spec = importlib.util.spec_from_loader("_checker", SourceFileLoader("_checker", target))
        else:
            sys.path.append(str(Path.cwd()))
            spec = importlib.util.find_spec(target)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            raise Misuse("no such file or module. Give the path of a .py file, or a module that Python can import")
        self._spec = spec
        self._code: CodeType = compile(Path(spec.loader.path).read_bytes(), spec.loader.path, "exec")

    def run(self) -> ModuleType:
        module = sys.modules[self._spec.name] = importlib.util.module_from_spec(self._spec)
        exec(self._code, vars(module))
        return module


def views_seen_by(module: ModuleType) -> list[View]:
    sees = getattr(module, "SEES", None)
    if not isinstance(sees, set | frozenset | list | tuple):
        raise Misuse('it needs a set of views, such as SEES = {"wire"}')
    for view in sees:
        if view not in get_args(View):
            raise Misuse(f"unknown view {view!r} in SEES. The views are {', '.join(get_args(View))}")
    if not callable(getattr(module, "check", None)):
        raise Misuse("it needs a function check(evidence)")
    return sorted(set(sees))


def findings_of(module: ModuleType, question: Question) -> list[LiveFinding]:
    said = module.check(Evidence(wire=question.wire, wal=question.wal, reports=question.reports))
    if said is not None and not isinstance(said, Iterable):
        raise Misuse(f"check() returned a {type(said).__name__}. Yield each Finding, or return a list of them")
    findings = []
    for finding in said or ():
        findings.append(validated(finding))
        if len(findings) > MAX_FINDINGS:
            raise Misuse(f"more than {MAX_FINDINGS} findings on one case")
    return findings


def validated(finding: object) -> LiveFinding:
    if not isinstance(finding, Finding):
        raise Misuse(f"check() yielded a {type(finding).__name__}, not a Finding")
    if finding.kind not in get_args(Kind):
        raise Misuse(f"unknown kind {finding.kind!r}. The kinds are {', '.join(get_args(Kind))}")
    cites = list(finding.cites)
    if isinstance(finding.cites, str) or not all(isinstance(cited, str) for cited in cites):
        raise Misuse("cites must be a list of ids, such as [request.id]")
    return LiveFinding(kind=finding.kind, cites=[encodable(cited) for cited in cites], note=encodable(finding.note))


def encodable(text: object, limit: int = MAX_NOTE) -> str:
    return str(text)[:limit].encode(errors="replace").decode()


def failure(error: BaseException) -> Answer:
    if isinstance(error, Misuse):
        return Answer(error=encodable(error))
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if frame.filename != __file__]
    return Answer(
        error=encodable(f"{type(error).__name__}: {error}"), traceback=encodable("".join(trace.format()), 10_000)
    )


def load_failure(error: BaseException, target: str) -> Loaded:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == target]
    return Loaded(error=f"{failure(error).error}{f' (line {lines[-1]})' if lines else ''}")


def answer(source: Source, line: bytes) -> Answer:
    printed = Printed()
    sys.stdout = sys.stderr = io.TextIOWrapper(printed, "utf-8", "replace", write_through=True)
    try:
        result = Answer(findings=findings_of(source.run(), msgspec.json.decode(line, type=Question)))
    except BaseException as error:
        result = failure(error)
    result.printed = printed.kept.decode(errors="replace")
    if printed.size > MAX_PRINTED:
        result.printed += f"\n[{printed.size - MAX_PRINTED} more bytes cut]"
    return result


def main(how: str, target: str, seconds: str) -> None:
    # The pipes move aside, so that a checker that prints or reads input cannot disturb them.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def send(message: Loaded | Answer) -> None:
        signal.alarm(0)
        answers.write(msgspec.json.encode(message) + b"\n")
        answers.flush()

    # The harness keeps the time. The alarm only ends a hang that has outlived a killed harness.
    signal.alarm(int(seconds))
    try:
        source = Source(how, target)
        loaded = Loaded(sees=views_seen_by(source.run()))
    except BaseException as error:
        send(load_failure(error, target))
        return
    send(loaded)
    for line in questions:
        signal.alarm(int(seconds))
        send(answer(source, line))


if __name__ == "__main__":
    main(*sys.argv[1:])
