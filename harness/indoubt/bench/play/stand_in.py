"""A case that is the reference run up to its first retry, so that the same SQL need not be played a second time."""

import re
from collections import Counter

from msgspec.structs import replace

from indoubt.bench.cases import Case
from indoubt.bench.play.probes import FAILED
from indoubt.bench.play.reference import ReferenceRun
from indoubt.bench.scenario.model import Intent
from indoubt.postgres.catalog import Catalog
from indoubt.recording import DDL, Recording, Request
from indoubt.truth.effects import Window, without_ignored
from indoubt.truth.judge import judge

_SEND_AS_GIVEN = {"retry", "no-retry"}
# The server gets the request at once, and nobody tells it to stop.
_LEAVE_THE_SERVER_ALONE = {"kill", "abandon", "blackhole", "drop-reply", "slow-reply", "redeliver"}
_COMMITS_ONLY_AT_ITS_END = re.compile(r"\s*(INSERT|UPDATE|DELETE|MERGE|WITH|SELECT|COMMIT)\b[^;]*;?\s*", re.IGNORECASE)


def may_stand_in(case: Case) -> bool:
    """Whether the server is to get what it gets in the reference run, before anything else."""
    scenario = case.file.scenario
    *earlier, last = intents = scenario.intents.values()
    if case.settings or scenario.gates or any(intent.faults for intent in earlier):
        return False
    if earlier and scenario.probes:  # they are not read before a retry
        return False
    return all(_is_plain(intent, case.caller) for intent in intents) and _first_attempt_runs_out(last)


def reference_in(played: Recording, catalog: Catalog) -> ReferenceRun | None:
    """None unless the recording shows that a separate reference run would lead to the same truth."""
    if (first := _first_attempts(played)) is None:
        return None
    run = ReferenceRun.of(first, catalog)
    return run if _every_change_counts(replace(played, reference=run.reference)) else None


def _first_attempts(played: Recording) -> Recording | None:
    """The recording up to the first retry, if the server ran all of that to its end."""
    if not all(intent.faults[0].fired if intent.faults else intent.reported == "done" for intent in played.intents):
        return None  # it may not have got as far as its last statement
    requests = {index: request for index, request in enumerate(played.requests) if request.attempt == 1}
    commits = [commit for commit in played.transactions if commit.attempt == 1]
    committed = {commit.request for commit in commits}
    if not all(_succeeded(request, index in committed) for index, request in requests.items()):
        return None
    # The catalog and the probes were read after the retries too, so they say nothing of the reference if amiss.
    if any(change.op in DDL for commit in played.transactions for change in commit.changes):
        return None
    readings = (played.probes, *(attempt.probes for attempt in played.intents[-1].attempts))
    if any(value.startswith(FAILED) for probes in readings for value in probes.values()):
        return None
    changed = {change.table for commit in commits for change in commit.changes}
    return replace(
        played,
        seconds=max(request.finished or 0 for request in requests.values()),
        requests=list(requests.values()),
        transactions=commits,
        tables={name: table for name, table in played.tables.items() if name in changed},
    )


def _every_change_counts(played: Recording) -> bool:
    """A retry is excused if it leaves a row as the reference run did. But the case has made-up values, such as an
    expiry date, in common with its own first attempt alone, so that must excuse nothing."""
    counted = Counter[tuple[str | None, str, str]]()
    for intent, truth in judge(played).items():
        counted.update({(intent, table, op): n for table, ops in truth.effect.items() for op, n in ops.items()})
    window = Window(played.started, played.seconds, played.utc_offset)
    return counted == Counter(
        (commit.intent, change.table, change.op)
        for commit in played.transactions
        for change in filter(window.counts, without_ignored(commit.changes, played.ignore))
    )


def _is_plain(intent: Intent, caller: str) -> bool:
    alone = intent.start is None and intent.pool is None
    return alone and (intent.caller or caller) in _SEND_AS_GIVEN and not any(step.call for step in intent.sql)


def _first_attempt_runs_out(intent: Intent) -> bool:
    if not intent.faults:
        return True
    fault = intent.faults[0]
    if fault.strike.fault.at_timeout == "kill" and not _COMMITS_ONLY_AT_ITS_END.fullmatch(intent.sql[-1].sql or ""):
        return False
    return fault.kind in _LEAVE_THE_SERVER_ALONE and fault.at in (None, len(intent.sql)) and intent.retry == "settled"


def _succeeded(request: Request, committed: bool) -> bool:
    """With its client gone, no answer is seen. Then a commit shows it, if the SQL could not have committed halfway."""
    if request.answer:
        return request.answer.error is None
    return committed and _COMMITS_ONLY_AT_ITS_END.fullmatch(request.sql) is not None
