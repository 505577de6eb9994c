"""A `RunSummary` as the plain data that a baseline entry or a JSON report holds, and back."""

import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from ..measure.findings import Finding
from ..pricing.rates import checked_rates
from .summary import CostRange, Portable, RunSummary, StepSummary

_REQUIRED = ("input_tokens", "output_tokens", "cost", "steps", "sources", "rates")


def to_data(summary: RunSummary) -> dict[str, Any]:
    data = {item.name: getattr(summary, item.name) for item in fields(summary)}
    data["steps"] = [[step.input_tokens, *step.tool_calls] for step in summary.steps]
    data["cache_findings"] = {kind: list(finding) for kind, finding in summary.cache_findings.items()}
    data["steady_range"] = list(summary.steady_range or ())
    data["scopes"] = {name: to_data(scope) for name, scope in summary.scopes.items()}
    portable = list(summary.portable or ())
    data["portable"] = portable[:2] if summary.steady_cost is None else portable
    return {name: value for name, value in data.items() if name in _REQUIRED or value not in (None, [], {})}


def from_data(data: dict[str, Any]) -> RunSummary:
    given = [name for name in _READERS if name in _REQUIRED or data.get(name) not in (None, [])]
    return RunSummary(**{name: _READERS[name](data[name]) for name in given})


def compared_cost(summary: RunSummary) -> float | None:
    """The cost that drift holds a test to."""
    return summary.cost if summary.steady_cost is None else summary.steady_cost


def _amount(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r} is not an amount")
    return float(value)


def _count(value: Any) -> int:
    return int(_amount(value))


def _optional(value: Any) -> float | None:
    return None if value is None else _amount(value)


_READERS: dict[str, Callable[[Any], Any]] = {
    "input_tokens": _count,
    "output_tokens": _count,
    "cost": _optional,
    "steps": lambda steps: [StepSummary(_count(step[0]), tuple(map(str, step[1:]))) for step in steps],
    "sources": lambda sources: {str(source): _count(count) for source, count in sources.items()},
    "rates": lambda book: {str(key): checked_rates(rates) if rates else None for key, rates in book.items()},
    "steady_cost": _amount,
    "steady_range": lambda costs: CostRange(*map(_amount, costs)),
    "uncached_cost": _amount,
    "breakpoints": lambda places: list(map(str, places)),
    "cache_findings": lambda found: {
        str(kind): Finding(int(steps), str(said)) for kind, (steps, said) in found.items()
    },
    "cache_hit_rate": _amount,
    "counter": str,
    "embeddings": lambda tokens: {str(key): _count(count) for key, count in tokens.items()},
    "scopes": lambda scopes: {str(name): from_data(scope) for name, scope in scopes.items()},
    "not_recorded": lambda changes: list(map(str, changes)),
    "portable": lambda figures: Portable(_count(figures[0]), _optional(figures[1]), *map(_optional, figures[2:])),
}
