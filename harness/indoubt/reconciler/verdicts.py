"""Turns pairs of a report and its work into findings."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from indoubt import Finding, Kind, Report
from indoubt.reconciler.claims import meant
from indoubt.reconciler.pairing import Pair
from indoubt.toolkit import Tally, shape


def findings(pairs: Sequence[Pair]) -> Iterator[Finding]:
    wrong = [(each, kind) for each in pairs if (kind := _outcome(each))]
    alike = Counter(_wording(each.report) for each in pairs if each.report)
    lost = Counter(_wording(each.report) for each, kind in wrong if each.report and kind == "lost")
    lacking = Counter(change for each, _ in wrong for change in _lacking(each))
    spare = Counter(change for each, kind in wrong for change in _spare(each, kind))
    for each, kind in wrong:
        cites = [each.cite] if each.cite else []
        # Reports that read the same cannot be told apart, so one is cited only if the verdict holds for them all.
        if each.report and kind == "lost" and lost[_wording(each.report)] == alike[_wording(each.report)]:
            cites = [each.report.id]
        certain = each.certain and bool(cites)
        # One intent's shortfall beside another's surplus of the same change may be a commit in the wrong place.
        short, over = _lacking(each), _spare(each, kind)
        is_offset = any(spare[change] for change in short) or any(lacking[change] for change in over)
        yield Finding(kind if certain and not is_offset else "unsure", cites, _note(each))


def _outcome(each: Pair) -> Kind | None:
    if each.report is None:
        return "unsure"
    if each.work is None:
        return "lost" if each.report.status == "done" and meant(each.report) else None
    met_trouble = any(attempt.ending != "done" for attempt in each.work.chain)
    return each.work.outcome(each.report) or ("unsure" if met_trouble and not each.certain else None)


def _lacking(each: Pair) -> Tally:
    if each.report is None or each.report.status != "done":
        return Counter()
    return meant(each.report) - (each.work.total if each.work else Counter())


def _spare(each: Pair, kind: Kind) -> Tally:
    """What it holds that might be another intent's. A leaked transaction and a duplicate explain their own."""
    if each.work is None or each.work.leaked or kind == "duplicate":
        return Counter()
    return each.work.total - (meant(each.report) if each.report else Counter())


def _wording(report: Report) -> Hashable:
    return report.status, shape(meant(report))


def _note(each: Pair) -> str:
    said = f"reported {each.report.status} for {_words(meant(each.report))}" if each.report else "no report"
    return f"{said}; committed {_words(each.work.total if each.work else Counter())}"


def _words(counts: Tally) -> str:
    return ", ".join(f"{n} {op} on {table}" for (table, op), n in sorted(counts.items())) or "nothing"
