"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

checkers = click.option(
    "--checker",
    "checkers",
    multiple=True,
    metavar="SPEC",
    help="Add a checker: a .py file, a module or, for bench, cmd:NAME=COMMAND. May be repeated.",
)
checker_timeout = click.option(
    "--checker-timeout",
    type=click.FloatRange(0.01, 3600),
    default=10,
    metavar="SECONDS",
    help="How long a checker may take on one case (default: 10).",
)
backend = click.option(
    "--backend",
    type=click.Choice(["auto", "docker", "embedded"]),
    default="auto",
    help="Where Postgres runs (default: auto).",
)
jobs = click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="How many to play at once.")
