import click


@click.command()
@click.argument("of", type=click.Choice(["scenario", "results"]))
def schema(of: str) -> None:
    """Print the JSON Schema of a file format."""
    import json

    from indoubt.text import emit

    if of == "scenario":
        from indoubt.bench.loader import json_schema

        emit(json.dumps(json_schema(), indent=2))
    else:
        from indoubt.report.saved import results_schema

        emit(json.dumps(results_schema(), indent=2))
