"""Says why a run went wrong and how to mend that, as far as its recording shows. No verdict depends on it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from indoubt.sweep.judging import Tried
from indoubt.sweep.keys import key_mistake
from indoubt.sweep.trial import INTENT, Trial
from indoubt.truth.clean import CleanEnds
from indoubt.truth.judge import Truth
from indoubt.wire.faults import SWEPT
from indoubt.wire.splitting import commits


class Cause(NamedTuple):
    cause: str
    fix: str


_USE_A_KEY = (
    "Make one key for the operation, before the first attempt. Insert it into a unique column in the same "
    "transaction as the write, and skip the write if it is already there."
)
_FROM_THE_CALLER = "The key must come from the caller, as INDOUBT_OPERATION_ID or {operation_id} does."
CAUSES = {
    "resent": Cause(
        "The write is sent again after a clean close but not after a reset. That is the mark of a driver or pool "
        "that retries by itself, as Go's database/sql does with lib/pq.",
        _USE_A_KEY,
    ),
    "retried": Cause("The write is retried although the first attempt may have committed.", _USE_A_KEY),
    "rerun": Cause(
        "It is run again after an attempt that committed, and nothing tells it that the work is done.",
        f"{_USE_A_KEY} {_FROM_THE_CALLER}",
    ),
    "raced": Cause(
        "The second attempt ran while the first had yet to commit, so it could not see the first one's work.",
        "Have a unique index or a row lock decide between them. A look beforehand, such as NOT EXISTS, cannot.",
    ),
    "fresh-key": Cause(
        "Each attempt makes a new key, so the retry is not recognised.",
        "Make the key once, outside whatever retries, and use it for every attempt.",
    ),
    "key-per-process": Cause(
        "Each time it is run it makes a new key, so the rerun is not recognised.", _FROM_THE_CALLER
    ),
    "unenforced-key": Cause(
        "The same key is stored twice, so no unique index enforces it. Looking first is not enough: a retry can look "
        "before the first attempt has committed.",
        "Put a unique index on the key, insert it first with ON CONFLICT DO NOTHING, and write only if a row went in.",
    ),
    "unguarded": Cause(
        "The key is stored once, but this write commits apart from it.",
        "Store the key and make the write in one transaction, and skip the write if the key is already there.",
    ),
    "unheeded-key": Cause(
        "The key commits with the write, but the retry writes again although its key was already there.",
        "Skip the write if the insert of the key added no row.",
    ),
    "unreported": Cause(
        "It reports failure although the write committed, so whoever runs it again will write twice.",
        "A lost connection or a timeout means unknown, not failed. Retry with an idempotency key, or exit with 75.",
    ),
    "own-row": Cause(
        "The retry meets the row that the first attempt committed, and takes the unique violation for a failure.",
        "If the row that is there is this operation's own, report success.",
    ),
    "failed-afterwards": Cause(
        "The write committed, and an error in what follows it is reported as the failure of the whole.",
        "Do all that can fail before the commit, or report success once it is made.",
    ),
    "swallowed": Cause(
        "An error aborted the transaction and was swallowed. COMMIT then answered ROLLBACK, which is no error.",
        "Let the error end the transaction and retry it, or put the statement that may fail inside a savepoint.",
    ),
    "key-first": Cause(
        "Something that is ignored, such as a key, committed ahead of the write, and the retry took the work for done.",
        "Commit it in the same transaction as the write.",
    ),
    "several-commits": Cause(
        "The work takes several commits, and only some of them happened.",
        "Put the writes, and any key, in one transaction, or make a retry finish what is missing.",
    ),
    "carried-on": Cause(
        "The work is one transaction, but after the fault only a part of it was sent and committed.",
        "After an error or a lost connection, start the transaction again from its beginning.",
    ),
    "other-values": Cause(
        "The write committed as often as it should, but with other values than it has with no fault.",
        "Let no attempt change what the next one sends: build the write afresh, from a fresh read, each time.",
    ),
    "unknown": Cause("", ""),
}


def cause_of(tried: Tried, ends: CleanEnds, runs: Mapping[str, Tried]) -> Cause:
    trial, truth = tried.trial, tried.truth
    assert trial and truth
    answers = [request.answer for request in trial.recording.requests if request.answer]
    if truth.outcome == "duplicate":
        return CAUSES[key_mistake(trial, truth, ends) or _who_retried(tried, trial, runs)]
    if truth.outcome == "unreported":
        if any(answer.error == "23505" for answer in answers):
            return CAUSES["own-row"]
        struck = (request.answer for request in trial.recording.requests if request.fault)
        return CAUSES["failed-afterwards" if any(answer and answer.error for answer in struck) else "unreported"]
    if truth.outcome != "misreported" and _swallowed_an_error(trial):
        return CAUSES["swallowed"]
    return CAUSES[_what_is_amiss(trial, truth, ends)]


def _swallowed_an_error(trial: Trial) -> bool:
    ended = (request for request in trial.recording.requests if request.reply and request.reply.tag == "ROLLBACK")
    return any(commits(request.sql) for request in ended)


def _what_is_amiss(trial: Trial, truth: Truth, ends: CleanEnds) -> str:
    if truth.outcome == "lost":
        changes = (change for commit in trial.recording.transactions for change in commit.changes)
        return "key-first" if any(ends.scope.visible(change) is None for change in changes) else "unknown"
    if truth.outcome == "partial":
        return "several-commits" if ends.runs[0].order.count(INTENT) > 1 else "carried-on"
    only_values = all(each.kind == "cell" for each in truth.differences)
    return "other-values" if only_values and truth.effect == truth.intended else "unknown"


def _who_retried(tried: Tried, trial: Trial, runs: Mapping[str, Tried]) -> str:
    strike = tried.point.strike
    # An example has the plainest fault that shows its finding, so with a held one a plain retry did no harm.
    if strike.fault.holds in ("request", "commit") and _is_fine(runs, tried, next(iter(SWEPT))):
        return "raced"
    if len(trial.attempts) > 1:
        return "rerun"
    reset = next((name for name, other in SWEPT.items() if other == replace(strike, reset=True) != strike), "")
    sibling = runs.get(str(replace(tried.point, fault=reset)))
    spared_by_a_reset = sibling and sibling.truth and not sibling.reason and sibling.truth.reported != "done"
    # No driver replays a transaction by itself.
    in_transaction = any(request.answer and request.answer.in_transaction for request in trial.recording.requests)
    return "resent" if spared_by_a_reset and not in_transaction else "retried"


def _is_fine(runs: Mapping[str, Tried], tried: Tried, fault: str) -> bool:
    sibling = runs.get(str(replace(tried.point, fault=fault)))
    return bool(sibling and sibling.truth and sibling.truth.outcome == "once")
