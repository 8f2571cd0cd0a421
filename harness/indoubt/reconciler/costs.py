"""What each oddity in a reading of a case costs. The cheapest reading wins.

A write that goes well, or that is sent again at once after silence or an error, and is reported as it ended, is free.
"""

from indoubt.recording import Reported

# Taking a step for a retry of an earlier one, by what the two have in common. The same write or key is free.
REWORDED = 0.5
SAME_VALUE = 2.5
RENAMED = 2.0
SAME_TABLE = 4.0
UNRELATED = 6.0

# The shape of an intent's attempts.
INTERLEAVED = 0.5
"""Other writes came between two of its steps."""
PER_WRITE_BETWEEN = 0.1
FAULTED_AGAIN = 0.9
"""For each retry after its first."""
REDELIVERED = 3.0
"""An attempt followed one that had succeeded."""
RECOGNISED = 1.0
"""The same, where it has the same key or the server refuses it."""
STARTED_MIDWAY = 2.0
"""A retry began neither at the start nor where the last attempt was cut."""
STOPPED_SHORT = 3.0
"""A retry succeeded without getting as far as an earlier attempt."""
WENT_ON = 2.5
"""It carried on after finding its work done."""
MOVED = 6.0
"""It carried on over another connection, with nothing gone wrong."""
OVERFULL = 2.0
"""It sent another write when it had done all that is claimed."""
SAID_TWICE = 2.0
"""One attempt made the same write twice."""
OTHER_HABITS = 2.0
"""One attempt has a key and another has none."""
NEW_KEY = 4.0
"""An attempt takes up a key midway."""
SPLIT_KEY = 2.5
"""It leaves a write unfinished, though that write's key comes up again."""
ONLY_READS = 3.0
"""It is nothing but a read that names no key."""

# An intent against its report.
STATUS: dict[tuple[Reported, Reported], float] = {
    ("failed", "unknown"): 2.0,
    ("failed", "done"): 2.5,
    ("unknown", "done"): 5.0,
    ("unknown", "failed"): 4.0,
    ("done", "failed"): 4.0,
    ("done", "unknown"): 4.0,
}
"""By how its last step ended, and what was reported."""
SURPLUS = 7.0
"""It made a change, or names a table, that the report does not claim."""
SHORTFALL = 6.0
"""Every step committed, and that is less than the report claims."""
LOST = 2.5
"""It was reported done, and a step that did not commit explains what is missing."""
ADDS_UP_BY_CHANCE = 1.5
"""It meets the claim only with its repeats counted in."""

# What a reading leaves over.
SPARE_REPORT = 7.0
SPARE_COMMIT = 14.0
SPARE_WRITE = 8.0
SPARE_TROUBLE = 2.0
SPARE_ANSWER = 4.0
"""One that names a key. A plain read is free."""
SPARE_CALL = 1.0
"""Of a function that committed nothing."""

DOUBT = 0.3
"""A reading that costs no more than this above the best is as good."""
