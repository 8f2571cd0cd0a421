"""What must agree between the parts of one scenario."""

from collections.abc import Iterable, Iterator

from indoubt.bench.play.callers import CALLERS
from indoubt.bench.play.psql import as_one_request
from indoubt.bench.scenario.document import Document, Location
from indoubt.bench.scenario.fields import Cue
from indoubt.bench.scenario.model import Scenario
from indoubt.inputs import unknown

_MOST_OUTAGES = 3


def check(scenario: Scenario, document: Document) -> None:
    for location, cause in (*_cues(scenario), *_servers(scenario), *_psql(scenario), *_names(scenario)):
        raise document.error(location, cause)


def _cues(scenario: Scenario) -> Iterator[tuple[Location, str]]:
    cues: list[tuple[Location, Cue]] = [(("gates", name), cue) for name, cues in scenario.gates.items() for cue in cues]
    earlier: set[str] = set()
    for name, intent in scenario.intents.items():
        if intent.start:
            cues.append((("intents", name, "start"), intent.start))
            if intent.start.intent in scenario.intents and intent.start.intent not in earlier:
                yield ("intents", name, "start"), "an intent can only start on a cue from an earlier one"
        if isinstance(intent.retry, Cue):
            cues.append((("intents", name, "retry"), intent.retry))
        earlier.add(name)
    for location, cue in cues:
        if cue.intent not in scenario.intents:
            yield location, unknown("intent", cue.intent, scenario.intents)


def _servers(scenario: Scenario) -> Iterator[tuple[Location, str]]:
    if len(scenario.layout.successors) > _MOST_OUTAGES:
        yield ("intents",), f"a scenario may crash, fail over or restore {_MOST_OUTAGES} times at most"
    if scenario.lookups == "standby" and not scenario.standby:
        yield ("lookups",), 'lookups on the standby need one. Add "standby: paused", say'
    if scenario.lookups == "superseded" and "standby" not in scenario.layout.successors:
        yield ("lookups",), "only a failover leaves a superseded primary to read"
    if scenario.other_database and scenario.lookups != "other-database":
        yield ("other_database",), 'nothing reads the other database. Add "lookups: other-database"'


def _psql(scenario: Scenario) -> Iterator[tuple[Location, str]]:
    if scenario.client != "psql":
        return
    for name, intent in scenario.intents.items():
        for key, statements in (("sql", intent.sql), ("reworded", intent.reworded)):
            for number, statement in enumerate(statements):
                location = ("intents", name, key, number)
                if statement.params or statement.data is not None:
                    yield location, 'params and data need "client: psycopg"'
                try:
                    as_one_request(statement.sql or "")
                except ValueError as error:
                    yield location, str(error)


def _names(scenario: Scenario) -> Iterator[tuple[Location, str]]:
    callers: dict[Location, str | None] = {("callers", number): name for number, name in enumerate(scenario.callers)}
    callers |= {("intents", name, "caller"): intent.caller for name, intent in scenario.intents.items()}
    for location, caller in callers.items():
        if caller is not None and caller not in CALLERS:
            yield location, unknown("caller", caller, CALLERS)
    for name in scenario.probes.keys() & scenario.intents.keys() if scenario.expect else ():
        yield ("probes", name), f'"{name}" names both an intent and a probe, which "expect" cannot tell apart'
    for _, cause in bad_config_names(scenario.configs or ()):
        yield ("configs",), cause


def bad_config_names(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        if "/" in name or not name.strip(". "):
            yield name, f'"{name}" cannot name a config, because it becomes part of a path'
