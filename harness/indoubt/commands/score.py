from pathlib import Path

import click

from indoubt.commands import options


@click.command()
@click.argument("folders", nargs=-1, required=True, type=options.PATH, metavar="DIR...")
@options.checkers
@options.checker_timeout
@click.option("--out", type=options.PATH, metavar="DIR", help="Write the results here. Without it nothing is written.")
def score(folders: tuple[Path, ...], checkers: tuple[str, ...], checker_timeout: float, out: Path | None) -> int:
    """Score saved recordings, with no Postgres.

    Several folders are the shards of one run.
    """
    import shlex

    from indoubt.report.overview import print_mistakes, print_scores
    from indoubt.report.saved import Scored, read_findings, read_recording, recording_name
    from indoubt.report.shards import gather
    from indoubt.scoring import score as scoring
    from indoubt.scoring.pool import open_pool
    from indoubt.scoring.specs import without_live
    from indoubt.text import emit, plain

    specs = without_live(checkers)
    run, paths = gather(folders)
    with open_pool(specs, checker_timeout, [read_findings(folder) for folder in folders]) as pool:
        results = scoring.score((read_recording(paths[case], case) for case in scoring.shuffled(paths)), pool, run)
    scored = Scored(results, pool.findings, paths, scoring.explain)
    if out:
        from indoubt.report.files import FILES, write_files
        from indoubt.report.folder import open_folder

        with open_folder(out, "bench", FILES) as folder:
            for case, path in paths.items():
                folder.write(recording_name(case), path.read_bytes())
            write_files(folder, scored)
    for spec in specs:
        if spec.typed:
            print_mistakes(results, spec.name)
    print_scores(scored)
    if out:
        emit(plain(f"Wrote {out}."))
    if checkers:
        again = [] if out else [word for checker in checkers for word in ("--checker", checker)]
        emit(plain(f"To see why: {shlex.join(['indoubt', 'show', str(out or folders[0]), 'CASE', *again])}"))
    return results.exit_code
