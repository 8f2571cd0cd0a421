"""Sees only the wire, and flags a write that was sent again when its first sending may have committed.

After silence that is a bet: a lost request and a lost reply look the same here. It does not bet where the retry shows
that the first attempt left nothing behind, or where doing the write twice would change nothing.
"""

from collections.abc import Iterator

from indoubt import Evidence, Finding
from indoubt.toolkit import Chain, Episode, Statement, attempts, chains, episodes, statements, took_effect

SEES = {"wire"}

UNIQUE_VIOLATION = "23505"


def check(evidence: Evidence) -> Iterator[Finding]:
    for chain in chains(attempts(episodes(evidence.wire))):
        yield from list(_resendings(chain)) or _endings(chain)


def _resendings(chain: Chain) -> Iterator[Finding]:
    earlier: dict[object, Episode] = {}
    for attempt in chain:
        for again in attempt.resent:
            first = earlier.get(again.likeness if attempt.renamed else again.gist)
            if first and again.fate == "committed" and _adds_up(first, again):
                yield Finding("duplicate", [first.opener.id], f"{first.fate}, and sent again as {again.opener.id}")
                break
        for episode in attempt.retried:
            if episode.gist and episode.fate in ("committed", "in doubt"):
                earlier[episode.gist] = earlier[episode.likeness] = episode


def _endings(chain: Chain) -> Iterator[Finding]:
    last = chain[-1].episodes[-1]
    request = last.requests[-1]
    after_silence = last in chain[-1].resent and any(attempt.episodes[-1].fate == "in doubt" for attempt in chain)
    if request.reply is None:
        yield Finding("unsure", [request.id], "never answered")
    elif request.reply.error == UNIQUE_VIOLATION and after_silence:
        yield Finding("unreported", [request.id], "the retry ran into the row of an attempt that went unanswered")
    elif request.reply.tag == "ROLLBACK" and statements(request)[-1].verb == "commit":
        yield Finding("lost", [request.id], "it carried on after an error, and COMMIT answered ROLLBACK")


def _adds_up(first: Episode, again: Episode) -> bool:
    sent_before = {statement.values for statement, _ in first.writes}
    if any(_guards(statement) and statement.values in sent_before for statement, _ in again.writes):
        return False
    return any(took_effect(request) and said.gist and not _idempotent(said) for said, request in again.writes)


def _guards(statement: Statement) -> bool:
    """With the same key, it either stops the retry or shows that the first attempt did not commit."""
    return "conflict" in statement.words and "nothing" in statement.words


def _idempotent(statement: Statement) -> bool:
    """It sets or removes rows that it names outright, with no arithmetic."""
    ops = {op for _, op in statement.targets}
    overwrites = bool(ops) and ("insert" not in ops or "conflict" in statement.words) and not ops & {"call", "notify"}
    return overwrites and {"+", "-", "*", "/", "|", "not", "limit"}.isdisjoint(statement.words)
