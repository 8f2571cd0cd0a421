"""Finds scenario files, and loads each with its set-up."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from indoubt import bundled
from indoubt.bench.checks import bad_config_names, check
from indoubt.bench.play.callers import CALLERS
from indoubt.bench.scenario.case import ScenarioFile
from indoubt.bench.scenario.document import Document
from indoubt.bench.scenario.fields import Settings
from indoubt.bench.scenario.model import ANY_CALLER, Scenario
from indoubt.errors import BadInput
from indoubt.inputs import read_text
from indoubt.postgres.setup import Script, SetUp
from indoubt.run.topology import OTHER_DATABASE

MOST_FILES = 20_000
DATABASE = "postgres"  # it is there already, and one database fewer makes every copy quicker

_SCENARIO = TypeAdapter(Scenario)
_CONFIGS = TypeAdapter(dict[str, Settings])


def find_files(paths: Sequence[Path]) -> dict[str, Path]:
    """By scenario name."""
    files: dict[str, Path] = {}
    for path in paths or [bundled.SCENARIOS]:
        if not path.exists():
            raise BadInput(f"{path}: no such file or folder")
        found = _yaml_below(path) if path.is_dir() else [path]
        if not found:
            raise BadInput(f"{path}: this folder holds no .yaml or .yml file")
        for file in found:
            other = files.setdefault(file.stem, file)
            if not other.samefile(file):
                raise BadInput(f'{file}: a second scenario named "{file.stem}". The first is {other}. Rename one')
        if len(files) > MOST_FILES:
            raise BadInput(f"{path}: more scenario files than the limit of {MOST_FILES:,}")
    return files


def load_file(document: Document, read_sql: Callable[[Path], str] = read_text) -> ScenarioFile:
    if not isinstance(document.data, dict):
        raise document.error((), "a scenario is a mapping with title, setup and intents")
    scenario = document.validate(_SCENARIO)
    check(scenario, document)
    scripts = tuple(_script(document, number, text, read_sql) for number, text in enumerate(scenario.setup))
    family = scenario.family or document.path.resolve().parent.name
    databases = {DATABASE: scripts}
    if scenario.lookups == "other-database":
        databases[OTHER_DATABASE] = (*scripts, replace(scripts[-1], text=scenario.other_database))
    setup = SetUp(databases, scenario.deadline, _connections(scenario), makes_databases=False)
    return ScenarioFile(document.path.stem, family, scenario, setup, document)


def _connections(scenario: Scenario) -> int:
    """Room for each attempt that may be alive at once, and its look-ups. A smaller server starts sooner."""
    intents = scenario.intents.values()
    alive = [2 + 2 * len(intent.faults) for intent in intents]
    together = sum(number for number, intent in zip(alive, intents, strict=True) if intent.start or intent.pool)
    return 24 * (1 + (max(alive) + together + 3) // 24)  # rounded, so that scenarios share images


def json_schema() -> dict[str, Any]:
    """The model knows a caller only as a name, so the names are put in here."""
    text = json.dumps(Scenario.model_json_schema()).replace(json.dumps([ANY_CALLER]), json.dumps([*CALLERS]))
    schema: dict[str, Any] = json.loads(text)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def load_configs(path: Path) -> dict[str, dict[str, str]]:
    document = Document.read(path)
    configs = document.validate(_CONFIGS)
    for name, cause in bad_config_names(configs):
        raise document.error((name,), cause)
    return configs


def _yaml_below(folder: Path) -> list[Path]:
    """Hidden files and folders are an editor's or a tool's, not scenarios."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if name[0] != "." and name.lower().endswith((".yaml", ".yml"))]
    return sorted(found)


def _script(document: Document, number: int, text: str, read_sql: Callable[[Path], str]) -> Script:
    if "\n" in text or not text.lower().endswith(".sql"):
        return Script(text, document.path, document.line(("setup", number, "|")))
    for folder in (document.path.parent, bundled.CORPUS / "schemas"):
        if os.path.isfile(folder / text):  # noqa: PTH113 - unlike Path.is_file, it takes an overlong name as absent
            return Script(sys.intern(read_sql(folder / text)), folder / text)  # many scenarios share one
    raise document.error(("setup", number), f'there is no "{text}" beside the scenario or in corpus/schemas')
