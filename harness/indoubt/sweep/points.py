"""Chooses, from the clean run, which fault to try at which request. No I/O."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from indoubt.errors import BadInput
from indoubt.recording import Recording, Request
from indoubt.sweep.names import Name, Namer
from indoubt.sweep.options import Options
from indoubt.text import count
from indoubt.wire.faults import QUICK, SWEPT, Strike

MOST_RUNS = 200
_FEW = 4


@dataclass(frozen=True)
class Place:
    """One request of the clean run."""

    name: Name
    request: Request
    commits: frozenset[Hashable]
    """The kinds of change that it committed."""
    follows_a_commit: bool


@dataclass(frozen=True)
class Point:
    fault: str
    place: Place

    def __str__(self) -> str:
        return f"{self.fault}@{self.place.name}"

    @property
    def strike(self) -> Strike:
        return SWEPT[self.fault]

    @property
    def is_slow(self) -> bool:
        return self.strike.fault.at_timeout is not None

    @property
    def is_quick(self) -> bool:
        return self.fault in QUICK and bool(self.place.commits)


def places_of(clean: Recording) -> list[Place]:
    commits: dict[int | None, set[Hashable]] = defaultdict(set)
    for commit in clean.transactions:
        commits[commit.request] |= {(change.table, change.op, change.old != change.new) for change in commit.changes}
    earliest = min((index for index, kinds in commits.items() if kinds and index is not None), default=0)
    namer = Namer()
    return [
        Place(namer.name(request), request, frozenset(commits[index]), index > earliest)
        for index, request in enumerate(clean.requests)
    ]


def choose(places: Sequence[Place], again: Sequence[Place], options: Options) -> tuple[list[Point], list[str]]:
    """The points, and what they leave untried. `again` is a second clean run's places."""
    wanted = [place for place in places if place.commits or not options.quick]
    steady = _steady(wanted, again)
    sampled = steady if options.exhaustive else _sample(steady)
    points = [Point(fault, place) for place in sampled for fault in (QUICK if options.quick else SWEPT)]
    kept = points if options.exhaustive else _within_budget(points)
    caveats = []
    if options.quick:
        caveats.append("--quick tries only lost replies and late requests, at the requests that commit a write.")
    if unsteady := len(wanted) - len(steady):
        caveats.append(f"No fault was tried at {count(unsteady, 'request')} that not every clean run sends.")
    if repeats := len(steady) - len(sampled):
        caveats.append(f"No fault was tried at {count(repeats, 'repeat')} of a request that was. --all tries each.")
    if skipped := len(points) - len(kept):
        caveats.append(
            f"{skipped} of {len(points)} points were not tried. Lost replies and late requests were, at each kind "
            "of request that commits. --all tries the rest."
        )
    return kept, caveats


def find(wanted: str, places: Sequence[Place]) -> Point:
    points = {str(point): point for point in (Point(fault, place) for place in places for fault in SWEPT)}
    if found := points.get(wanted.strip()):
        return found
    firsts = [name for name, point in points.items() if point.place.name.occurrence == 1]
    [closest] = get_close_matches(wanted, firsts, n=1, cutoff=0)
    raise BadInput(f'--only: the clean run has no point "{wanted}". The closest is "{closest}"')


def _steady(places: Sequence[Place], again: Sequence[Place]) -> list[Place]:
    """How often a program polls, or prepares on a pool's connections, is a matter of timing."""
    counts = [{place.name.statement: place.name.occurrence for place in run} for run in (places, again)]

    def is_steady(place: Place) -> bool:
        here, there = (run.get(place.name.statement, 0) for run in counts)
        if place.commits:
            return place.name.occurrence == 1 or place.name.occurrence <= there
        return there > 0 and (place.name.occurrence == 1 or (here == there and place.request.kind != "prepare"))

    return [place for place in places if is_steady(place)]


def _sample(places: Sequence[Place]) -> list[Place]:
    """Of equal requests with one kind of effect: the first, and if they commit, the second and the last as well."""
    groups: dict[Hashable, list[Place]] = defaultdict(list)
    for place in places:
        groups[place.name.statement, place.commits, not place.commits and place.follows_a_commit].append(place)
    chosen = {place.name for group in groups.values() for place in _few_of(group)}
    return [place for place in places if place.name in chosen]


def _few_of(group: list[Place]) -> Iterable[Place]:
    if not group[0].commits:
        return group[:1]
    return group if len(group) <= _FEW else (*group[:2], group[-1])


def _within_budget(points: list[Point]) -> list[Point]:
    """The quick points are never dropped. The room that they leave goes to commits first, and is spread evenly."""
    room = MOST_RUNS - sum(point.is_quick for point in points)
    kept = set[str]()
    for commits in (True, False):
        others = [str(point) for point in points if not point.is_quick and bool(point.place.commits) == commits]
        share = max(0, min(room - len(kept), len(others)))
        kept |= {others[number * len(others) // share] for number in range(share)}
    return [point for point in points if point.is_quick or str(point) in kept]
