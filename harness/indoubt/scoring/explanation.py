"""One case with all that a report says of it. It is worked out again when asked for, so it is never stored."""

from dataclasses import dataclass

from indoubt.scoring.results import CaseResult, Mark
from indoubt.truth.judge import Truth


@dataclass
class Explanation:
    case: CaseResult
    truths: dict[str, Truth]
    request_ids: dict[int, str]
    transaction_ids: dict[int, str]
    report_ids: dict[str, str]
    """What checkers call each request and transaction, by its index, and each intent's report."""
    marks: dict[str, Mark]
    counted_as: dict[str, list[str]]
    """By checker, what each of its findings counted as."""
