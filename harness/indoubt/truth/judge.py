"""Each intent's outcome, as a pure function of a recording.

| The end state                                       | done        | failed      | unknown     |
| differs, and more attempts wrote there than meant   | duplicate   | duplicate   | duplicate   |
| is the start                                        | lost        | none        | in-doubt    |
| is the clean run's                                  | once        | unreported  | in-doubt    |
| is part of the way there                            | partial     | partial     | partial     |
| is anything else                                    | misreported | misreported | misreported |

The truth never comes from a scenario's expectations, the caller's word or a checker.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from indoubt.garbage import uncollected
from indoubt.recording import WRONG, Counts, Intent, Outcome, Recording, Reported
from indoubt.truth.clean import CleanEnds
from indoubt.truth.diff import Difference, How, TableDiff
from indoubt.truth.histories import Histories, RowHistory
from indoubt.truth.scope import Scope

MANY_CLEAN_RUNS = 12
"""This many agree by chance on one of two values once in 2,048 times."""

_IF_THE_START: dict[Reported, Outcome] = {"done": "lost", "failed": "none", "unknown": "in-doubt"}
_IF_AS_MEANT: dict[Reported, Outcome] = {"done": "once", "failed": "unreported", "unknown": "in-doubt"}

_Ops = Counter[str]


@dataclass(frozen=True)
class Truth:
    outcome: Outcome
    applied: int
    """How many complete copies of the intended effect committed."""
    reported: Reported
    intended: Counts
    effect: Counts
    differences: list[Difference] = field(default_factory=list)
    excess: frozenset[int] = frozenset()
    """For a duplicate, the transactions that went beyond what was intended, by their index."""
    destroyed: int = 0
    """How many of its commits a crash, failover or restore destroyed."""
    clean_runs_needed: int = 1
    """With fewer, the outcome is provisional."""

    @property
    def wrong(self) -> bool:
        return self.outcome in WRONG


def clean_ends(recording: Recording) -> CleanEnds:
    return CleanEnds(recording.references, recording.tables, Scope(recording.ignore, recording.watch))


@uncollected()
def judge(recording: Recording, ends: CleanEnds | None = None) -> dict[str, Truth]:
    """Raises CouldNotJudge if the clean runs disagree, or the WAL does not show enough."""
    if ends is None or any(recording.tables.get(name, table) != table for name, table in ends.tables.items()):
        ends = clean_ends(recording)
    run = Histories(recording, recording.tables, ends.scope)
    shared = _shared_rows([run, *ends.runs]) if len(recording.intents) > 1 else {}
    diffs = {
        intent.name: {
            name: TableDiff(
                intent.name, run, ends, ends.table(intent.name, name), shared.get((intent.name, name), set())
            )
            for name in sorted(ends.names(intent.name) | {*run.by_intent.get(intent.name, ()), *(intent.claims or ())})
        }
        for intent in recording.intents
    }
    # An intent may read what another wrote. If that one went otherwise, a wrong value is not this one's doing.
    astray = {name for name, tables in diffs.items() if any(d.differences or d.is_counted for d in tables.values())}
    reordered = len(diffs) > 1 and list(dict.fromkeys(run.order)) != list(dict.fromkeys(ends.runs[0].order))
    destroyed = Counter(commit.intent for commit in recording.transactions if not commit.survived)
    truths = {}
    for intent in recording.intents:
        is_disturbed = not intent.reworded and (reordered or len(astray) > (intent.name in astray))
        truths[intent.name] = _truth(intent, diffs[intent.name], ends, is_disturbed, destroyed[intent.name])
    return truths


def counts_of(rows: Iterable[RowHistory], intent: str) -> _Ops:
    """Rows that went with their table are left out, as they are in a change log."""
    edits = (edit for row in rows for edit in row.edits)
    return Counter(change.op for change, author in edits if author.intent == intent and not change.implied)


def _shared_rows(runs: Iterable[Histories]) -> dict[tuple[str, str], set[Hashable]]:
    """By intent and table, the identities of the rows that another intent writes too, in any of the runs."""
    writers: dict[tuple[str, Hashable, object], set[str | None]] = defaultdict(set)
    for run in runs:
        for row in run.all:
            writers[row.table, row.identity, None if row.identity is not None else row].update(row.intents)
    shared: dict[tuple[str, str], set[Hashable]] = defaultdict(set)
    for (table, identity, _), intents in writers.items():
        for intent in intents if len(intents) > 1 else ():
            shared[intent or "", table].add(identity)
    return shared


def _truth(
    intent: Intent, diffs: Mapping[str, TableDiff], ends: CleanEnds, is_disturbed: bool, destroyed: int
) -> Truth:
    differences: list[Difference] = []
    intended: dict[str, _Ops] = {}
    copies = []
    for name, diff in diffs.items():
        clean = ends.table(intent.name, name).first
        if intent.claims is None:
            intended[name], meant = counts_of(clean, intent.name), diff.counts(clean)
        else:
            intended[name] = Counter(intent.claims.get(name, {}))
            meant = _claimed(intended[name], diff)
        could_be_another_s = is_disturbed and (diff.is_counted or any(each.how == "wrong" for each in diff.differences))
        by_count_alone = intent.claims is not None or could_be_another_s
        differences += [each for each in diff.differences if not by_count_alone or each.how in ("repeated", "undone")]
        if by_count_alone or diff.is_counted:
            differences += _miscounts(name, diff, meant, clean if intent.claims is None else None)
        copies += _copies(diff, meant, any(each.how == "repeated" for each in diff.differences))
    is_start = all(
        row.start == row.end and len(row.intents) == 1 for d in diffs.values() for row in _written(d, intent)
    )
    outcome = _outcome(differences, is_start, intent.reported)
    applied = 0 if is_start and outcome != "duplicate" else max(min(copies, default=0), not differences)
    needed = _clean_runs_needed(outcome, differences, not is_start and any(d.differences for d in diffs.values()))
    if intent.judged:
        outcome, applied, differences = intent.judged.outcome, intent.judged.applied, []
    return Truth(
        outcome=outcome,
        applied=applied,
        reported=intent.reported,
        intended=_as_counts(intended),
        effect=_as_counts({name: diff.effect for name, diff in diffs.items()}),
        differences=differences,
        excess=frozenset(commit for diff in diffs.values() for commit in diff.excess if outcome == "duplicate"),
        destroyed=destroyed,
        clean_runs_needed=needed,
    )


def _written(diff: TableDiff, intent: Intent) -> Iterator[RowHistory]:
    return (row for row in diff.rows if any(author.intent == intent.name for _, author in row.edits))


def _outcome(differences: list[Difference], is_start: bool, reported: Reported) -> Outcome:
    hows = {difference.how for difference in differences}
    # A write that was taken back by a caller who then reports no success was compensated, not repeated.
    if "repeated" in hows or ("undone" in hows and reported == "done"):
        return "duplicate"
    if is_start and (differences or reported != "done"):
        return _IF_THE_START[reported]
    if not differences:
        return _IF_AS_MEANT[reported]
    return "misreported" if "wrong" in hows else "partial"


def _claimed(claims: _Ops, diff: TableDiff) -> _Ops:
    """A claim to truncate or drop a table covers its rows, and a claim to delete them covers a TRUNCATE."""
    meant = claims.copy()
    if "delete" not in claims and (claims["truncate"] or claims["drop"]):
        implied = sum(change.implied for row in diff.rows for change, _ in row.edits)
        meant["delete"] = min(implied, diff.effect["delete"])
    if "truncate" not in claims:
        meant["truncate"] = diff.effect["truncate"]
    return +meant


def _miscounts(name: str, diff: TableDiff, meant: _Ops, clean: list[RowHistory] | None) -> Iterator[Difference]:
    """Where values cannot be compared, the changes are counted. With claims, one attempt is meant to make them."""
    ops = meant.keys() | diff.effect.keys()
    if clean is not None and _upserted_alike(diff, meant, clean):
        ops -= {"insert", "update"}
    for op in sorted(ops):
        if (made := diff.effect[op]) != meant[op]:
            authors = diff.authors(diff.rows, op)
            how: How = "behind"
            if made > meant[op]:
                how = diff.how(authors, authors[:1] * meant[op] if clean is None else diff.authors(clean, op))
            yield Difference(name, "count", how, False, None, (op,), str(meant[op]), str(made))


def _upserted_alike(diff: TableDiff, meant: _Ops, clean: list[RowHistory]) -> bool:
    """Whether an upsert inserts or updates depends on which intent came first."""
    writers, clean_writers = ({author.writer for author in diff.authors(rows)} for rows in (diff.rows, clean))
    made = diff.effect["insert"] + diff.effect["update"]
    return made == meant["insert"] + meant["update"] and len(writers) == len(clean_writers) == 1


def _copies(diff: TableDiff, meant: _Ops, is_repeated: bool) -> list[int]:
    if is_repeated and meant and diff.effect.keys() - meant.keys():  # a retried upsert updates what it inserted
        return [diff.effect.total() // meant.total()]
    return [diff.effect[op] // number for op, number in meant.items()]


def _clean_runs_needed(outcome: Outcome, differences: list[Difference], values_differ: bool) -> int:
    if not values_differ:
        return 1
    decisive = [each for each in differences if outcome != "duplicate" or each.how in ("repeated", "undone")]
    by_chance = [each.by_chance for each in decisive]
    return MANY_CLEAN_RUNS if by_chance and (all if outcome == "duplicate" else any)(by_chance) else 2


def _as_counts(tables: Mapping[str, _Ops]) -> Counts:
    return {name: dict(sorted(ops.items())) for name, ops in tables.items() if ops}
