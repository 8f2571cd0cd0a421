"""Works out which attempts each report speaks of. Reports carry no request ids, so it goes by counts and endings.

The reports say how many intents there were. That is what tells a retry from a second intent, and a redelivery from two
deliberate writes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from indoubt import Report
from indoubt.toolkit.claims import Work, meant
from indoubt.toolkit.effects import Shape, Tally, shape, total
from indoubt.toolkit.episodes import Episode
from indoubt.toolkit.history import History
from indoubt.toolkit.matching import Matching, Pair
from indoubt.toolkit.retries import Attempt, chains
from indoubt.toolkit.sql import bare

_LOOKAHEAD = 4


def pair(attempts: Sequence[Attempt], reports: Sequence[Report], history: History) -> list[Pair]:
    """One pair for each report, and one for each piece of work that is left over."""
    if len(reports) == 1 and attempts:
        chains(attempts)
        return [Pair(reports[0], Work(list(attempts), history))]
    supply = Counter(shape(meant(report)) for report in reports)
    unpooled = list(_unpooled(attempts, reports, supply, history))
    works = _joined([Work(chain, history) for chain in chains(unpooled)], supply)
    matching = Matching(works, reports)
    cuts, doubtful = _second_intents(works, matching.reports_left())
    if cuts:
        matching = Matching([part for work in works for part in cuts.get(work, [work])], reports)
    return matching.pairs(doubtful)


def _unpooled(
    attempts: Sequence[Attempt], reports: Sequence[Report], supply: Counter[Shape], history: History
) -> Iterator[Attempt]:
    """Splits an attempt that spans several intents, as on a pooled connection."""
    tables = {bare(table) for report in reports for table in report.changes}
    endings = [chain[-1].ending for chain in chains(attempts) if any(attempt.gists for attempt in chain)]
    too_few = len(endings) < len(reports) or endings.count("done") < sum(report.status == "done" for report in reports)
    unspent = supply.copy()
    for attempt in attempts:
        if len(attempt.episodes) == 1:
            yield attempt
            continue
        tallies = {episode: Work([Attempt([episode])], history).total for episode in attempt.episodes}
        whole = shape(total(tallies.values()))
        if whole in supply and (not too_few or (attempt.ending == "done" and unspent[whole] > 0)):
            unspent[whole] -= 1
            yield attempt
            continue
        parts = _parts(tallies, supply, tables)
        if too_few or all(shape(total(tallies[episode] for episode in part)) in supply for part in parts[:-1]):
            yield from map(Attempt, parts)
        else:
            yield attempt


def _parts(tallies: dict[Episode, Tally], supply: Counter[Shape], tables: set[str]) -> list[list[Episode]]:
    """Cuts wherever what has been done so far is all that some report claims."""
    parts: list[list[Episode]] = [[]]
    so_far: Tally = Counter()
    counts = list(tallies.values())
    tried = False
    for at, (episode, own) in enumerate(tallies.items()):
        tries = bool(own) or len(episode.requests) > 1 or any(table in tables for table, _ in episode.changed)
        over = shape(so_far) in supply if so_far else shape(own) in supply or len(episode.requests) > 1
        if tried and tries and over and not _goes_on(so_far, counts[at : at + _LOOKAHEAD], supply):
            parts.append([])
            so_far = Counter()
        parts[-1].append(episode)
        so_far += own
        tried |= tries
    return parts


def _goes_on(so_far: Tally, ahead: list[Tally], supply: Counter[Shape]) -> bool:
    """Changes of another kind follow, and with them it is all that a larger report claims."""
    if not so_far or not ahead[0] or not so_far.keys().isdisjoint(ahead[0]):
        return False
    return any(shape(total([so_far, *ahead[:n]])) in supply for n in range(1, len(ahead) + 1))


def _joined(works: list[Work], supply: Counter[Shape]) -> list[Work]:
    """Joins neighbours that are no report's whole apart, and are one together: a caller carried on elsewhere."""
    joined: list[Work] = []
    fragment = None
    for work in works:
        if work.total and supply.keys().isdisjoint(work.shapes):
            if fragment is not None and shape(joined[fragment].total + work.total) in supply:
                joined[fragment], fragment = Work(joined[fragment].chain + work.chain, work.history), None
                continue
            fragment = len(joined)
        joined.append(work)
    return joined


def _second_intents(works: list[Work], spare: list[Report]) -> tuple[dict[Work, list[Work]], set[Work]]:
    """A report that nothing accounts for shows that what looked like a retry was another intent.

    Gives the pieces of each chain that must be cut, and the chains among which it cannot choose.
    """
    wanted = Counter(shape(meant(report)) for report in spare)
    # What is in doubt or failed may have stopped anywhere.
    unfinished = {kind for report in spare if report.status != "done" for kind in meant(report)}
    found: dict[Shape, list[tuple[Work, int]]] = defaultdict(list)
    doubtful = set()
    for work in works if spare else ():
        for at, attempt in enumerate(work.chain[:-1], 1):
            counts = Work([attempt], work.history).total
            if shape(counts) in wanted and work.chain[at].gists:
                found[shape(counts)].append((work, at))
            elif unfinished.intersection(counts):
                doubtful.add(work)
    places: dict[Work, list[int]] = defaultdict(list)
    for claimed, candidates in found.items():
        for work, at in candidates:
            places[work].append(at)
            if len(candidates) > wanted[claimed]:
                doubtful.add(work)
    cuts = {
        work: [Work(work.chain[start:end], work.history) for start, end in pairwise([0, *sorted(ats), None])]
        for work, ats in places.items()
        if work not in doubtful
    }
    return cuts, doubtful
