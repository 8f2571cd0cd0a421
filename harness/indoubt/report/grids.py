"""Which setting, and which caller, closes which window: cases counted by fault."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from indoubt.recording import GENERATED, WRONG, Outcome
from indoubt.scoring.results import CaseResult

NO_FAULT = "no fault"
SEVERAL = "several"
LEGEND = (
    '"dup 2/5": 2 of 5 cases had a duplicate. "doubt": the caller ended without knowing, and said so. '
    '"ok": nothing wrong and no doubt. "-": not played.'
)
WORDS: dict[Outcome, str] = {
    "duplicate": "dup",
    "lost": "lost",
    "unreported": "unreported",
    "partial": "partial",
    "misreported": "misreported",
    "in-doubt": "doubt",
}


@dataclass
class Cell:
    cases: int = 0
    wrong: int = 0
    """Cases with any wrong outcome."""
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """Cases with each outcome. One whose intents end differently counts under each."""

    def add(self, case: CaseResult) -> None:
        outcomes = {intent.outcome for intent in case.intents.values()}
        self.cases += 1
        self.wrong += not outcomes.isdisjoint(WRONG)
        self.outcomes.update(outcomes)

    def __str__(self) -> str:
        """A line for each outcome that is wrong or in doubt, the worst first."""
        found = [(word, self.outcomes[outcome]) for outcome, word in WORDS.items()]
        return "\n".join(f"{word} {number}/{self.cases}" for word, number in found if number) or "ok"


@dataclass
class Grid:
    across: str
    """`config` or `caller`."""
    names: list[str]
    faults: list[str]
    cells: dict[tuple[str, str], Cell]
    """By name and fault. A pair that was never played is absent."""
    totals: dict[str, Cell]
    """By name, over all faults."""
    counted: set[str]
    """The ids of the cases."""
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
    compared = [case for case in cases if case.config == "default" and case.status == "played"]
    scope = "Under the default config." if compared else "All cases."
    return _grid("caller", compared or cases, lambda case: case.caller, scope)


def fault_of(case: CaseResult) -> str:
    """As planned: a setting that pre-empts a fault is judged under that fault."""
    kinds = {fault.kind for fault in case.faults or ()}
    return SEVERAL if len(kinds) > 1 else next(iter(kinds), NO_FAULT)


def _grid(across: str, cases: Sequence[CaseResult], name_of: Callable[[CaseResult], str], scope: str) -> Grid:
    cells: defaultdict[tuple[str, str], Cell] = defaultdict(Cell)
    totals: defaultdict[str, Cell] = defaultdict(Cell)
    played = [case for case in cases if case.status == "played" and case.family != GENERATED]
    for case in played:
        cells[name_of(case), fault_of(case)].add(case)
        totals[name_of(case)].add(case)
    names = sorted({name for name, _ in cells}, key=lambda name: (name not in ("default", "retry"), name))
    faults = sorted({fault for _, fault in cells}, key=lambda fault: (fault in (NO_FAULT, SEVERAL), fault))
    return Grid(across, names, faults, dict(cells), dict(totals), {case.id for case in played}, scope)
