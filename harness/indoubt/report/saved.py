"""Reads and writes the JSON files of a results folder."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from indoubt.errors import BadInput
from indoubt.recording import FORMAT, Intent, Recording
from indoubt.report import format1
from indoubt.scoring.answers import Answer, Findings
from indoubt.scoring.explanation import Explanation
from indoubt.scoring.results import RESULTS_FORMAT, IntentResult, Results

RESULTS = "results.json"
FINDINGS = "findings.json"
RECORDINGS = "recordings"

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


class _Intents(msgspec.Struct):
    intents: list[Intent] = []


@dataclass
class Scored:
    """All that a renderer may draw on. Recordings stay on disk until they are asked for."""

    results: Results
    findings: Findings
    paths: dict[str, Path]
    """Each case's recording."""
    explain: Callable[[Recording, Mapping[str, Answer]], Explanation]

    def recording(self, case: str) -> Recording:
        return read_recording(self.paths[case], case)

    def intents(self, case: str) -> list[Intent]:
        """Only that part of its recording, which is quick to read however large the effect."""
        return read(self.paths[case], _Intents, FORMAT).intents


def recording_name(case: str) -> str:
    """The digest keeps apart ids that a file system, or the plain part of the name, would not."""
    readable = re.sub(r"[^\w-]+", ".", case, flags=re.ASCII).lstrip(".")[:120]
    return f"{RECORDINGS}/{readable}.{sha256(case.encode()).hexdigest()[:8]}.json"


def read(path: Path, kind: type[T], latest: int = RESULTS_FORMAT) -> T:
    try:
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Give a folder that `indoubt bench` wrote") from None
    if not 1 <= (found := _decode(path, data, _Versioned).format) <= latest:
        raise BadInput(f"{path}: it has format {found}, and this indoubt reads format {latest}. Play the cases again")
    return _decode(path, data, kind)


def _decode(path: Path, data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        cause = str(error)
    lines = data.splitlines(keepends=True) or [b""]

    def fails_alike(length: int) -> bool:
        try:
            msgspec.json.decode(b"".join(lines[:length]), type=kind)
        except (ValueError, RecursionError) as error:
            return str(error) == cause
        return False

    # msgspec names no line, but it stops at the first fault, so the shortest start that fails alike ends on that line.
    # A file that is cut off fails as an empty one does.
    line = len(lines) if fails_alike(0) else bisect_left(range(len(lines)), True, key=fails_alike)
    if lines[line - 1].startswith(b"<<<<<<<"):
        cause = "a merge conflict marker"
    raise BadInput(f"{path}:{line}: damaged: {cause}. Restore it, or play the cases again")


def read_results(path: Path) -> Results:
    """From a results folder, or from the file itself."""
    return read(path / RESULTS if path.is_dir() else path, Results)


def read_recording(path: Path, case: str) -> Recording:
    recording = read(path, Recording, FORMAT)
    if recording.id != case:
        raise BadInput(f"{path}: it holds {recording.id}, not {case}. Restore it, or play the cases again")
    if recording.format == FORMAT:
        return recording
    results = path.parents[1] / RESULTS  # a sweep has none, and its outcomes stay in sweep.json
    outcomes = _stored_outcomes(results, results.stat().st_mtime_ns).get(case, {}) if results.exists() else {}
    try:
        return format1.migrate(msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8)), outcomes)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"{path}: damaged: its reference: {error}. Restore it, or play the cases again") from None


@lru_cache(64)
def _stored_outcomes(results: Path, written: int) -> dict[str, dict[str, IntentResult]]:
    return {case.id: case.intents for case in read(results, Results).cases}


def read_findings(folder: Path) -> Findings:
    return read(folder / FINDINGS, Findings) if (folder / FINDINGS).exists() else Findings(format=RESULTS_FORMAT)


def results_json(results: Results) -> Iterator[bytes]:
    """One line for each case and for each mark, so that a baseline's diff reads well."""
    yield from _lay_out(msgspec.Raw(msgspec.json.encode(results, order="sorted")), 4, b"\n")
    yield b"\n"


def _lay_out(json: msgspec.Raw, levels: int, newline: bytes) -> Iterator[bytes]:
    view = memoryview(json)
    opening, closing = bytes(view[:1]), bytes(view[-1:])
    if not levels or opening not in (b"{", b"[") or len(view) == 2:
        yield msgspec.json.format(json, indent=0)
        return
    if opening == b"[":
        items = [(b"", item) for item in msgspec.json.decode(json, type=list[msgspec.Raw])]
    else:
        fields = msgspec.json.decode(json, type=dict[str, msgspec.Raw])
        items = [(msgspec.json.encode(key) + b": ", item) for key, item in fields.items()]
    for number, (label, item) in enumerate(items):
        yield (b"," if number else opening) + newline + b" " + label
        yield from _lay_out(item, levels - 1 if label else 0, newline + b" ")
    yield newline + closing


def results_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Results)}
