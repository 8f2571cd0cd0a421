from pathlib import Path
from typing import TYPE_CHECKING

import click

from indoubt.commands import options
from indoubt.errors import BadInput

if TYPE_CHECKING:
    from indoubt.scoring.results import Results
    from indoubt.scoring.specs import Spec


@click.command()
@click.argument("folders", nargs=-1, required=True, type=options.PATH, metavar="DIR...")
@click.option("-k", "keyword", metavar="TEXT", help="Score only the cases that match this text, and list each mistake.")
@options.checkers
@options.checker_timeout
@click.option("--partial", is_flag=True, help="Score these shards although others are missing.")
@click.option("--out", type=options.PATH, metavar="DIR", help="Write the results here. Without it no folder changes.")
def score(
    folders: tuple[Path, ...],
    keyword: str | None,
    checkers: tuple[str, ...],
    checker_timeout: float,
    partial: bool,
    out: Path | None,
) -> int:
    """Score saved recordings, with no Postgres.

    Several folders are the shards of one run.
    """
    import shlex

    from indoubt.report.author import print_mistakes
    from indoubt.report.overview import print_scores
    from indoubt.report.saved import RESULTS, Scored, read_findings, read_recording, read_results, recording_name
    from indoubt.report.shards import gather, require_all
    from indoubt.scoring import score as scoring
    from indoubt.scoring.pool import open_pool
    from indoubt.scoring.specs import without_live
    from indoubt.text import emit, plain

    specs = without_live(checkers)
    if keyword and out and out.resolve() in [folder.resolve() for folder in folders]:
        raise BadInput(f"--out {out}: with -k, its other cases would be removed. Choose another --out")
    shards = [(folder, read_results(folder / RESULTS)) for folder in folders]
    run, paths = gather(shards, keyword)
    if not partial:
        require_all(shards)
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
    own = [spec for spec in specs if spec.typed]
    for spec in own:
        print_mistakes(scored, spec.name, every=bool(keyword))
    print_scores(scored)
    for spec in own:
        tell_what_changed(spec, results, [saved for _, saved in shards])
    if out:
        emit(plain(f"Wrote {out}."))
    if checkers:
        again = [] if out else [word for checker in checkers for word in ("--checker", checker)]
        emit(plain(f"To see why: {shlex.join(['indoubt', 'show', str(out or folders[0]), 'CASE', *again])}"))
    return results.exit_code


def tell_what_changed(spec: "Spec", results: "Results", saved: list["Results"]) -> None:
    """On a case that `score` has not yet given it, a checker's last mark is the one that `bench` saved."""
    from platformdirs import user_state_path

    from indoubt.report.author import print_changes
    from indoubt.report.last_score import changes_since, exchange, marks_of

    target = spec.target if spec.how == "file" else str(Path.cwd() / spec.target)
    remembered = exchange(user_state_path("indoubt") / "scores", target, marks_of(spec.name, [results]))
    print_changes(spec.name, *changes_since(marks_of(spec.name, saved) | remembered, spec.name, results))
