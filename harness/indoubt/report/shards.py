"""Puts the folders of one run back together."""

from collections.abc import Sequence
from pathlib import Path

from indoubt.errors import BadInput
from indoubt.report.saved import RESULTS, read, recording_name
from indoubt.scoring.results import Results, Run


def gather(folders: Sequence[Path]) -> tuple[Run, dict[str, Path]]:
    """The run as a whole, and the path of each case's recording."""
    runs: list[Run] = []
    paths: dict[str, Path] = {}
    for folder in folders:
        results = read(folder / RESULTS, Results)
        if runs and results.run.seed != runs[0].seed:
            raise BadInput(f"{folder}: it was played with another --seed than {folders[0]}. Give the shards of one run")
        runs.append(results.run)
        for case in results.cases:
            if case.id in paths:
                raise BadInput(f"{folder}: {case.id} is also in {paths[case.id].parents[1]}. Give each shard once")
            paths[case.id] = folder / recording_name(case.id)
    whole = Run(
        backend=", ".join(sorted({run.backend for run in runs})),
        postgres=", ".join(sorted({run.postgres for run in runs})),
        seconds=round(sum(run.seconds for run in runs), 1),
        seed=runs[0].seed,
        shard=runs[0].shard if len(runs) == 1 else None,
    )
    return whole, paths
