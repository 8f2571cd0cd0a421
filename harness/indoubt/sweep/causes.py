"""Guesses why a run went wrong, so that runs can be grouped and a fix named. No verdict depends on it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from indoubt.recording import Outcome, Recording
from indoubt.sweep.keys import key_mistake
from indoubt.sweep.result import Problem, Run
from indoubt.truth.judge import Truth
from indoubt.wire.faults import SWEPT


class Cause(NamedTuple):
    outcome: Outcome
    cause: str
    fix: str


_USE_A_KEY = (
    "Make one key for the operation, before the first attempt. Insert it into a unique column in the same "
    "transaction as the write, and skip the write if it is already there."
)
CAUSES = {
    "resent": Cause(
        "duplicate",
        "The write is sent again after a clean close but not after a reset. That is the mark of a driver or pool "
        "that retries by itself, as Go's database/sql does with lib/pq.",
        _USE_A_KEY,
    ),
    "retried": Cause("duplicate", "The write is retried although the first attempt may have committed.", _USE_A_KEY),
    "rerun": Cause(
        "duplicate",
        "It is run again after an attempt that committed, and nothing tells it that the work is done.",
        f"{_USE_A_KEY} The key must come from the caller, as INDOUBT_OPERATION_ID or {{operation_id}} does.",
    ),
    "fresh-key": Cause(
        "duplicate",
        "Each attempt makes a new key, so the retry is not recognised.",
        "Make the key once, outside whatever retries, and use it for every attempt.",
    ),
    "unenforced-key": Cause(
        "duplicate",
        "The same key is stored twice, so no unique index enforces it. Looking first is not enough: a retry can look "
        "before the first attempt has committed.",
        "Put a unique index on the key, insert it first with ON CONFLICT DO NOTHING, and write only if a row went in.",
    ),
    "unguarded": Cause(
        "duplicate",
        "The key is stored once, but this write is not covered by it.",
        "Store the key and make the write in one transaction, and skip the write if the key is already there.",
    ),
    "unreported": Cause(
        "unreported",
        "It reports failure although the write committed, so whoever runs it again will write twice.",
        "A lost connection or a timeout means unknown, not failed. Retry with an idempotency key, or exit with 75.",
    ),
    "lost": Cause(
        "lost",
        "It reports success although the write never committed: an error is swallowed, or a key committed before "
        "the write and the retry took the work for done.",
        "Report success only after COMMIT has answered, and commit any key in the same transaction as the write.",
    ),
    "partial": Cause(
        "partial",
        "The work takes several commits, and only some of them happened.",
        "Put the writes, and any key, in one transaction, or make a retry finish what is missing.",
    ),
    "misreported": Cause(
        "misreported",
        "After the fault it commits changes that the clean run does not.",
        "Roll back before a retry. If the extra changes are meant, such as a record of the error, --ignore them.",
    ),
}

_LOG = re.compile(r"(?<![a-z])(logs?|attempts?|audits?|history|traces?|errors?|retry|retries|tries|hits|replays?)\b")


def problems(
    runs: Sequence[Run],
    recordings: Mapping[str, Recording],
    truths: Mapping[str, Truth],
    reproduce: Callable[[str], str],
) -> list[Problem]:
    """The worst first. Each one's example has the plainest fault, which is also the one that repeats best."""
    outcomes = {run.point: run.outcome for run in runs}
    grouped: dict[str, list[str]] = defaultdict(list)
    for run in sorted((run for run in runs if run.wrong), key=lambda run: list(SWEPT).index(run.fault)):
        cause: str = run.outcome
        recording, truth = recordings[run.point], truths[run.point]
        if cause == "duplicate":
            cause = key_mistake(recording, truth) or _who_retried(recording, outcomes)
        grouped[cause].append(run.point)
    return [
        Problem(**cause._asdict(), points=grouped[name], reproduce=reproduce(grouped[name][0]))
        for name, cause in CAUSES.items()
        if name in grouped
    ]


def suggested_ignores(wrong: Iterable[Truth]) -> list[str]:
    """Tables and columns named like a record of attempts, which grew in a run that got some other table right."""
    found: set[str] = set()
    for truth in wrong:
        if truth.intended.keys() - {each.table for each in truth.differences}:
            names = (f"{each.table}.{each.path[0]}" if each.path else each.table for each in truth.differences)
            found |= {name for name in names if _is_log(name.rpartition(".")[2])}
    return sorted(found)


def _is_log(name: str) -> bool:
    return bool(_LOG.search(name.lower().replace("_", " ")))


def _who_retried(recording: Recording, outcomes: Mapping[str, str]) -> str:
    if len(recording.intents[0].attempts) > 1:
        return "rerun"
    place = recording.id.partition("@")[2]
    closed, reset = (outcomes.get(f"{fault}@{place}") for fault in list(SWEPT)[:2])
    spared_by_a_reset = closed == "duplicate" and reset in ("unreported", "in-doubt")
    # No driver replays a transaction by itself.
    in_transaction = any(request.answer and request.answer.in_transaction for request in recording.requests)
    return "resent" if spared_by_a_reset and not in_transaction else "retried"
