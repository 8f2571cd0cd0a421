"""Two things that a sweep keeps asking of a recording."""

from indoubt.recording import Change, Recording
from indoubt.truth.effects import Window


def changes_of(recording: Recording) -> list[Change]:
    return [change for commit in recording.transactions for change in commit.changes]


def window_of(recording: Recording) -> Window:
    return Window(recording.started, recording.seconds, recording.utc_offset)
