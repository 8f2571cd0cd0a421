"""The ways in which an attempt ends short of success."""

from indoubt.recording import Reply


class Silence(Exception):
    """No answer came, so the write may or may not have committed."""


class Refused(Exception):
    """The server answered with an error."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(f"error {reply.error}")
        self.reply = reply


class TryAgain(Exception):
    """The caller's own rule calls for another attempt, beyond those that the faults allow."""


class Rejected(Exception):
    """A final no, which no retry would change."""


class Unresolved(Exception):
    """The caller cannot tell whether it committed, and will not guess."""
