"""Many results added up."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .result import FIXTURE, SUITE, RunResult


@dataclass
class Totals:
    runs: int = 0
    fixtures: int = 0  # among the runs
    failed: int = 0
    suite_failed: bool = False
    steps: int = 0
    input_tokens: int = 0
    embedding_tokens: int = 0
    cost: float = 0.0  # of the calls that have a price
    estimated: bool = False
    unpriced_models: set[str] = field(default_factory=set)
    token_change: int = 0
    cost_change: float = 0.0
    baseline_cost: float = 0.0
    monthly_change: float | None = None

    @classmethod
    def of(cls, results: Iterable[RunResult]) -> "Totals":
        totals = cls()
        for result in results:
            totals._add(result)
        return totals

    @property
    def passed(self) -> bool:
        return self.runs > 0 and not (self.failed or self.suite_failed)

    def _add(self, result: RunResult) -> None:
        if result.kind == SUITE:
            self.suite_failed = True
            return
        self.runs += 1
        self.fixtures += result.kind == FIXTURE
        self.embedding_tokens += result.embedding_tokens
        self.failed += int(result.has_failed)
        self.steps += result.step_count
        self.input_tokens += result.input_tokens
        self.cost += result.known_cost
        self.estimated |= result.estimated
        self.unpriced_models.update(result.unpriced_models)
        self.token_change += result.token_change
        self.cost_change += result.cost_change
        self.baseline_cost += result.baseline_cost or 0
        if (monthly := result.monthly_change) is not None:
            self.monthly_change = (self.monthly_change or 0) + monthly
