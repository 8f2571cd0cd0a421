"""The reference run: a scenario with no faults, `default` and `no-retry`. It shows what each intent means to do."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import get_args

from indoubt.bench.cases import Case
from indoubt.bench.loader import ScenarioFile
from indoubt.bench.play.probes import FAILED
from indoubt.bench.scenario.model import Intent, Stage
from indoubt.inputs import unknown
from indoubt.postgres.catalog import Catalog, knows
from indoubt.recording import DDL, Change, Recording, Reference, Table
from indoubt.truth.effects import Window, without_ignored


@dataclass(frozen=True)
class ReferenceRun:
    reference: Reference
    tables: dict[str, Table]
    probes: dict[str, str]
    errors: dict[str, str]
    """By intent, for those that met one."""
    catalog: Catalog

    @classmethod
    def of(cls, played: Recording, catalog: Catalog) -> "ReferenceRun":
        changes: dict[str, list[Change]] = {intent.name: [] for intent in played.intents}
        for commit in played.transactions:
            changes[commit.intent or ""] += commit.changes
        errors = {r.intent or "": r.answer.message or "" for r in played.requests if r.answer and r.answer.error}
        reference = Reference(started=played.started, seconds=played.seconds, changes=changes)
        return cls(reference, played.tables, played.probes, errors, catalog)

    def check(self, file: ScenarioFile) -> None:
        """Raises BadInput for the mistakes in a scenario that only a server can show."""
        scenario, document = file.scenario, file.document
        for name, value in self.probes.items():
            if value.startswith(FAILED):
                raise document.error(("probes", name), value)
        others = {*scenario.listen, *(f"provider.{stage}" for stage in get_args(Stage))}
        for number, name in enumerate(scenario.ignore):
            if not knows(self.catalog, name) and name not in others:
                columns = [f"{table}.{column}" for table, found in self.catalog.items() for column in found.columns]
                raise document.error(("ignore", number), unknown("table or column", name, [*self.catalog, *columns]))
        window = Window(self.reference.started, self.reference.seconds)
        for name, intent in scenario.intents.items():
            for table, ops in (intent.claims or {}).items():
                if table.removeprefix("public.") not in self.catalog.keys() | others and not ops.keys() <= DDL:
                    raise document.error(("intents", name, "claims", table), unknown("table", table, self.catalog))
            changes = without_ignored(self.reference.changes[name], scenario.ignore)
            if intent.claims is None and not any(map(window.counts, changes)):
                why = f"it fails: {self.errors[name]}" if name in self.errors else "it commits no change that counts"
                raise document.error(
                    ("intents", name, "sql"), f'with no faults, {why}. Mend "{name}" or give it "claims"'
                )


def reference_case(case: Case) -> Case:
    scenario = case.file.scenario
    plain = {
        "intents": {name: Intent.model_construct(sql=intent.sql) for name, intent in scenario.intents.items()},
        "gates": {},
        "standby": [],
        "lookups": "authority",
    }
    return Case(replace(case.file, scenario=scenario.model_copy(update=plain)), "no-retry", "default", {}, case.seed)


def reference_identity(file: ScenarioFile) -> Hashable:
    """Equal for scenarios that can share one reference run."""
    scenario = file.scenario
    statements = [(name, intent.sql) for name, intent in scenario.intents.items()]
    played = statements, scenario.client, scenario.listen, scenario.ignore, scenario.probes, scenario.deadline
    return file.setup.identity, repr(played)
