"""Sets what a chain of attempts committed against what a report says was meant."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from indoubt import Change, Kind, Report, Transaction
from indoubt.recording import DDL, Reported
from indoubt.toolkit.effects import Tally, tally, total
from indoubt.toolkit.episodes import Episode
from indoubt.toolkit.history import History
from indoubt.toolkit.retries import Chain, repeats
from indoubt.toolkit.sql import bare


def meant(report: Report) -> Tally:
    """What it claims, less DDL, which the WAL does not show."""
    return Counter({(table, op): n for table, ops in report.changes.items() for op, n in ops.items() if op not in DDL})


def add_unlogged(episodes: Iterable[Episode], reports: Sequence[Report]) -> list[Transaction]:
    """Adds what the wire shows and the WAL cannot to `Episode.commits`, under the id of the request, and returns it.

    That is each outside call that some report names, even if unanswered, and the dropping of a table that one names.
    """
    added = []
    names = {bare(table): table for report in reports for table in report.changes}
    called = {bare(table) for report in reports for table, ops in report.changes.items() if "call" in ops}
    for episode in episodes:
        if episode.fate not in ("committed", "in doubt"):
            continue
        request, changes = episode.opener, []
        for table, op in sorted(episode.changed):
            if op == "call" and table in called:
                changes.append(Change(table=names[table], op="call", new={"body": repr(request.params)}))
            elif op == "drop" and table in names and (episode.commits or episode.fate == "committed"):
                changes.append(Change(table=names[table], op="drop"))
        if changes:
            added.append(Transaction(id=request.id, at=request.at, changes=changes))
            episode.commits.insert(0, added[-1])
    return added


class Work:
    """Attempts that are taken for one intent's."""

    def __init__(self, chain: Chain, history: History) -> None:
        self.chain, self.history = chain, history
        self.ending: Reported = chain[-1].ending
        self.episodes = [episode for attempt in chain for episode in attempt.episodes]

    @cached_property
    def tallies(self) -> list[Tally]:
        """What each attempt lastingly changed, if every unanswered call arrived."""
        return self._tallies([attempt.commits for attempt in self.chain])

    @cached_property
    def total(self) -> Tally:
        return _without_ddl(total(self.tallies))

    @property
    def leaked(self) -> bool:
        """Somebody went on with a transaction of its, after a request that was never answered."""
        return any(request.reply is None for episode in self.episodes for request in episode.requests[:-1])

    def outcome(self, report: Report) -> Kind | None:
        """None if it is fine, and `unsure` if that hangs on an unanswered call or on DDL."""
        if report.changes and not meant(report):
            return None if report.status == self.ending == "done" and len(self.chain) == 1 else "unsure"
        outcome = self._outcome(report, self.tallies)
        doubtful = {e.opener.id for e in self.episodes if e.fate == "in doubt" and e.opener.kind == "call"}
        if doubtful:
            certain = [[commit for commit in attempt.commits if commit.id not in doubtful] for attempt in self.chain]
            if outcome != self._outcome(report, self._tallies(certain)):
                return "unsure"
        return outcome

    def _tallies(self, attempts: list[list[Transaction]]) -> list[Tally]:
        counted = self.history.lasting(attempts)
        return [tally(change for commit in commits for change in counted[commit.id]) for commits in attempts]

    def _outcome(self, report: Report, tallies: list[Tally]) -> Kind | None:
        intended, made = meant(report), total(tallies)
        if any(op in DDL for ops in report.changes.values() for op in ops):
            made = _without_ddl(made)
        for table, op in intended:
            if op == "delete" and (table, "truncate") not in intended and made.pop((table, "truncate"), 0):
                made[table, op] = max(made[table, op], intended[table, op])  # the WAL does not say how many rows went
        if any(made[kind] > n and sum(kind in own for own in tallies) > 1 for kind, n in intended.items()):
            return "duplicate"
        if not made:
            return "lost" if report.status == "done" and intended else None
        if made == intended and report.status == "done":
            dropped = (said.words[:2] for episode in self.episodes for said, _ in episode.writes)
            return "unsure" if ("drop", "schema") in dropped else None
        # The counts can come out right by chance, as when the debit is made twice and the credit never.
        if any(first.opener.kind == "sql" and not first.piecemeal for first, _ in repeats(self.chain, self.history)):
            return "duplicate"
        if made == intended:
            return "unreported" if report.status == "failed" else None
        return "partial" if made < intended else "misreported"


def _without_ddl(counts: Tally) -> Tally:
    return Counter({kind: n for kind, n in counts.items() if kind[1] not in DDL})
