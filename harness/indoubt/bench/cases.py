"""Expands scenario files into cases: scenario × caller × config."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from indoubt import bundled
from indoubt.bench.disguise import Disguise
from indoubt.bench.loader import DATABASE, find_files, load_configs, load_file
from indoubt.bench.scenario.case import Case, ScenarioFile
from indoubt.bench.scenario.document import Document
from indoubt.bench.scenario.expectations import check_selectors, expected
from indoubt.errors import BadInput
from indoubt.inputs import unknown
from indoubt.recording import Twin

MOST_CASES = 100_000

_NOT_PLAYED = {"title", "family", "setup", "configs", "callers", "expect", "twin", "deadline"}


def load_cases(
    paths: Sequence[Path] = (),
    *,
    keyword: str | None = None,
    seed: int = 0,
    shard: tuple[int, int] | None = None,
    configs: Path | None = None,
) -> list[Case]:
    """Sorted by id. `shard` is (I, N), with I counted from 1."""
    known = load_configs(bundled.CORPUS / "configs.yaml") | (load_configs(configs) if configs else {})
    disguise = Disguise(seed)
    cases: dict[str, Case] = {}
    for path in find_files(paths).values():
        plain = load_file(Document.read(path))
        cases |= {case.id: case for case in expand(plain, disguise.apply(plain), known, seed)}
        plain.document.shrink()
        if len(cases) > MOST_CASES:
            raise BadInput(f"{path}: the scenarios expand to more cases than the limit of {MOST_CASES:,}")
    _pair_twins(cases)
    chosen = [cases[name] for name in sorted(cases) if matches(cases[name].file.family, name, keyword)]
    if not chosen:
        raise no_match(keyword)
    if shard:
        number, count = shard
        return chosen[number - 1 :: count]
    return chosen


def matches(family: str, case_id: str, keyword: str | None) -> bool:
    return not keyword or keyword.casefold() in f"{family}/{case_id}".casefold()


def no_match(keyword: str | None) -> BadInput:
    return BadInput(f'no case matches "{keyword}". It is looked for in family/scenario/caller/config')


def expand(
    plain: ScenarioFile, file: ScenarioFile, known: Mapping[str, dict[str, str]], seed: int = 0
) -> Iterator[Case]:
    """`file` is what is played. The digest comes from `plain`, which is the scenario as it was written."""
    scenario, document = file.scenario, file.document
    configs = {}
    for name, settings in (scenario.configs or dict.fromkeys(known)).items():
        if settings is None and name not in known:
            raise document.error(("configs",), unknown("config", name, known))
        configs[name] = known[name] if settings is None else settings
    check_selectors(scenario, document, configs)
    played = {key: value for key, value in plain.document.data.items() if key not in _NOT_PLAYED}
    content = hashlib.sha256(json.dumps([played, [script.text for script in plain.setup.databases[DATABASE]]]).encode())
    for config, settings in configs.items():
        digest = content.copy()
        digest.update(json.dumps(settings, sort_keys=True).encode())
        for caller in scenario.callers:
            expected(scenario, document, caller, config)  # for its errors
            yield Case(file, caller, config, settings, seed, digest.hexdigest()[:12])


def _pair_twins(cases: Mapping[str, Case]) -> None:
    for case in cases.values():
        if twin := case.file.scenario.twin:
            other = f"{twin.of}/{case.config}"
            case.twins.append(Twin(case=other, views=twin.views))
            if other in cases:
                cases[other].twins.append(Twin(case=case.id, views=twin.views))
