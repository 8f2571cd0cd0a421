"""Works out what a scenario's `expect` says of one case."""

from collections.abc import Collection
from typing import get_args

from indoubt.bench.scenario.document import Document
from indoubt.bench.scenario.model import Scenario
from indoubt.inputs import unknown
from indoubt.recording import Expected, Outcome

_OUTCOMES: dict[str, Outcome] = {outcome: outcome for outcome in get_args(Outcome)}
_ALL, _OTHERS = "all", "others"


def check_selectors(scenario: Scenario, document: Document, configs: Collection[str]) -> None:
    pairs = [f"{caller}/{config}" for caller in scenario.callers for config in configs]
    known = [_ALL, *scenario.callers, *configs, *pairs]
    for selectors in scenario.expect:
        for selector in _split(selectors):
            if selector not in known:
                raise document.error(("expect", selectors), unknown("caller or config", selector, known))


def expected(scenario: Scenario, document: Document, caller: str, config: str) -> Expected | None:
    """Every entry that matches applies, and a later one overrides an earlier one."""
    found = Expected(outcomes={}, probes={})
    for selectors, entry in scenario.expect.items():
        if not {_ALL, caller, config, f"{caller}/{config}"} & set(_split(selectors)):
            continue
        values = {_OTHERS: entry} if isinstance(entry, str) else entry
        for name, value in values.items():
            location = ("expect", selectors, name)
            if name in scenario.probes:
                found.probes[name] = value
            elif name not in scenario.intents and name != _OTHERS:
                raise document.error(location, unknown("intent or probe", name, [*scenario.intents, *scenario.probes]))
            elif value not in _OUTCOMES:
                raise document.error(location, unknown("outcome", value, _OUTCOMES))
            else:
                intents = [name] if name in scenario.intents else [i for i in scenario.intents if i not in values]
                found.outcomes |= dict.fromkeys(intents, _OUTCOMES[value])
    return found if found.outcomes or found.probes else None


def _split(selectors: str) -> list[str]:
    return [selector.strip() for selector in selectors.split(",")]
