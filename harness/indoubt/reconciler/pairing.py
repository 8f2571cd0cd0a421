"""Works out which attempts each report speaks of. Reports carry no request ids, so it goes by counts and endings.

The reports say how many intents there were. That is what tells a retry from a second intent, and a redelivery from two
deliberate writes.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from indoubt import Report
from indoubt.reconciler.claims import Work, meant
from indoubt.reconciler.matching import Matching, Pair
from indoubt.reconciler.pools import unpooled
from indoubt.toolkit.effects import Shape, shape
from indoubt.toolkit.history import History
from indoubt.toolkit.retries import chains
from indoubt.toolkit.sending import Attempt


def pair(attempts: Sequence[Attempt], reports: Sequence[Report], history: History) -> list[Pair]:
    """One pair for each report, and one for each piece of work that is left over."""
    linked = chains(attempts)
    if len(reports) == 1 and attempts:
        return [Pair(reports[0], Work(list(attempts), history))]
    works = _joined(list(unpooled([Work(chain, history) for chain in linked], reports)), reports)
    matching = Matching(works, reports)
    cuts, doubtful = _second_intents(works, matching.reports_left())
    if cuts:
        matching = Matching([part for work in works for part in cuts.get(work, [work])], reports)
    return matching.pairs(doubtful)


def _joined(works: list[Work], reports: Sequence[Report]) -> list[Work]:
    """While there is more work than there are reports, joins pieces that make sense only together.

    They are two that add up to what a report claims, where a caller carried on elsewhere, and a write that failed
    because it had just been made.
    """
    supply = {shape(meant(report)) for report in reports}
    surplus = sum(any(attempt.gists for attempt in work.chain) for work in works) - len(reports)
    joined: list[Work] = []
    made: dict[Hashable, int] = {}
    fragment = None
    for work in works:
        is_fragment = bool(work.total) and supply.isdisjoint(work.shapes)
        earlier = None
        if is_fragment and fragment is not None and shape(joined[fragment].total + work.total) in supply:
            earlier, fragment = fragment, None
        elif not work.total and work.ending == "failed":
            earlier = made.get(work.episodes[-1].gist)
        if earlier is not None and surplus > 0:
            joined[earlier] = Work(joined[earlier].chain + work.chain, work.history)
            surplus -= 1
            continue
        if is_fragment:
            fragment = len(joined)
        made.update((episode.gist, len(joined)) for episode in work.episodes if episode.commits)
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
