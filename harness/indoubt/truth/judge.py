"""Each intent's outcome, as a pure function of a recording.

The truth never comes from a scenario's expectations, the caller's word or a checker: only from what committed and
survived, set against what the intent claims or else what it did in the reference run.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from indoubt.errors import CouldNotJudge
from indoubt.garbage import uncollected
from indoubt.recording import Change, Counts, Intent, Op, Outcome, Recording, Reference, Reported
from indoubt.truth.effects import Window, without_ignored
from indoubt.truth.stories import OBJECT, Author, Stories, Story

WRONG: frozenset[Outcome] = frozenset({"duplicate", "lost", "unreported", "partial", "misreported"})

_IF_NOTHING: dict[Reported, Outcome] = {"done": "lost", "failed": "none", "unknown": "in-doubt"}
_IF_EXACT: dict[Reported, Outcome] = {"done": "once", "failed": "unreported", "unknown": "in-doubt"}

_Kind = tuple[str, str]


@dataclass(frozen=True)
class Truth:
    outcome: Outcome
    applied: int
    """How many complete copies of the intended effect committed."""
    reported: Reported
    intended: Counts
    effect: Counts
    destroyed: int = 0
    """How many of its commits a crash, failover or restore destroyed."""

    @property
    def wrong(self) -> bool:
        return self.outcome in WRONG


@dataclass
class _Effect:
    counts: Counter[_Kind] = field(default_factory=Counter)
    attempts: dict[_Kind, set[int]] = field(default_factory=lambda: defaultdict(set))
    repeated_on_one_row: set[_Kind] = field(default_factory=set)


class Meaning:
    """What one intent did in the reference run."""

    def __init__(self, recording: Recording, intent: str) -> None:
        reference = recording.reference or Reference(started=0, seconds=0, changes={})
        changes = without_ignored(reference.changes.get(intent, ()), recording.ignore)
        window = Window(reference.started, reference.seconds, recording.utc_offset)
        author = Author(intent, 1)
        self.stories = Stories(((change, author) for change in changes), recording.tables, window)
        self.counts: Counter[_Kind] = Counter()
        self.by_row: dict[Hashable, list[Story]] = defaultdict(list)
        for story in self.stories.by_intent()[intent]:
            self.by_row[_which_row(self.stories, story)].append(story)
            for op, _ in story.steps:
                self.counts[story.table, op] += 1


@uncollected()
def judge(recording: Recording, meaning_of: Callable[[Recording, str], Meaning] = Meaning) -> dict[str, Truth]:
    """Runs that share a reference can share its meaning, which is as slow to work out as their own effect."""
    window = Window(recording.started, recording.seconds, recording.utc_offset)
    played = Stories(_surviving_changes(recording), recording.tables, window)
    stories = played.by_intent()
    destroyed = Counter(commit.intent for commit in recording.transactions if not commit.survived)
    truths = {}
    for intent in recording.intents:
        meaning = meaning_of(recording, intent.name)
        intended = _intended(intent, meaning)
        effect = _effect(intent.name, played, stories[intent.name], meaning)
        truths[intent.name] = Truth(
            outcome=_outcome(effect, intended, intent.reported),
            applied=min((effect.counts[kind] // count for kind, count in intended.items()), default=0),
            reported=intent.reported,
            intended=_nested(intended),
            effect=_nested(effect.counts),
            destroyed=destroyed[intent.name],
        )
    return truths


def _outcome(effect: _Effect, intended: Counter[_Kind], reported: Reported) -> Outcome:
    for kind, count in intended.items():
        if kind in effect.repeated_on_one_row or (effect.counts[kind] > count and len(effect.attempts[kind]) > 1):
            return "duplicate"
    if not effect.counts:
        return _IF_NOTHING[reported]
    if effect.counts == intended:
        return _IF_EXACT[reported]
    return "partial" if effect.counts < intended else "misreported"


def _surviving_changes(recording: Recording) -> Iterator[tuple[Change, Author]]:
    for index, commit in enumerate(recording.transactions):
        if commit.survived:
            # A sweep cannot see attempts, so there each transaction stands for one.
            author = Author(commit.intent, index if commit.attempt is None else commit.attempt)
            yield from ((change, author) for change in without_ignored(commit.changes, recording.ignore))


def _intended(intent: Intent, meaning: Meaning) -> Counter[_Kind]:
    if intent.claims is None:
        return meaning.counts
    claimed = {(table, op): count for table, ops in intent.claims.items() for op, count in ops.items()}
    return +Counter(claimed)


def _effect(intent: str, played: Stories, stories: list[Story], meaning: Meaning) -> _Effect:
    effect = _Effect()
    alike: dict[Hashable, list[Story]] = defaultdict(list)
    for story in stories:
        row = _which_row(played, story)
        candidates, earlier = meaning.by_row.get(row, ()), alike[row]
        counterpart = candidates[len(earlier)] if len(earlier) < len(candidates) else None
        steps = [(op, author.attempt) for op, author in story.steps if author.intent == intent]
        ops = [op for op, _ in steps]
        if len(steps) == len(story.steps) and _ends_alike(played, story, meaning.stories, counterpart):
            ops = counterpart.ops(intent) if counterpart else []
        elif counterpart:
            effect.repeated_on_one_row.update(_repeats(story.table, steps, counterpart.ops(intent)))
        elif candidates and story.start is None and earlier[0].steps[0][1] != story.steps[0][1]:
            effect.repeated_on_one_row.add((story.table, story.steps[0][0]))
        earlier.append(story)
        for op in ops:
            effect.counts[story.table, op] += 1
        for op, attempt in steps:
            if op in ops:
                effect.attempts[story.table, op].add(attempt)
    return effect


def _which_row(stories: Stories, story: Story) -> Hashable:
    """What pairs a row with the reference run's: its key if it was there before, or else how it ends."""
    if story.start is None and story.identity is not OBJECT:
        return story.table, "new", stories.shape(story)
    return story.table, story.identity


def _ends_alike(played: Stories, story: Story, reference: Stories, counterpart: Story | None) -> bool:
    if counterpart is None:
        # The reference run left this row alone, so only a real return to its start is the same ending.
        replaced = all(op != "update" for op, _ in story.steps) and played.reads_as(story.start, played, story.end)
        return story.start == story.end or replaced
    if story.start is None and story.identity is not OBJECT:
        return True  # that is how they were paired
    # Without the same start, one intent's double could stand in for another's lost write.
    same_end = played.reads_as(story.end, reference, counterpart.end)
    return same_end and played.reads_as(story.start, reference, counterpart.start)


def _repeats(table: str, steps: list[tuple[Op, int]], meant: list[Op]) -> Iterator[_Kind]:
    for op in set(meant):
        attempts = [attempt for done, attempt in steps if done == op]
        if len(attempts) > meant.count(op) and len(set(attempts)) > 1:
            if op == "alter":
                raise CouldNotJudge(f"{table} was altered again by a retry, and the WAL does not show what ALTER did")
            yield table, op


def _nested(counts: Counter[_Kind]) -> Counts:
    nested: Counts = {}
    for (table, op), count in sorted(counts.items()):
        nested.setdefault(table, {})[op] = count
    return nested
