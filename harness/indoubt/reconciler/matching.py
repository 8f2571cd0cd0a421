"""Gives each piece of work a report, the surest matches first, and notes where another would have fitted as well."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from indoubt import Report
from indoubt.reconciler.claims import Work, meant
from indoubt.toolkit.effects import Shape, shape
from indoubt.toolkit.retries import repeats
from indoubt.toolkit.sql import bare

_Keys = tuple[Callable[[Work], Iterable[Hashable]], Callable[[Report], Iterable[Hashable]]]

_SAMENESS = ("gist", "effect", "likeness")
"""The ways in which one episode can repeat another, the surest first."""


@dataclass(slots=True)
class Pair:
    report: Report | None
    """None for commits that no report accounts for."""
    work: Work | None
    """None for a report of which the wire shows nothing."""
    certain: bool = True
    """False if other attempts would fit this report as well."""


def _likely_claims(work: Work) -> list[Shape]:
    """The total of a chain that made one write twice equals a claim only by chance, so it comes last."""
    shapes = work.shapes
    return [*shapes[1:], *shapes[:1]] if any(repeats(work.chain, work.history)) else shapes


def _tables_written(work: Work) -> list[str]:
    """Those that it changed, most changed first, and then those that it tried to."""
    named = {table for episode in work.episodes for said, _ in episode.writes for table, _ in said.targets}
    return [bare(table) for (table, _), _ in work.total.most_common()] + sorted(named)


def _tables_vanished(work: Work) -> list[str]:
    """The server said that it changed rows in these, and the WAL holds no such commit."""
    return sorted({table for episode in work.chain[-1].episodes if not episode.commits for table, _ in episode.changed})


def _tables_claimed(report: Report) -> list[str]:
    return [bare(table) for table in report.changes]


_BY_COUNTS: _Keys = (_likely_claims, lambda report: [shape(meant(report))])
_BY_TABLES: _Keys = (_tables_written, _tables_claimed)
_BY_VANISHED: _Keys = (_tables_vanished, _tables_claimed)
_BY_ELIMINATION: _Keys = (lambda work: [None], lambda report: [None])


class Matching:
    def __init__(self, works: list[Work], reports: Sequence[Report]) -> None:
        self._works, self._reports = works, reports
        self._report_of: dict[Work, Report] = {}
        self._taken: set[str] = set()
        self._contested: set[Work] = set()
        self._repeated: dict[Work, Work] = {}
        # Originals are served first, and then repeats, the least like their originals first.
        ranks = [[work for work in works if work.total]]
        for sameness in _SAMENESS:
            ranks[:1] = self._set_aside(ranks[0], sameness)
        originals, *echoes = ranks
        idle = [work for work in works if not work.total and any(episode.writes for episode in work.episodes)]
        troubled = [work for work in works if not work.total and work.ending != "done"]

        self._match([originals], _BY_COUNTS)
        self._match([[work for work in idle if work.ending == "done"]], _BY_VANISHED)
        self._match(echoes, _BY_COUNTS)
        self._match([originals], _BY_COUNTS, same_ending=False)
        self._match([originals, troubled], _BY_TABLES)
        self._match(echoes, _BY_COUNTS, same_ending=False)
        self._match([originals], _BY_TABLES, same_ending=False)
        self._match(echoes, _BY_TABLES)
        self._match([troubled], _BY_ELIMINATION)
        self._match([originals], _BY_ELIMINATION, same_ending=False)
        self._match([idle], _BY_TABLES)
        self._match([idle], _BY_ELIMINATION)
        self._match([idle], _BY_ELIMINATION, same_ending=False)

    def reports_left(self) -> list[Report]:
        return [report for report in self._reports if report.id not in self._taken]

    def pairs(self, doubtful: set[Work]) -> list[Pair]:
        """Work with no report joins what it repeats, as a redelivery, or else what it follows on a connection."""
        lookups = [work for work in self._works if not work.total and work.chain[-1].found_a_row]
        self._match([lookups], _BY_ELIMINATION)
        again: dict[Work, list[Work]] = defaultdict(list)
        left: list[Work] = []
        users: dict[int, Work] = {}
        # A report speaks of the last attempt, so it may have gone to the repeat rather than to the original.
        reported = {first: repeat for repeat, first in self._repeated.items() if repeat in self._report_of}
        for work in self._works:
            if work.total and work not in self._report_of:
                first = work
                while first not in self._report_of and first in self._repeated:
                    first = self._repeated[first]
                if first not in self._report_of:
                    first = reported.get(first, first)
                if first not in self._report_of and work not in self._contested:
                    first = users.get(work.episodes[0].opener.connection, work)
                (again[first] if first in self._report_of else left).append(work)
            elif work in self._report_of:
                users.update((episode.opener.connection, work) for episode in work.episodes)
        unsure = doubtful | self._contested
        # Commits that belong to nobody may be what another intent seems to lack.
        stray = {kind for work in left for kind in work.total}
        pairs = [Pair(None, work, False) for work in left]
        for work, report in self._report_of.items():
            parts = [work, *again.get(work, ())]
            whole = Work([attempt for part in parts for attempt in part.chain], work.history) if parts[1:] else work
            pairs.append(Pair(report, whole, unsure.isdisjoint(parts) and stray.isdisjoint(meant(report))))
        return pairs + [Pair(report, None, stray.isdisjoint(meant(report))) for report in self.reports_left()]

    def _set_aside(self, works: list[Work], sameness: str) -> list[list[Work]]:
        """Those that are the first of their sort, and those that repeat one of them."""
        firsts: dict[Hashable, Work] = {}
        echoes = []
        counts = Counter(work.shapes[-1] for work in works)
        for work in works:
            # Comparing effects is slow, and pointless for work whose counts are like no other's.
            sort: Hashable = work
            if sameness != "effect" or counts[work.shapes[-1]] > 1:
                sort = frozenset(getattr(episode, sameness) for episode in work.episodes if episode.commits)
            if (first := firsts.setdefault(sort, work)) is not work:
                self._repeated[work] = first
                echoes.append(work)
        return [list(firsts.values()), echoes]

    def _match(self, ranks: Iterable[list[Work]], keys: _Keys, same_ending: bool = True) -> None:
        for works in ranks:
            if unmatched := [work for work in works if work not in self._report_of]:
                self._match_equals(unmatched, keys, same_ending)

    def _match_equals(self, works: list[Work], keys: _Keys, same_ending: bool) -> None:
        work_keys, report_keys = keys
        free: dict[Hashable, list[Report]] = defaultdict(list)
        for report in self.reports_left():
            for key in report_keys(report):
                free[key, same_ending and report.status].append(report)
        winners: dict[Hashable, list[Work]] = defaultdict(list)
        for work in works:
            wanted = [(key, same_ending and work.ending) for key in work_keys(work)]
            for key in wanted:
                while free[key] and free[key][-1].id in self._taken:
                    free[key].pop()
            if won := next((key for key in wanted if free[key]), None):
                self._report_of[work] = free[won].pop()
                self._taken.add(self._report_of[work].id)
                winners[won].append(work)
                continue
            for key in winners.keys() & wanted:
                self._contested.update([work, *winners[key]])
                winners[key].clear()
