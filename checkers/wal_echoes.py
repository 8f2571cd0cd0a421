"""Sees only the WAL, and flags a commit that does to the same rows just what an earlier one did.

Two deliberate equal writes look the same here, so it is a bet. It does not bet on a write that comes round so often
that it is plainly routine.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from indoubt import Evidence, Finding, Transaction
from indoubt.toolkit import History, footprints, shape, tally

SEES = {"wal"}

MOST_ATTEMPTS = 4


def check(evidence: Evidence) -> Iterator[Finding]:
    if len(evidence.wal) < 2:
        return
    counted = History(evidence.wal).lasting([[commit] for commit in evidence.wal])
    alike: dict[Hashable, list[Transaction]] = defaultdict(list)
    for commit in evidence.wal:
        alike[shape(tally(counted[commit.id]))].append(commit)
    echoes: dict[Hashable, list[str]] = defaultdict(list)
    for counts, commits in alike.items():
        for commit in commits if counts and commits[1:] else ():
            echoes[frozenset(footprints(commit, counted[commit.id]).items())].append(commit.id)
    for ids in echoes.values():
        if len(ids) > 1:
            note = f"{len(ids)} commits made the same change"
            yield Finding("duplicate" if len(ids) <= MOST_ATTEMPTS else "unsure", ids, note)
