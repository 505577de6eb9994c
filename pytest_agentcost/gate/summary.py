"""The few figures of a run that are kept as its baseline, and that any two runs are compared by."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..measure import findings
from ..measure.findings import Finding
from ..measure.run import Run
from ..pricing.prices import Prices
from ..pricing.rates import RateBook


class StepSummary(NamedTuple):
    input_tokens: int
    tool_calls: tuple[str, ...]


class Portable(NamedTuple):
    """An estimate, as a Python without Claude's exact tokenizer counts it."""

    input_tokens: int
    cost: float | None
    steady_cost: float | None = None


class CostRange(NamedTuple):
    """The steady cost if a best-effort cache never hits, and if it always does."""

    no_hits: float
    all_hits: float

    def at(self, hit_rate: float) -> float:
        return round(self.no_hits + (self.all_hits - self.no_hits) * hit_rate, 9)


@dataclass(frozen=True)
class RunSummary:
    input_tokens: int
    output_tokens: int
    cost: float | None  # from a cold cache
    steps: list[StepSummary]
    sources: dict[str, int]
    rates: RateBook
    steady_cost: float | None = None  # what drift compares; entries of release 0.1.0 have none
    steady_range: CostRange | None = None
    uncached_cost: float | None = None  # where caching makes a difference
    breakpoints: list[str] = field(default_factory=list)
    cache_findings: dict[str, Finding] = field(default_factory=dict)
    cache_hit_rate: float | None = None
    counter: str | None = None
    portable: Portable | None = None
    not_recorded: list[str] = field(default_factory=list)  # changes beyond replay that were accepted as they are
    embeddings: dict[str, int] = field(default_factory=dict)  # tokens, by the key of their rates
    scopes: dict[str, "RunSummary"] = field(default_factory=dict)

    @property
    def lacks_steady_cost(self) -> bool:
        return self.cost is not None and self.steady_cost is None

    @property
    def cost_with_no_cache(self) -> float:
        return self.uncached_cost or self.cost or 0.0

    def embedding_cost(self, key: str) -> float | None:
        rates = self.rates.get(key)
        return self.embeddings[key] * rates["input"] / 1e6 if rates else None

    def without_embeddings(self) -> "RunSummary":
        rates = {key: rates for key, rates in self.rates.items() if key not in self.embeddings}
        return replace(self._plus(-self._embeddings_cost), embeddings={}, rates=rates)

    def with_embeddings_of(self, other: "RunSummary") -> "RunSummary":
        rates = self.rates | {key: other.rates[key] for key in other.embeddings}
        return replace(self._plus(other._embeddings_cost), embeddings=other.embeddings, rates=rates)

    @property
    def _embeddings_cost(self) -> float:
        return sum(self.embedding_cost(key) or 0.0 for key in self.embeddings)

    def _plus(self, dollars: float) -> "RunSummary":
        cost, steady, uncached = (
            None if cost is None else round(cost + dollars, 9)
            for cost in (self.cost, self.steady_cost, self.uncached_cost)
        )
        return replace(self, cost=cost, steady_cost=steady, uncached_cost=uncached)

    def from_cold(self) -> "RunSummary":
        """For a comparison with an entry that has only its cold cost."""
        return replace(self, steady_cost=self.cost, steady_range=None)

    def at_hit_rate(self, hit_rate: float) -> "RunSummary":
        return replace(self, steady_cost=self.steady_range.at(hit_rate)) if self.steady_range else self

    def rescaled(self, counted: Portable) -> "RunSummary":
        """The same run, as another tokenizer counts it."""
        stretch = counted.input_tokens / max(1, self.input_tokens)
        cost_ratio = counted.cost / self.cost if self.cost and counted.cost else 1.0
        steady_ratio = counted.steady_cost / self.steady_cost if self.steady_cost and counted.steady_cost else 1.0
        return replace(
            self,
            input_tokens=counted.input_tokens,
            cost=counted.cost,
            steady_cost=counted.steady_cost,
            steady_range=self.steady_range and CostRange(*(cost * steady_ratio for cost in self.steady_range)),
            sources={source: round(count * stretch) for source, count in self.sources.items()},
            uncached_cost=self.uncached_cost and self.uncached_cost * cost_ratio,
        )


def summarize(run: Run, prices: Prices | None = None) -> RunSummary:
    """At the run's own rates, unless others are given."""
    prices = prices or run.prices.pinned_to({})
    caching = run.caching
    cost, uncached = run.cost_with(caching.cold(caching.hit_rate), prices), run.cost_with(None, prices)
    no_hits, all_hits = (run.cost_with(caching.steady(rate), prices) for rate in (0.0, 1.0))
    is_best_effort = no_hits is not None and all_hits is not None and no_hits != all_hits
    return RunSummary(
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        cost=cost,
        steps=[StepSummary(step.input_tokens, tuple(step.tool_calls)) for step in run.steps],
        sources=dict(sorted(run.tokens_by_source.items())),
        rates=dict(sorted(prices.used.items())),
        steady_cost=run.cost_with(caching.steady(caching.likely_hit_rate), prices),
        steady_range=CostRange(no_hits or 0.0, all_hits or 0.0) if is_best_effort else None,
        uncached_cost=None if uncached == cost else uncached,
        breakpoints=findings.breakpoints(run),
        cache_findings=findings.findings(run, caching.likely_hit_rate),
        cache_hit_rate=caching.hit_rate,
        counter=run.counter,
        embeddings=embedded_tokens(run),
    )


def embedded_tokens(run: Run) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for call in run.embeddings:
        totals[call.tariff.key] += call.tokens
    return dict(sorted(totals.items()))


def shared_hit_rate(*seen: float | None) -> float:
    """One rate for both sides of a comparison, so that luck is no drift: the best that either has shown."""
    return max((rate for rate in seen if rate is not None), default=1.0)


def on_equal_terms(before: RunSummary, after: RunSummary) -> tuple[RunSummary, RunSummary]:
    """Both, with steady costs that can be compared."""
    lives_longer = findings.LONG_LIFETIME in set(after.breakpoints) - set(before.breakpoints)
    if lives_longer or before.lacks_steady_cost or after.lacks_steady_cost:
        return before.from_cold(), after.from_cold()
    rate = shared_hit_rate(before.cache_hit_rate, after.cache_hit_rate)
    return before.at_hit_rate(rate), after.at_hit_rate(rate)
