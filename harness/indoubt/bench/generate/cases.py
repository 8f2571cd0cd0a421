"""The generated cases of one run, made a batch at a time. A case depends on its seed and its number alone.

Ten cases in a row are one workload under other callers and faults, so they share their clean runs. A batch is six
workloads, whose tables share one image.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

import yaml

from indoubt.bench.cases import expand, matches, no_match
from indoubt.bench.generate.scenario import make_scenario
from indoubt.bench.generate.workload import Workload, make_workload
from indoubt.bench.loader import DATABASE, load_file
from indoubt.bench.scenario.case import Case
from indoubt.bench.scenario.document import Document
from indoubt.errors import BadInput
from indoubt.postgres.setup import Script, SetUp
from indoubt.recording import GENERATED

CASES_PER_WORKLOAD = 10
WORKLOADS_PER_BATCH = 6

_CONNECTIONS = 24  # no more than two intents are ever under way


@dataclass(frozen=True)
class Generated:
    seed: int
    numbers: list[int]
    """Of its cases, counted from 0."""

    @classmethod
    def choose(
        cls, count: int, seed: int, *, keyword: str | None = None, shard: tuple[int, int] | None = None
    ) -> "Generated":
        """A shard is a stretch of neighbours, since those share their images."""
        numbers = [number for number in range(count) if matches(GENERATED, _id(seed, number), keyword)]
        if not numbers:
            raise no_match(keyword)
        part, parts = shard or (1, 1)
        return cls(seed, numbers[(part - 1) * len(numbers) // parts : part * len(numbers) // parts])

    @property
    def ids(self) -> list[str]:
        return [_id(self.seed, number) for number in self.numbers]

    def batches(self) -> Iterator[list[Case]]:
        for workloads, scenarios in self._scenarios():
            sql = "".join(workload.schema.sql for workload in workloads)
            script = Script(f"BEGIN;\n{sql}COMMIT;", Path(GENERATED))
            setup = SetUp({DATABASE: (script,)}, connections=_CONNECTIONS, makes_databases=False)
            files = (load_file(Document(Path(name), "", data, {})) for name, data in scenarios.items())
            yield [case for file in files for case in expand(file, replace(file, setup=setup), {"default": {}})]

    def write(self, folder: Path) -> None:
        """Each as a scenario file, which holds only its own tables."""
        for _, scenarios in self._scenarios():
            for name, data in scenarios.items():
                _write_new(folder / name, yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=120))

    def _scenarios(self) -> Iterator[tuple[list[Workload], dict[str, dict[str, Any]]]]:
        """For each batch, all of its workloads, and its chosen scenarios by file name."""
        for batch, numbers in groupby(self.numbers, lambda n: n // (CASES_PER_WORKLOAD * WORKLOADS_PER_BATCH)):
            slots = range(WORKLOADS_PER_BATCH)
            workloads = [make_workload(Random(f"workload {self.seed} {batch} {slot}"), slot) for slot in slots]
            scenarios = {}
            for number in numbers:
                workload = workloads[number // CASES_PER_WORKLOAD % WORKLOADS_PER_BATCH]
                chance = Random(f"case {self.seed} {number}")
                scenarios[f"{_name(self.seed, number)}.yaml"] = make_scenario(chance, workload)
            yield workloads, scenarios


def _name(seed: int, number: int) -> str:
    return f"seed{seed}-{number + 1:05}"


def _id(seed: int, number: int) -> str:
    """Every intent names its own caller, so the id is the same whatever happens in the case."""
    return f"{_name(seed, number)}/retry/default"


def _write_new(path: Path, text: str) -> None:
    try:
        if path.exists() and path.read_bytes() != text.encode():
            raise BadInput(f"{path}: another file has this name. Remove it, or choose another folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    except OSError as error:
        raise BadInput(f"{path}: it cannot be written ({error.strerror}). Choose another folder") from None


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def ignore_aliases(self, data: Any) -> bool:
        return True
