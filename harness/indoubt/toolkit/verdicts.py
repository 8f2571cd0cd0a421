"""Turns pairs of a report and its work into findings, and withdraws those that a wrong pairing would also explain."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from indoubt import Finding, Kind, Report
from indoubt.toolkit.claims import meant
from indoubt.toolkit.effects import Tally, shape
from indoubt.toolkit.matching import Pair


def findings(pairs: Sequence[Pair]) -> Iterator[Finding]:
    outcomes = [(each, _outcome(each)) for each in pairs]
    if not any(kind for _, kind in outcomes):
        return
    alike = Counter(_reading(each.report) for each in pairs if each.report)
    agreeing = Counter((_reading(each.report), kind) for each, kind in outcomes if each.report)
    lacking = Counter(change for each in pairs for change in _lacking(each))
    spare = Counter(change for each, kind in outcomes for change in _spare(each, kind))
    for each, kind in outcomes:
        if kind is None:
            continue
        report, work = each.report, each.work
        # Reports that read the same cannot be told apart, so one is cited only if the verdict holds for them all.
        if report and kind == "lost" and agreeing[_reading(report), kind] == alike[_reading(report)]:
            cites, certain = [report.id], True
        else:
            cites, certain = [work.cite] if work else [], each.certain and work is not None
        # One intent's shortfall beside another's surplus of the same change may be one commit in the wrong hands.
        short, over = _lacking(each), _spare(each, kind)
        if kind != "duplicate" and any(spare[change] > (change in over) for change in short):
            certain = False
        if kind == "misreported" and any(lacking[change] > (change in short) for change in over):
            certain = False
        yield Finding(kind if certain else "unsure", cites, _note(each))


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
