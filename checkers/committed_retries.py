"""Finds retries on the wire, and asks the WAL whether more than one of the attempts committed.

It cannot tell a retry from a deliberate equal write after silence, which is its one false alarm. Nor can it tell a
redelivery from two deliberate writes, and there it is unsure.
"""

from collections.abc import Iterator

from indoubt import Evidence, Finding, Kind
from indoubt.toolkit import Chain, Episode, History, attempts, attribute, chains, episodes, repeats

SEES = {"wire", "wal"}


def check(evidence: Evidence) -> Iterator[Finding]:
    wire = episodes(evidence.wire)
    attribute(wire, evidence.wal)
    history = History(evidence.wal, wire)
    made: dict[object, Episode] = {}
    for chain in chains(attempts(wire)):
        repeated = list(repeats(chain, history))
        for first, again in repeated:
            note = f"it committed as {first.commits[0].id}, and its retry {again.opener.id} as {again.commits[0].id}"
            yield Finding("duplicate", [first.opener.id], note)
        if not repeated and chain[-1].renamed and chain[0].commits and chain[-1].commits:
            yield Finding("unsure", [chain[-1].resent[0].opener.id], "another write, or a retry under a new reference?")
        yield from _calls(chain)
        sent = next((episode for attempt in chain for episode in attempt.episodes if episode.commits), None)
        if sent and (same := made.setdefault(sent.gist, sent)) is not sent:
            yield Finding("unsure", [sent.opener.id], f"the same as {same.opener.id}: redelivered, or meant?")


def _calls(chain: Chain) -> Iterator[Finding]:
    """No WAL holds an outside call, so only two replies prove two."""
    earlier: dict[object, Episode] = {}
    for attempt in chain:
        for again in attempt.resent:
            if (first := earlier.get(again.gist)) and again.fate != "rolled back":
                kind: Kind = "duplicate" if first.fate == again.fate == "committed" else "unsure"
                yield Finding(kind, [first.opener.id], f"the call was made again as {again.opener.id}")
        for call in (episode for episode in attempt.episodes if episode.opener.kind == "call"):
            if call.fate == "committed" or (call.fate == "in doubt" and call.gist not in earlier):
                earlier[call.gist] = call
