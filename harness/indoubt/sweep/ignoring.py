"""What to `--ignore` if a finding is harmless. It is offered only once it has been seen to clear the finding."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from indoubt.errors import CouldNotJudge
from indoubt.run.clean import CleanRuns
from indoubt.sweep.findings import Finding
from indoubt.sweep.options import Options
from indoubt.sweep.trial import INTENT
from indoubt.truth.clean import CleanEnds
from indoubt.truth.judge import judge
from indoubt.truth.scope import Scope

_LOG = re.compile(r"(?<![a-z])(logs?|attempts?|audits?|history|traces?|errors?|retry|retries|tries|hits|replays?)\b")


def names_to_ignore(finding: Finding, cleans: CleanRuns, options: Options) -> list[str]:
    """Columns if that will do, or else whole tables. Nothing if no part of the effect would be left to judge."""
    tables = {mark.table for mark in finding.marks}
    whole = {mark.table for mark in finding.marks if mark.kind != "cell" or not mark.column}
    columns = {f"{mark.table}.{mark.column}" for mark in finding.marks if mark.table not in whole}
    choices = dict.fromkeys([tuple(sorted(whole | columns)), tuple(sorted(tables))] if tables else [])
    return next((list(names) for names in choices if _clears(names, finding, cleans, options)), [])


def records_attempts(name: str) -> bool:
    """A guess from its spelling, which only decides how the offer is worded."""
    return bool(_LOG.search(name.rpartition(".")[2].lower().replace("_", " ")))


def _clears(names: Sequence[str], finding: Finding, cleans: CleanRuns, options: Options) -> bool:
    ends = CleanEnds(cleans.references, cleans.tables, Scope([*options.ignore, *names], options.watch))
    if all(row.start == row.end for row in ends.runs[0].all):
        return False
    recordings = (each.trial.recording for each in finding.runs if each.trial)
    try:
        return not any(judge(replace(each, ignore=[*each.ignore, *names]), ends)[INTENT].wrong for each in recordings)
    except CouldNotJudge:
        return False
