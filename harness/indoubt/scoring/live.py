"""A checker in any language that watches a case's own database: `COMMAND before`, then `COMMAND after`."""

import asyncio
import os
import secrets
import shlex
import shutil
import signal
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, Literal

import msgspec

from indoubt import Finding
from indoubt.errors import BadInput
from indoubt.recording import Effect, LiveAnswer, LiveFinding, Recording
from indoubt.scoring.answers import MAX_NOTE
from indoubt.scoring.checker import describe_exit
from indoubt.scoring.evidence import Views, views_of
from indoubt.scoring.rules import ANY
from indoubt.scoring.score import judged
from indoubt.scoring.specs import Spec
from indoubt.scoring.watched import full_name

MAX_LINE = 1 << 20
_CLEAR_UP = 'for group in $(cat); do kill -s KILL -- "-$group"; done; rm -rf -- "$0"'
KINDS_OF_FLAGS = {"before": ANY, "after": ANY, "effect": ANY, "record": ANY, "unverifiable": "unsure"}


class LastLine(msgspec.Struct):
    """Other keys are accepted. An `effect` or a `record` of another shape earns nothing, and is no error."""

    flag: Literal["none", "before", "after", "effect", "record", "unverifiable"]
    # Go writes an empty list as null.
    notes: list[str] | None = None
    findings: list[Finding] | None = None
    effect: Any = None
    record: Any = None


class Failed(Exception):
    """The command gave no usable answer."""


class LiveChecker:
    def __init__(self, spec: Spec, seconds: float) -> None:
        """Raises BadInput if the command cannot be started."""
        self.name = spec.name
        self.tools: Path | None = None
        """A folder for the end of the command's PATH, so that a shell script finds psql."""
        self._seconds = seconds
        try:
            self._command = shlex.split(spec.target)
        except ValueError as error:
            raise BadInput(f"--checker {spec.typed}: {error}") from None
        if not shutil.which(self._command[0]):
            raise BadInput(f'--checker {spec.typed}: "{self._command[0]}" is not found, or is not executable')

    @asynccontextmanager
    async def watch(self, dsn: str) -> AsyncIterator[Callable[[Recording, str], Awaitable[LiveAnswer]]]:
        # What `before` leaves running may be the monitor itself, so it lives until the case is over.
        async with _workplace() as (folder, end_later):
            (folder / "scratch").mkdir()
            _write_inputs(folder, Views())
            env = os.environ | {
                "PATH": os.pathsep.join([*os.get_exec_path(), *([str(self.tools)] if self.tools else [])]),
                # Or its own commits would wait for a synchronous standby that the scenario has cut off.
                "PGOPTIONS": "-c synchronous_commit=local",
                "CORPUS_SCENARIO": secrets.token_hex(8),
                "CORPUS_DIR": str(folder / "scratch"),
                "CORPUS_DSN": dsn,
                "CORPUS_REPORT": str(folder / "report.json"),
                "CORPUS_EVIDENCE": str(folder / "evidence.json"),
            }
            early: LiveAnswer | None = None

            async def after(recording: Recording, authority: str) -> LiveAnswer:
                if early:
                    return early
                await asyncio.to_thread(lambda: _write_inputs(folder, views_of(recording, judged(recording)[1])))
                env["CORPUS_DSN"] = authority
                try:
                    said = _parse(await self._run([*self._command, "after"], env, end_later))
                except Failed as error:
                    return LiveAnswer(error=f"after: {error}")
                answer = _answer(said)
                if said.record is not None:
                    try:
                        await self._run(_check_of(said.record), env, end_later, folder / "scratch")
                        answer.record = True
                    except Failed as error:
                        answer.notes.append(f"record: {error}")
                return answer

            try:
                await self._run([*self._command, "before"], env, end_later)
            except Failed as error:
                early = LiveAnswer(error=f"before: {error}")
            yield after

    async def _run(
        self, command: list[str], env: dict[str, str], end_later: Callable[[int], None], cwd: Path | None = None
    ) -> bytes:
        """The last line that it printed. Files stand in for pipes, which a child left running would hold open."""
        with TemporaryFile() as out, TemporaryFile() as err:
            try:
                process = await asyncio.create_subprocess_exec(
                    *command,
                    cwd=cwd,
                    env=env,
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except OSError as error:
                raise Failed(f"it does not start: {error.strerror}") from None
            end_later(process.pid)
            try:
                status = await asyncio.wait_for(process.wait(), self._seconds)
            except TimeoutError:
                raise Failed(f"no answer within {self._seconds:g} s") from None
            finally:
                if process.returncode is None:
                    _end(process.pid)
                    await process.wait()
            if status:
                said = _last_line(err).decode(errors="replace")[:MAX_NOTE]
                raise Failed(describe_exit(status) + (f": {said}" if said else ""))
            return _last_line(out)


@asynccontextmanager
async def _workplace() -> AsyncIterator[tuple[Path, Callable[[int], None]]]:
    """A folder, and a way to name process groups. A shell clears both when its input ends, even if we were killed."""
    with TemporaryDirectory(prefix="indoubt-live-", ignore_cleanup_errors=True) as folder:
        shell = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _CLEAR_UP, folder),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        orders = shell.stdin
        assert orders
        try:
            yield Path(folder), lambda group: orders.write(b"%d\n" % group)
        finally:
            orders.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(shell.wait(), 10)


def _end(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _last_line(file: IO[bytes]) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_LINE))
    return file.read(MAX_LINE).strip().rpartition(b"\n")[2]


def _write_inputs(folder: Path, views: Views) -> None:
    """The report adds up the intents that were reported done, under their tables' full names."""
    changes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in views.reports:
        for table, counts in report.changes.items() if report.status == "done" else ():
            is_table = not counts.keys() <= {"notify", "call"}
            changes[full_name(table) if is_table else table].update(counts)
    statuses = Counter(report.status for report in views.reports)
    summary = ", ".join(f"{count} {status}" for status, count in statuses.items())
    (folder / "report.json").write_bytes(msgspec.json.encode({"summary": summary, "changes": changes}))
    (folder / "evidence.json").write_bytes(msgspec.json.encode(views.encoded()))


def _parse(line: bytes) -> LastLine:
    try:
        return msgspec.json.decode(line, type=LastLine)
    except ValueError as error:
        raise Failed(f'its last line is not like {{"flag": "none"}}: {error}') from None


def _check_of(record: object) -> list[str]:
    check = record.get("check") if isinstance(record, dict) else None
    if not isinstance(check, str) or not check.strip() or "\0" in check:
        raise Failed('it is not like {"check": "COMMAND"}')
    return ["/bin/sh", "-c", check]


def _answer(said: LastLine) -> LiveAnswer:
    findings = [
        LiveFinding(kind=each.kind, cites=[*each.cites], note=each.note[:MAX_NOTE]) for each in said.findings or ()
    ]
    if not findings and said.flag in KINDS_OF_FLAGS:
        findings = [LiveFinding(kind=KINDS_OF_FLAGS[said.flag])]
    answer = LiveAnswer(findings=findings, notes=[note[:MAX_NOTE] for note in said.notes or ()])
    try:
        answer.effect = None if said.effect is None else msgspec.convert(said.effect, Effect)
    except msgspec.ValidationError as error:
        answer.notes.append(f"effect: {error}")
    return answer
