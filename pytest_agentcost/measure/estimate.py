"""The cost of a loop that has not been run: N·S + u·N(N−1)/2 input tokens."""

from dataclasses import dataclass
from itertools import accumulate

from ..core.messages import Usage
from ..pricing.rates import Rates, cost_of


@dataclass(frozen=True)
class Loop:
    prefix: int
    per_step: int
    steps: int
    output_per_step: int

    def inputs(self, steps: int) -> list[int]:
        return [self.prefix + self.per_step * at for at in range(steps)]


@dataclass(frozen=True)
class Projection:
    steps: int
    input_tokens: int
    cost: float | None
    cost_for_runs: float | None


@dataclass(frozen=True)
class Estimate:
    """Its fields are the keys of `agentcost estimate --json`."""

    prefix: int
    per_step: int
    steps: int
    output_per_step: int
    runs: int
    rates: Rates | None
    series: list[int]
    running_total: list[int]  # of the series
    running_cost: list[float] | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    naive_input_tokens: int
    naive_cost: float | None
    ratio: float
    last_step_share: float
    cost_for_runs: float | None
    naive_cost_for_runs: float | None
    double_steps: Projection
    cache_floor: int
    caching: dict[str, float] | None  # a run's cost, by placement of its breakpoints


def estimate(loop: Loop, runs: int, rates: Rates | None, floor: int) -> Estimate:
    def projected(inputs: list[int]) -> Projection:
        if rates is None:
            return Projection(len(inputs), sum(inputs), None, None)
        cost = _cost([Usage(size, loop.output_per_step) for size in inputs], rates)
        return Projection(len(inputs), sum(inputs), cost, round(cost * runs, 6))

    series = loop.inputs(loop.steps)
    true = projected(series)
    naive = projected([loop.prefix + loop.per_step] * loop.steps)
    return Estimate(
        prefix=loop.prefix,
        per_step=loop.per_step,
        steps=loop.steps,
        output_per_step=loop.output_per_step,
        runs=runs,
        rates=rates,
        series=series,
        running_total=list(accumulate(series)),
        running_cost=_running_cost(loop, rates) if rates else None,
        input_tokens=true.input_tokens,
        output_tokens=loop.output_per_step * loop.steps,
        cost=true.cost,
        naive_input_tokens=naive.input_tokens,
        naive_cost=naive.cost,
        ratio=true.input_tokens / (naive.input_tokens or 1),
        last_step_share=series[-1] / (true.input_tokens or 1),
        cost_for_runs=true.cost_for_runs,
        naive_cost_for_runs=naive.cost_for_runs,
        double_steps=projected(loop.inputs(2 * loop.steps)),
        cache_floor=floor,
        caching=_caching_costs(loop, rates, floor) if rates else None,
    )


def _running_cost(loop: Loop, rates: Rates) -> list[float]:
    costs = (cost_of(Usage(size, loop.output_per_step), rates) for size in loop.inputs(loop.steps))
    return [round(cost, 9) for cost in accumulate(costs)]


def _caching_costs(loop: Loop, rates: Rates, floor: int) -> dict[str, float]:
    inputs = loop.inputs(loop.steps)

    def cost(marked: list[int]) -> float:
        """`marked` is how much of each step's input is marked for the cache."""
        usages, cached = [], 0
        for size, mark in zip(inputs, marked, strict=True):
            write = max(0, mark - cached) if mark >= floor else 0
            usages.append(Usage(size, loop.output_per_step, cached, write))
            cached += write
        return _cost(usages, rates)

    costs = {
        "no_cache": cost([0] * loop.steps),
        "prefix_only": cost([loop.prefix] * loop.steps),
        "advancing": cost(inputs),
    }
    without_last_write = cost([*inputs[:-1], 0])  # which can never be read
    return costs | {"best": min(*costs.values(), without_last_write)}


def _cost(usages: list[Usage], rates: Rates) -> float:
    return round(sum(cost_of(usage, rates) for usage in usages), 9)
