"""Many results added up."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .monthly import Traffic
from .result import FIXTURE, SUITE, RunResult


@dataclass
class Totals:
    runs: int = 0
    fixtures: int = 0  # among the runs
    failed: int = 0
    failed_fixtures: int = 0  # among those
    suite_failed: bool = False
    steps: int = 0
    input_tokens: int = 0
    embedding_tokens: int = 0
    cost: float = 0.0  # of the calls that have a price
    cost_label: str = ""  # if that is not the cost that was compared
    estimated: bool = False
    unpriced_models: set[str] = field(default_factory=set)

    # Only of the runs that were compared.
    compared: int = 0
    unpriced: int = 0  # so that their change is known only in tokens
    needing_recording: int = 0  # so that part of their change is not known at all
    token_change: int = 0
    cost_change: float = 0.0
    baseline_cost: float = 0.0
    monthly: str = ""

    @classmethod
    def of(cls, results: Iterable[RunResult]) -> "Totals":
        totals, listed = cls(), list(results)
        for result in listed:
            totals._add(result)
        totals.monthly = Traffic(listed).in_words((result, result.cost_change) for result in listed)
        return totals

    def _add(self, result: RunResult) -> None:
        if result.kind == SUITE:
            self.suite_failed = True
            return
        self.runs += 1
        self.fixtures += result.kind == FIXTURE
        self.embedding_tokens += result.embedding_tokens
        self.failed += int(result.has_failed)
        self.failed_fixtures += result.has_failed and result.kind == FIXTURE
        self.steps += result.step_count
        self.input_tokens += result.input_tokens
        self.cost += result.known_cost
        self.estimated |= result.estimated
        self.unpriced_models.update(result.unpriced_models)
        if result.is_compared:
            self._add_change(result)

    def _add_change(self, result: RunResult) -> None:
        self.compared += 1
        self.needing_recording += result.needs_recording
        self.token_change += result.token_change
        if result.has_prices:
            self.cost_change += result.cost_change
            self.baseline_cost += result.baseline_cost or 0
        else:
            self.unpriced += 1
        if result.has_two_costs:
            self.cost_label = result.cost_label
