"""A scenario's clean run: its intents one after another with no faults, under `no-retry`.

Of a case's config it has only the settings that say what values are written, so no timer can cut it short.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import get_args

from indoubt.bench.play.probes import FAILED
from indoubt.bench.scenario.case import Case, ScenarioFile
from indoubt.bench.scenario.model import Intent, Stage
from indoubt.inputs import unknown
from indoubt.postgres.catalog import Catalog
from indoubt.recording import DDL, Recording
from indoubt.truth.histories import Histories
from indoubt.truth.scope import Scope, unknown_name

_SHAPE_VALUES = ("timezone", "datestyle", "intervalstyle", "search_path", "lc_", "extra_float_digits", "bytea_output")


def clean_case(case: Case) -> Case:
    scenario = case.file.scenario
    plain = {
        "intents": {name: Intent.model_construct(sql=intent.sql) for name, intent in scenario.intents.items()},
        "gates": {},
        "standby": [],
        "lookups": "authority",
    }
    file = replace(case.file, scenario=scenario.model_copy(update=plain))
    return Case(file, "no-retry", "default", dict(value_settings(case)), case.seed)


def value_settings(case: Case) -> frozenset[tuple[str, str]]:
    """A name with a dot is the application's own."""
    return frozenset(
        pair for pair in case.settings.items() if pair[0].lower().startswith(_SHAPE_VALUES) or "." in pair[0]
    )


def clean_identity(file: ScenarioFile) -> Hashable:
    """Equal for scenarios whose cases can share their clean runs, given the same `value_settings`."""
    scenario = file.scenario
    intents = [(name, intent.sql, intent.claims) for name, intent in scenario.intents.items()]
    played = intents, scenario.client, scenario.listen, scenario.ignore, scenario.probes, scenario.deadline
    return file.setup.identity, repr(played)


def failures(file: ScenarioFile, clean: Recording) -> dict[str, str]:
    """By intent, how each ended that failed and has no claims to say what it meant."""
    errors = {sent.intent: sent.answer.message for sent in clean.requests if sent.answer and sent.answer.error}
    return {
        intent.name: errors.get(intent.name) or intent.attempts[-1].saw
        for intent in clean.intents
        if intent.reported != "done" and file.scenario.intents[intent.name].claims is None
    }


def check(file: ScenarioFile, clean: Recording, catalog: Catalog) -> None:
    """Raises BadInput for the mistakes in a scenario that only a server can show."""
    scenario, document = file.scenario, file.document
    for name, why in failures(file, clean).items():
        raise document.error(
            ("intents", name, "sql"), f'with no faults, it fails: {why}. Mend "{name}" or give it "claims"'
        )
    for name, value in clean.probes.items():
        if value.startswith(FAILED):
            raise document.error(("probes", name), value)
    columns = {name: [*relation.columns] for name, relation in catalog.items()}
    columns |= {name: [] for name in (*scenario.listen, *(f"provider.{stage}" for stage in get_args(Stage)))}
    for number, name in enumerate(scenario.ignore):
        if cause := unknown_name(name, columns):
            raise document.error(("ignore", number), cause)
    writers = set(Histories(clean, clean.tables, Scope(scenario.ignore)).order)
    for name, intent in scenario.intents.items():
        for table, ops in (intent.claims or {}).items():
            if table.removeprefix("public.") not in columns and not ops.keys() <= DDL:
                raise document.error(("intents", name, "claims", table), unknown("table", table, catalog))
        if intent.claims is None and name not in writers:
            cause = f'with no faults, it commits no change that counts. Mend "{name}" or give it "claims"'
            raise document.error(("intents", name, "sql"), cause)
