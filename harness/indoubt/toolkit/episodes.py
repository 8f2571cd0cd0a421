"""Follows transactions on the wire, and says how each ended as far as the client can know."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from indoubt import Reply, Request, Transaction
from indoubt.recording import Reported
from indoubt.toolkit.effects import footprints
from indoubt.toolkit.sql import Statement, is_random, statements

Fate = Literal["committed", "in doubt", "rolled back", "open"]

# A lost connection, a shutdown and "statement completion unknown" say nothing of the commit.
_NO_VERDICT = ("08", "57P", "40003")


@dataclass(eq=False)
class Episode:
    """One transaction as the wire shows it, or one request in autocommit, or one outside call."""

    requests: list[Request] = field(default_factory=list)
    writes: list[tuple[Statement, Request]] = field(default_factory=list)
    """Its statements that may write."""
    fate: Fate = "open"
    decided_by: Request | None = None
    """The request that committed it, or may have."""
    piecemeal: bool = False
    """One request that can commit many times, such as a CALL."""
    commits: list[Transaction] = field(default_factory=list)
    """Filled in by `attribute`."""

    @property
    def opener(self) -> Request:
        """The request to cite: a transaction belongs to whoever sent its first write."""
        return self.writes[0][1] if self.writes else self.requests[0]

    @property
    def ending(self) -> Reported:
        """What a plain caller would report if it stopped here."""
        reply = self.requests[-1].reply
        if reply is None:
            return "unknown"
        return "failed" if _refused(reply) or reply.in_transaction or reply.tag == "ROLLBACK" else "done"

    @cached_property
    def gist(self) -> tuple[Hashable, ...]:
        return tuple(statement.gist for statement, _ in self.writes if statement.gist)

    @property
    def likeness(self) -> tuple[Hashable, ...]:
        return tuple(statement.likeness for statement, _ in self.writes if statement.gist)

    @cached_property
    def values(self) -> set[str]:
        return {value for statement, _ in self.writes for value in statement.values}

    @cached_property
    def mentions(self) -> list[str]:
        """The values in all of its requests, reads too."""
        return [value for request in self.requests for said in statements(request) for value in said.values if value]

    @cached_property
    def keys(self) -> list[str]:
        return list(filter(is_random, self.mentions))

    @cached_property
    def turned_back(self) -> bool:
        """It found its key taken, and changed nothing."""
        if not self.keys or any(took_effect(request) for _, request in self.writes):
            return False
        if any(request.reply is None or request.reply.error for request in self.requests):
            return False
        return any(map(finds_a_row, self.requests)) or bool(self.writes and not self.gist and self.ending == "done")

    @cached_property
    def effect(self) -> Hashable:
        """Equal for two episodes that did the same to the same rows, however they were worded."""
        return tuple(frozenset(footprints(commit, commit.changes, self.values).items()) for commit in self.commits)

    @property
    def changed(self) -> frozenset[tuple[str, str]]:
        """The targets of its writes, less those whose reply says that they failed or changed no rows."""
        return frozenset(target for statement, sent in self.writes if took_effect(sent) for target in statement.targets)


def took_effect(request: Request) -> bool:
    """False if the reply rules out that the request changed anything."""
    reply = request.reply
    return reply is None or not (_refused(reply) or (reply.rows == 0 and len(statements(request)) == 1))


def finds_a_row(request: Request) -> bool:
    """A query of a table returned a row, or a function such as pg_xact_status answered `committed`."""
    if request.reply is None or not request.reply.values:
        return False
    reads_table = any("from" in said.words and not said.targets for said in statements(request))
    return request.reply.values == [["committed"]] or (reads_table and request.reply.values[0] not in (["0"], ["f"]))


def episodes(wire: Iterable[Request]) -> list[Episode]:
    """In the order of their last requests, so that a call comes before the transaction that it was made in."""
    found: dict[Episode, None] = {}
    still_open: dict[int, Episode] = {}
    prepared: dict[tuple[str, ...], Episode] = {}
    for request in wire:
        said = statements(request)
        episode = still_open.pop(request.connection, None)
        was_open = episode is not None
        # Whoever gave up on a bare BEGIN has left the connection, transaction and all, to its next user.
        if episode is None or (episode.requests[-1].reply is None and not episode.writes):
            episode = Episode()
        found[episode] = found.pop(episode, None)
        episode.requests.append(request)
        episode.writes += [(statement, request) for statement in said if statement.may_write]
        verbs = [statement.verb for statement in said]
        episode.piecemeal |= "commit" in verbs[:-1] or (not was_open and ("call" in verbs or "do" in verbs))
        if _leaves_open(request, verbs, was_open):
            still_open[request.connection] = episode
        else:
            episode.fate = _fate(request, verbs, episode.piecemeal)
        if episode.piecemeal or episode.fate in ("committed", "in doubt"):
            episode.decided_by = request
        for statement in said:
            if statement.verb == "prepare transaction" and episode.fate != "rolled back":
                prepared[statement.values] = episode
                episode.fate, episode.decided_by = "open", None
            elif statement.verb == "commit prepared" and statement.values in prepared and episode.fate != "rolled back":
                earlier = prepared[statement.values]
                earlier.fate, earlier.decided_by = episode.fate, earlier.decided_by or request
    return list(found)


def _leaves_open(request: Request, verbs: list[str], was_open: bool) -> bool:
    if request.reply is not None and not (request.reply.error or "").startswith(_NO_VERDICT):
        return request.reply.in_transaction
    controls = [verb for verb in verbs if verb in ("begin", "commit", "rollback", "prepare transaction")]
    return controls[-1] == "begin" if controls else was_open


def _fate(request: Request, verbs: list[str], piecemeal: bool) -> Fate:
    reply = request.reply
    if verbs[-1:] == ["rollback"] or (reply is not None and reply.tag == "ROLLBACK"):
        return "rolled back"
    if reply is None or (reply.error or "").startswith(_NO_VERDICT):
        return "in doubt"
    if _refused(reply):
        return "in doubt" if piecemeal else "rolled back"
    return "committed"


def _refused(reply: Reply) -> bool:
    return reply.error is not None or (reply.tag.isdecimal() and not reply.tag.startswith("2"))
