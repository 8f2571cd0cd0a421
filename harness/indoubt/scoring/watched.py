"""Marks a live checker. It watched a play of its own, in which it may have changed what happened.

Its findings are weighed against the case's truth, which comes from the play that nobody touched. Then each intent's
ending in its own play is set against that truth:

| Untouched | In the checker's play                       | Counts as                    |
| wrong     | not wrong                                   | a catch, by prevention       |
| duplicate | committed once, and reported as failed      | the same: a retry was refused |
| not wrong | wrong, or no longer committed               | a false alarm                |
"""

from collections import Counter

from indoubt.recording import DDL, WRONG, Effect, LiveAnswer, Recording
from indoubt.scoring.results import CaseResult, IntentResult, Mark

HARM = "harm"
"""The kind of the false alarm for spoiling an intent that was fine."""
_BOOKKEEPING = "indoubt."


def with_its_own_play(got: Mark, said: LiveAnswer, case: CaseResult, own: CaseResult) -> Mark:
    """`got` is the mark for its findings alone, and `own` the truth of the play that it watched."""
    if got.error or said.play is None:
        return got
    got.prevented = sorted(name for name, truth in case.intents.items() if _is_prevented(truth, own.intents[name]))
    got.caught = sorted({*got.caught, *got.prevented})
    got.missed = [name for name in got.missed if name not in got.prevented]
    if not got.false_alarms and any(_is_harmed(truth, own.intents[name]) for name, truth in case.intents.items()):
        got.false_alarms = [HARM]
    got.effect = said.effect is not None and _counts(said.effect) == _committed(said.play)
    got.record = said.record
    return got


def full_name(table: str) -> str:
    """As the Deedglass protocol names it."""
    return table if "." in table else f"public.{table}"


def _is_prevented(untouched: IntentResult, watched: IntentResult) -> bool:
    retry_was_refused = (untouched.outcome, watched.outcome) == ("duplicate", "unreported")
    return untouched.outcome in WRONG and (watched.outcome not in WRONG or retry_was_refused)


def _is_harmed(untouched: IntentResult, watched: IntentResult) -> bool:
    return untouched.outcome not in WRONG and (watched.outcome in WRONG or watched.applied < untouched.applied)


def _counts(effect: Effect) -> Counter[tuple[str, str]]:
    """By table or channel, and operation. A Counter takes a count of zero for none."""
    tables = [*(effect.changes or {}).items(), *((name, {"vanish": n}) for name, n in (effect.vanished or {}).items())]
    counts = Counter({(channel, "notify"): number for channel, number in (effect.notifications or {}).items()})
    for table, ops in tables:
        if not table.startswith(_BOOKKEEPING):
            counts.update({(full_name(table), op): number for op, number in ops.items()})
    return counts


def _committed(play: Recording) -> Counter[tuple[str, str]]:
    held = (
        change for commit in play.transactions if commit.survived and not commit.outside for change in commit.changes
    )
    return Counter(
        (change.table if change.op == "notify" else full_name(change.table), "vanish" if change.implied else change.op)
        for change in held
        if change.op not in DDL
    )
