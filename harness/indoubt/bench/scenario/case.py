"""A scenario as it was loaded, and one case of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from indoubt.bench.scenario.document import Document
from indoubt.bench.scenario.expectations import expected
from indoubt.bench.scenario.model import Scenario
from indoubt.postgres.setup import SetUp
from indoubt.recording import Expected, Twin


@dataclass(frozen=True)
class ScenarioFile:
    name: str
    family: str
    scenario: Scenario
    setup: SetUp
    document: Document


@dataclass(frozen=True, eq=False, slots=True)
class Case:
    file: ScenarioFile
    caller: str
    config: str
    settings: Mapping[str, str]
    seed: int = 0
    digest: str = ""
    twins: list[Twin] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.file.name}/{self.caller}/{self.config}"

    @property
    def expected(self) -> Expected | None:
        return expected(self.file.scenario, self.file.document, self.caller, self.config)
