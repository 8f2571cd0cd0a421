"""The failures that reach users as one line and an exit code, never as a traceback."""


class IndoubtError(Exception):
    exit_code: int


class BadInput(IndoubtError):
    """The user can fix this. The message names the place, the cause and the way out."""

    exit_code = 2


class CouldNotJudge(IndoubtError):
    """The harness, the server or the machine failed, so there is no answer."""

    exit_code = 3


class Unsupported(CouldNotJudge):
    """This machine cannot make a fault for real. The case is skipped, never imitated."""


class OutOfOrder(CouldNotJudge):
    """A case's events did not happen in the intended order. Playing it again may help."""


class ServerFailed(CouldNotJudge):
    """The server or its disk has gone, so the whole run ends rather than one case."""
