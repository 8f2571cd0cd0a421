"""Groups episodes into attempts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from indoubt import Request, Transaction
from indoubt.recording import Reported
from indoubt.toolkit.episodes import Episode, finds_a_row

_LONGEST = 16
"""How many of an unfinished attempt's last episodes are looked for in the middle of a later one."""


@dataclass(eq=False)
class Attempt:
    """Episodes that one client sent in a row, up to the first that went wrong. In a pool it may span intents."""

    episodes: list[Episode] = field(default_factory=list)
    resent: list[Episode] = field(default_factory=list)
    """The first few of them, which go over the ground of an earlier attempt. Filled in by `chains`."""
    retried: list[Episode] = field(default_factory=list)
    """The last few of them, which a later attempt goes over. Filled in by `chains`."""
    renamed: bool = False
    """It resends under a new reference. Filled in by `chains`."""

    @property
    def ending(self) -> Reported:
        return self.episodes[-1].ending

    @property
    def commits(self) -> list[Transaction]:
        return [commit for episode in self.episodes for commit in episode.commits]

    @property
    def requests(self) -> list[Request]:
        return [request for episode in self.episodes for request in episode.requests]

    @property
    def found_a_row(self) -> bool:
        return any(map(finds_a_row, self.requests))

    @cached_property
    def gists(self) -> list[Hashable]:
        return [gist for episode in self.episodes for gist in episode.gist]

    @cached_property
    def likeness(self) -> Hashable:
        return tuple(like for episode in self.episodes for like in episode.likeness)

    @cached_property
    def keys(self) -> set[str]:
        return {key for episode in self.episodes for key in episode.keys}


def attempts(episodes: Iterable[Episode]) -> list[Attempt]:
    """A new one starts on a new connection, and after silence, an error or a key found taken, and at a repeated write.

    An outside call has a connection of its own, so it goes with whatever is sent just before and after it.
    """
    found: list[Attempt] = []
    on_connection: dict[int, Attempt] = {}
    seen: dict[Attempt, set[Hashable]] = defaultdict(set)
    cut_short: dict[Hashable, set[Hashable]] = {}
    latest: Attempt | None = None
    for episode in episodes:
        request = episode.opener
        beside_call = latest is not None and "call" in (request.kind, latest.episodes[-1].opener.kind)
        attempt = latest if beside_call else on_connection.get(request.connection)
        if attempt is None or attempt.ending != "done" or attempt.episodes[-1].turned_back or episode.turned_back:
            found.append(attempt := Attempt())
        elif episode.gist and (episode.gist in seen[attempt] or _turns_to_a_retry(attempt, episode, cut_short)):
            # A key that was stored just before it is this write's, and not the earlier one's.
            last = attempt.episodes[-1]
            found.append(attempt := Attempt([attempt.episodes.pop()] if last.keys and not last.gist else []))
        attempt.episodes.append(episode)
        seen[attempt].add(episode.gist)
        if episode.ending != "done" and request.kind == "sql":
            writes = {gist for each in attempt.episodes[-_LONGEST:] for gist in each.gist}
            cut_short.update(dict.fromkeys(writes, writes))
        latest = on_connection[request.connection] = attempt
    return found


def _turns_to_a_retry(attempt: Attempt, episode: Episode, cut_short: dict[Hashable, set[Hashable]]) -> bool:
    """In a pool, a retry may follow another intent's writes on the same connection."""
    unfinished = cut_short.get(episode.gist[0])
    previous = next((each.gist for each in reversed(attempt.episodes) if each.gist), None)
    return unfinished is not None and previous is not None and previous[-1] not in unfinished
