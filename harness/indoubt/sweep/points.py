"""Chooses, from the clean run, which fault to try at which request. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from indoubt.errors import BadInput
from indoubt.recording import Change, Recording, Request
from indoubt.sweep.names import Name, Namer
from indoubt.sweep.options import Options
from indoubt.text import count
from indoubt.wire.faults import QUICK, SWEPT, Above, Strike
from indoubt.wire.splitting import can_fail, commits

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
    leads_to: Hashable
    """The work that comes of it on its connection."""


@dataclass(frozen=True)
class Point:
    fault: str
    place: Place | None
    """None for a fault that strikes once the program has ended."""

    def __str__(self) -> str:
        return f"{self.fault}@{self.place.name if self.place else 'end'}"

    @property
    def strike(self) -> Strike:
        return SWEPT[self.fault]

    @property
    def is_slow(self) -> bool:
        return self.strike.fault.at_timeout is not None

    @property
    def at_a_commit(self) -> bool:
        return self.place is None or bool(self.place.commits)

    @property
    def is_essential(self) -> bool:
        """A swallowed error shows only at its own statement, while a lost connection is much the same at the next."""
        return self.at_a_commit or self.strike.fault.strikes == "statements"

    @property
    def is_quick(self) -> bool:
        return self.fault in QUICK and self.at_a_commit


def places_of(clean: Recording) -> list[Place]:
    committed: dict[int | None, set[Hashable]] = defaultdict(set)
    for commit in clean.transactions:
        committed[commit.request] |= set(map(_kind_of, commit.changes))
    earliest = min((index for index, kinds in committed.items() if kinds and index is not None), default=0)
    namer = Namer()
    names = [namer.name(request) for request in clean.requests]
    leads = _leads(clean.requests, names, committed)
    return [
        Place(names[index], request, frozenset(committed[index]), index > earliest, leads[index])
        for index, request in enumerate(clean.requests)
    ]


def _kind_of(change: Change) -> Hashable:
    old, new = change.old or {}, change.new or {}
    return change.table, change.op, frozenset(name for name in old.keys() & new if old[name] != new[name])


def _leads(
    requests: Sequence[Request], names: Sequence[Name], committed: dict[int | None, set[Hashable]]
) -> list[Hashable]:
    """For each request, the next statement of another name, and what the transaction that it is in ends by doing."""
    leads: list[Hashable] = [None] * len(requests)
    later: dict[int, tuple[str, str | None, Hashable]] = {}
    for index, request in reversed(list(enumerate(requests))):
        name = names[index].statement
        following, other, ending = later.get(request.connection, (name, None, None))
        if not (request.answer and request.answer.in_transaction):
            ending = name, frozenset(committed[index])
        later[request.connection] = name, other if following == name else following, ending
        leads[index] = later[request.connection][1:]
    return leads


def choose(
    places: Sequence[Place], again: Sequence[Place], options: Options, above: Collection[Above] = ()
) -> tuple[list[Point], list[str]]:
    """The points, and what they leave untried. `again` is a second clean run's places.

    `above` is what the layer above the program can be made to do.
    """
    wanted = [place for place in places if place.commits or not options.quick]
    steady = _steady(wanted, again)
    sampled = steady if options.exhaustive else _sample(steady)
    points = [point for point in _points_at(sampled, above) if point.is_quick or not options.quick]
    kept = points if options.exhaustive else _within_budget(points)
    caveats = []
    if options.quick:
        caveats.append("--quick tries only the likeliest faults, at the requests that commit a write, and no timeout.")
    if unsteady := len(wanted) - len(steady):
        caveats.append(f"No fault was tried at {count(unsteady, 'request')} that not every clean run sends.")
    if repeats := len(steady) - len(sampled):
        caveats.append(f"No fault was tried at {count(repeats, 'repeat')} of a request that was. --all tries each.")
    if skipped := len(points) - len(kept):
        caveats.append(
            f"{skipped} of {len(points)} points, all at requests that commit nothing, were not tried. --all tries them."
        )
    return kept, caveats


def find(wanted: str, places: Sequence[Place], above: Collection[Above]) -> Point:
    points = {str(point): point for point in _points_at(places, above)}
    if found := points.get(wanted.strip()):
        return found
    if (strike := SWEPT.get(wanted.strip().partition("@")[0])) and strike.fault.above not in (None, *above):
        raise BadInput(f'--only: "{wanted}" is tried only where something above the program retries. Give --rerun')
    firsts = [name for name, point in points.items() if not point.place or point.place.name.occurrence == 1]
    [closest] = get_close_matches(wanted, firsts, n=1, cutoff=0)
    raise BadInput(f'--only: the clean run has no point "{wanted}". The closest is "{closest}"')


def _points_at(places: Sequence[Place], above: Collection[Above]) -> Iterator[Point]:
    faults = {name: strike.fault for name, strike in SWEPT.items() if strike.fault.above in (None, *above)}
    for place in places:
        is_statement = place.request.kind not in ("prepare", "sync") and can_fail(place.request.sql)
        suits = {"requests": True, "statements": is_statement or place.commits, "commits": place.commits}
        # A slow COMMIT is the same as a slow request.
        is_spare = {
            name
            for name, fault in faults.items()
            if fault.holds == "commit" and fault.at_timeout and commits(place.request.sql)
        }
        yield from (
            Point(name, place)
            for name, fault in faults.items()
            if fault.on_wire and suits[fault.strikes] and name not in is_spare
        )
    yield from (Point(name, None) for name, fault in faults.items() if not fault.on_wire)


def _steady(places: Sequence[Place], again: Sequence[Place]) -> list[Place]:
    """How often a program polls, or prepares on a pool's connections, is a matter of timing."""
    counts = [{place.name.statement: place.name.occurrence for place in run} for run in (places, again)]
    unmoved = {(place.name, place.leads_to) for place in again}
    firsts = {(place.name.statement, place.leads_to): place.name for place in reversed(places)}

    def is_steady(place: Place) -> bool:
        is_the_first_for_its_work = firsts[place.name.statement, place.leads_to] == place.name
        if is_the_first_for_its_work and (place.name, place.leads_to) in unmoved and place.request.kind != "prepare":
            return True
        here, there = (run.get(place.name.statement, 0) for run in counts)
        if place.commits:
            return place.name.occurrence == 1 or place.name.occurrence <= there
        return there > 0 and (place.name.occurrence == 1 or (here == there and place.request.kind != "prepare"))

    return [place for place in places if is_steady(place)]


def _sample(places: Sequence[Place]) -> list[Place]:
    """Of equal requests that lead to the same work: the first, and if they commit, the second and the last as well."""
    groups: dict[Hashable, list[Place]] = defaultdict(list)
    for place in places:
        groups[
            place.name.statement, place.commits, not place.commits and place.follows_a_commit, place.leads_to
        ].append(place)
    chosen = {place.name for group in groups.values() for place in _few_of(group)}
    return [place for place in places if place.name in chosen]


def _few_of(group: list[Place]) -> Iterable[Place]:
    if not group[0].commits:
        return group[:1]
    return group if len(group) <= _FEW else (*group[:2], group[-1])


def _within_budget(points: list[Point]) -> list[Point]:
    """The room that the essential points leave is spread evenly over the rest."""
    others = [str(point) for point in points if not point.is_essential]
    share = min(max(MOST_RUNS - len(points) + len(others), MOST_RUNS // 2), len(others))
    kept = {others[number * len(others) // share] for number in range(share)}
    return [point for point in points if point.is_essential or str(point) in kept]
