"""Which setting, and which caller, closes which window: cases counted by fault."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from indoubt.scoring.results import CaseResult
from indoubt.truth.judge import WRONG

NO_FAULT = "no fault"
SEVERAL = "several"
LEGEND = "Cases: D with a duplicate, W otherwise wrong, ? left in doubt, /n played."


@dataclass
class Cell:
    """Each case counts once, under its worst outcome."""

    cases: int = 0
    duplicate: int = 0
    otherwise_wrong: int = 0
    in_doubt: int = 0

    def __str__(self) -> str:
        counts = {"D": self.duplicate, "W": self.otherwise_wrong, "?": self.in_doubt}
        return f"{' '.join(f'{number}{sign}' for sign, number in counts.items() if number) or 'ok'} /{self.cases}"


@dataclass
class Grid:
    across: str
    """`config` or `caller`."""
    names: list[str]
    faults: list[str]
    cells: dict[tuple[str, str], Cell]
    """By name and fault. A pair that was never played is absent."""
    scope: str
    """A sentence that says which cases are counted."""


def config_grid(cases: Sequence[CaseResult]) -> Grid:
    """Only what is played under several configs, so that they are compared on like cases."""
    configs = Counter((case.scenario, case.caller) for case in cases)
    compared = [case for case in cases if configs[case.scenario, case.caller] > 1]
    scope = "Scenarios played under more than one config." if compared else "All cases."
    return _grid("config", compared or cases, lambda case: case.config, scope)


def caller_grid(cases: Sequence[CaseResult]) -> Grid:
    """Only the default config, so that no setting takes the credit or the blame."""
    compared = [case for case in cases if case.config == "default"]
    scope = "Under the default config." if compared else "All cases."
    return _grid("caller", compared or cases, lambda case: case.caller, scope)


def fault_of(case: CaseResult) -> str:
    """As planned: a setting that pre-empts a fault is judged under that fault."""
    kinds = {fault.kind for fault in case.faults or ()}
    return SEVERAL if len(kinds) > 1 else next(iter(kinds), NO_FAULT)


def _grid(across: str, cases: Sequence[CaseResult], name_of: Callable[[CaseResult], str], scope: str) -> Grid:
    cells: defaultdict[tuple[str, str], Cell] = defaultdict(Cell)
    for case in cases:
        if case.status != "played":
            continue
        cell = cells[name_of(case), fault_of(case)]
        outcomes = {intent.outcome for intent in case.intents.values()}
        cell.cases += 1
        if "duplicate" in outcomes:
            cell.duplicate += 1
        elif outcomes & WRONG:
            cell.otherwise_wrong += 1
        elif "in-doubt" in outcomes:
            cell.in_doubt += 1
    names = sorted({name for name, _ in cells}, key=lambda name: (name not in ("default", "retry"), name))
    faults = sorted({fault for _, fault in cells}, key=lambda fault: (fault in (NO_FAULT, SEVERAL), fault))
    return Grid(across, names, faults, dict(cells), scope)
