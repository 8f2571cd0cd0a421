"""Puts the folders of one run back together."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from indoubt.errors import BadInput
from indoubt.report.saved import recording_name
from indoubt.scoring.results import Results, Run

MAX_NAMED = 10

Shards = Sequence[tuple[Path, Results]]
"""Each folder, with its results."""


def gather(shards: Shards, keyword: str | None = None) -> tuple[Run, dict[str, Path]]:
    """The run as a whole, and the path of the recording of each case that matches."""
    runs = [results.run for _, results in shards]
    paths: dict[str, Path] = {}
    for folder, results in shards:
        if results.run.seed != runs[0].seed:
            raise BadInput(
                f"{folder}: it was played with another --seed than {shards[0][0]}. Give the shards of one run"
            )
        for case in results.cases:
            if case.id in paths:
                raise BadInput(f"{folder}: {case.id} is also in {paths[case.id].parents[1]}. Give each shard once")
            if not keyword or keyword.casefold() in f"{case.family}/{case.id}".casefold():
                paths[case.id] = folder / recording_name(case.id)
    if keyword and not paths:
        raise BadInput(f'no case matches "{keyword}". It is looked for in family/scenario/caller/config')
    whole = Run(
        backend=", ".join(sorted({run.backend for run in runs})),
        postgres=", ".join(sorted({run.postgres for run in runs})),
        seconds=round(sum(run.seconds for run in runs), 1),
        seed=runs[0].seed,
        shard=runs[0].shard if len(runs) == 1 else None,
    )
    return whole, paths


def require_all(shards: Shards) -> None:
    """Raises BadInput if one of the parts of a `--shard I/N` is not there."""
    given = {results.run.shard or "" for _, results in shards}
    totals = sorted({int(found[1]) for shard in given if (found := re.fullmatch(r"\d+/(\d{1,6})", shard))})
    wanted = (f"{number}/{total}" for total in totals for number in range(1, total + 1))
    if missing := list(islice((shard for shard in wanted if shard not in given), MAX_NAMED + 1)):
        named = ", ".join(missing[:MAX_NAMED]) + " and more" * (len(missing) > MAX_NAMED)
        subject = f"shard {named} is" if len(missing) == 1 else f"shards {named} are"
        raise BadInput(f"{subject} missing. Give the folder of every shard, or --partial")
