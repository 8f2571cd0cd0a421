"""Turns pairs of a report and its work into findings, and withdraws those that a wrong pairing would also explain."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from indoubt import Finding, Kind, Report
from indoubt.reconciler.claims import meant
from indoubt.reconciler.matching import Pair
from indoubt.toolkit.effects import Tally, shape


def findings(pairs: Sequence[Pair]) -> Iterator[Finding]:
    outcomes = [(each, _outcome(each)) for each in pairs]
    wrong = [(each, kind) for each, kind in outcomes if kind]
    if not wrong:
        return
    alike = Counter(_reading(each.report) for each in pairs if each.report)
    lost = Counter(_reading(each.report) for each, kind in wrong if each.report and kind == "lost")
    doubts = _Doubts(outcomes)
    for each, kind in wrong:
        report, work = each.report, each.work
        # Reports that read the same cannot be told apart, so one is cited only if the verdict holds for them all.
        if report and kind == "lost" and lost[_reading(report)] == alike[_reading(report)]:
            cites, certain = [report.id], True
        else:
            cites, certain = [work.cite] if work else [], each.certain and work is not None
        yield Finding(kind if certain and not doubts.touch(each, kind) else "unsure", cites, _note(each))


class _Doubts:
    """Signs, elsewhere in the case, that a commit or a report went to the wrong intent."""

    def __init__(self, outcomes: Sequence[tuple[Pair, Kind | None]]) -> None:
        pairs = [each for each, _ in outcomes]
        self._lacking = Counter(change for each in pairs for change in _lacking(each))
        self._spare = Counter(change for each, kind in outcomes for change in _spare(each, kind))
        self._excess = {change for each in pairs for change in _spare(each, None)}
        self._unseen = {change for each in pairs if each.report and not each.work for change in meant(each.report)}
        self._ill_fitting = {
            shape(meant(each.report))
            for each in pairs
            if each.report and each.work and each.report.status == "unknown" and each.work.ending != "unknown"
        }

    def touch(self, each: Pair, kind: Kind) -> bool:
        short, over = _lacking(each), _spare(each, kind)
        if each.work is None:
            return not self._excess.isdisjoint(short)
        if kind in ("duplicate", "unreported"):
            swapped = kind == "unreported" and shape(each.work.total) in self._ill_fitting
            return swapped or not self._unseen.isdisjoint(each.work.total)
        # One intent's shortfall beside another's surplus of the same change.
        return any(self._spare[change] > (change in over) for change in short) or any(
            self._lacking[change] > (change in short) for change in over
        )


def _outcome(each: Pair) -> Kind | None:
    if each.report is None:
        return "unsure"
    if each.work is None:
        return "lost" if each.report.status == "done" and meant(each.report) else None
    return each.work.outcome(each.report)


def _lacking(each: Pair) -> Tally:
    if each.report is None or each.report.status != "done":
        return Counter()
    return meant(each.report) - (each.work.total if each.work else Counter())


def _spare(each: Pair, kind: Kind | None) -> Tally:
    """What it holds that might be another intent's. A leaked transaction and a plain retry explain their own."""
    if each.work is None or each.work.leaked:
        return Counter()
    if each.report is None:
        return each.work.total
    if kind == "duplicate":
        copies = (meant(each.report) for _ in each.work.chain)
        return each.work.total - sum(copies, Counter())
    return each.work.total - meant(each.report)


def _reading(report: Report) -> Hashable:
    return report.status, shape(meant(report))


def _note(each: Pair) -> str:
    said = f"reported {each.report.status} for {_words(meant(each.report))}" if each.report else "no report"
    return f"{said}; committed {_words(each.work.total if each.work else Counter())}"


def _words(counts: Tally) -> str:
    return ", ".join(f"{n} {op} on {table}" for (table, op), n in sorted(counts.items())) or "nothing"
