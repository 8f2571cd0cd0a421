import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indoubt.commands import options

if TYPE_CHECKING:
    from indoubt.postgres.server import Backend


def parse_shard(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f'"{text}" is not I/N with I from 1 to N, such as 2/4.')
    return int(match[1]), int(match[2])


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@click.option("-k", "keyword", metavar="TEXT", help="Play only the cases that match this text.")
@options.checkers
@options.checker_timeout
@click.option("--configs", type=options.PATH, metavar="FILE", help="A YAML file of your own server settings.")
@options.backend
@click.option(
    "--out",
    type=options.PATH,
    default="results/latest",
    metavar="DIR",
    help="Where to write (default: results/latest).",
)
@options.jobs
@click.option(
    "--generate",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Play N generated cases, in place of the bundled ones.",
)
@click.option(
    "--seed",
    type=int,
    default=0,
    metavar="N",
    help="Which cases to generate. Without --generate, it changes names, amounts and keys, and no outcome.",
)
@click.option(
    "--write-scenarios",
    type=options.PATH,
    metavar="DIR",
    help="Write the generated cases there as scenario files, and play none.",
)
@click.option("--shard", callback=parse_shard, metavar="I/N", help="Play the Ith of N parts.")
def bench(
    paths: tuple[Path, ...],
    keyword: str | None,
    checkers: tuple[str, ...],
    checker_timeout: float,
    configs: Path | None,
    backend: "Backend",
    out: Path,
    jobs: int | None,
    generate: int | None,
    seed: int,
    write_scenarios: Path | None,
    shard: tuple[int, int] | None,
) -> int:
    """Play scenarios and score the checkers.

    PATH is a scenario file or a folder of them. With none, the bundled scenarios are played.
    """
    import time

    from indoubt.scoring.pool import start_pool
    from indoubt.scoring.specs import with_built_in

    if generate and (paths or configs):
        raise click.UsageError(f"--generate makes its own cases. Leave out {'PATH' if paths else '--configs'}.")
    if write_scenarios:
        if not generate:
            raise click.UsageError("--write-scenarios writes generated cases. Add --generate N.")
        return _write_scenarios(write_scenarios, generate, seed, keyword, shard)
    began = time.monotonic()
    specs = with_built_in(checkers)
    with start_pool(specs, checker_timeout) as pool:
        import asyncio

        from indoubt.bench.cases import load_cases
        from indoubt.bench.generate.cases import Generated
        from indoubt.commands.recorder import record
        from indoubt.garbage import keeping_what_is_loaded
        from indoubt.postgres.server import without_pg_environment
        from indoubt.report.files import FILES, write_files
        from indoubt.report.folder import open_folder
        from indoubt.report.overview import print_outcomes, print_scores
        from indoubt.report.saved import Scored, read_recording, recording_name
        from indoubt.scoring.live import LiveChecker
        from indoubt.scoring.score import explain, score, shuffled
        from indoubt.text import emit, plain

        live = [LiveChecker(spec, checker_timeout) for spec in specs if spec.how == "command"]
        if generate:
            generated = Generated.choose(generate, seed, keyword=keyword, shard=shard)
            ids, batches = generated.ids, generated.batches()
        else:
            cases = load_cases(paths, keyword=keyword, seed=seed, shard=shard, configs=configs)
            ids, batches = [case.id for case in cases], iter([cases])
            del cases  # scoring reads only the recordings, and can use their memory
        pool.wait_until_loaded()
        with open_folder(out, "bench", [*FILES, *map(recording_name, ids)]) as folder:
            with without_pg_environment(), keeping_what_is_loaded():
                run = asyncio.run(record(batches, len(ids), backend, jobs, live, folder))
            staged = {case: folder.staged(recording_name(case)) for case in ids}
            results = score((read_recording(staged[case], case) for case in shuffled(ids)), pool, run)
            run.seconds, run.seed = round(time.monotonic() - began, 1), seed
            run.shard = shard and f"{shard[0]}/{shard[1]}"
            scored = Scored(results, pool.findings, staged, explain)
            write_files(folder, scored)
    scored.paths.update((case, out / recording_name(case)) for case in ids)
    print_outcomes(scored)
    print_scores(scored)
    emit(plain(f"Wrote {out} in {run.seconds} s."))
    return results.exit_code


def _write_scenarios(folder: Path, number: int, seed: int, keyword: str | None, shard: tuple[int, int] | None) -> int:
    from indoubt.bench.generate.cases import Generated
    from indoubt.text import count, emit, plain

    generated = Generated.choose(number, seed, keyword=keyword, shard=shard)
    generated.write(folder)
    emit(plain(f"Wrote {count(len(generated.numbers), 'scenario')} to {folder}."))
    return 0
