"""Guesses why a run went wrong, so that runs can be grouped and a fix named. No verdict depends on it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from indoubt.recording import Outcome, Recording
from indoubt.sweep.keys import key_mistake
from indoubt.sweep.observed import changes_of, window_of
from indoubt.sweep.points import STRIKES
from indoubt.sweep.result import Problem, Run
from indoubt.truth.effects import without_ignored
from indoubt.truth.judge import Truth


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
    "upserted": Cause(
        "misreported",
        "The retry finds the row that the first attempt inserted and changes it, as an upsert that adds does.",
        f"{_USE_A_KEY} If the change is harmless, such as a later expiry, --ignore its column.",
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
    for run in sorted((run for run in runs if run.wrong), key=lambda run: list(STRIKES).index(run.fault)):
        cause: str = run.outcome
        recording, truth = recordings[run.point], truths[run.point]
        if cause == "duplicate":
            cause = key_mistake(recording, truth) or _who_retried(recording, outcomes)
        elif cause == "misreported" and _updates_what_it_should_insert(truth):
            cause = "upserted"
        grouped[cause].append(run.point)
    return [
        Problem(**cause._asdict(), points=grouped[name], reproduce=reproduce(grouped[name][0]))
        for name, cause in CAUSES.items()
        if name in grouped
    ]


def suggested_ignores(wrong: Iterable[tuple[Recording, Truth]]) -> list[str]:
    """Tables and columns named like a record of attempts, which grew in a run that got some other table right."""
    found: set[str] = set()
    for recording, truth in wrong:
        if any(truth.effect.get(table) == counts for table, counts in truth.intended.items()):
            found |= set(_like_logs(recording, _grown(truth)))
    return sorted(found)


def _like_logs(recording: Recording, grown: set[str]) -> Iterator[str]:
    window = window_of(recording)
    for change in without_ignored(changes_of(recording), recording.ignore):
        if change.table not in grown or change.new is None:
            continue
        if change.old:
            changed = (c for c, value in change.new.items() if value != change.old.get(c))
            yield from (f"{change.table}.{c}" for c in changed if _is_log(c) and not window.is_now(change.new[c]))
        elif _is_log(change.table) or "attempt" in change.new:
            yield change.table


def _is_log(name: str) -> bool:
    return bool(_LOG.search(name.lower().replace("_", " ")))


def _grown(truth: Truth) -> set[str]:
    return {
        table
        for table, counts in truth.effect.items()
        if any(number > truth.intended.get(table, {}).get(op, 0) for op, number in counts.items())
    }


def _updates_what_it_should_insert(truth: Truth) -> bool:
    return any(
        set(ops) == {"insert"} and "update" in truth.effect.get(table, {}) for table, ops in truth.intended.items()
    )


def _who_retried(recording: Recording, outcomes: Mapping[str, str]) -> str:
    if len(recording.intents[0].attempts) > 1:
        return "rerun"
    place = recording.id.partition("@")[2]
    closed, reset = (outcomes.get(f"{fault}@{place}") for fault in ("drop-reply", "drop-reply-reset"))
    spared_by_a_reset = closed == "duplicate" and reset in ("unreported", "in-doubt")
    # No driver replays a transaction by itself.
    in_transaction = any(request.answer and request.answer.in_transaction for request in recording.requests)
    return "resent" if spared_by_a_reset and not in_transaction else "retried"
