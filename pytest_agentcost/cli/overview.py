"""Where a folder's money goes, on one screen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from ..core.formatting import dollars, plain, source_label
from ..reports import text
from ..reports.result import RunResult

_MOST_ROWS = 4  # in each table, before one for the rest
_Costs = Iterable[tuple[str, float]]


def overview(results: list[RunResult]) -> list[str]:
    lines = _tables(results)
    if sent := sum(result.input_tokens for result in results):
        lines.append(f"{sum(result.cache_read_tokens for result in results) / sent:.0%} of input is read from cache")
    if unpriced := sum(result.cost is None for result in results):
        lines.append(f"calls with no known price are left out, in {unpriced:,} of the cassettes")
    return [*lines, "`agentcost advise` ranks the edits that would save most"]


def _tables(results: list[RunResult]) -> list[str]:
    whole = sum(result.known_cost for result in results)
    tables: dict[str, _Costs] = {
        "by cassette": ((result.id, result.known_cost) for result in results),
        "by model": chain.from_iterable(map(_by_model, results)),
        "by source": chain.from_iterable(map(_by_source, results)),
    }
    rows = [row for title, costs in tables.items() for row in _rows(title, costs, whole)] if whole else []
    return text.aligned(rows, left=1) if rows else []


def _by_model(result: RunResult) -> Iterator[tuple[str, float]]:
    yield from ((step.model, step.cost or 0.0) for step in result.steps)
    yield "embeddings", result.embedding_cost or 0.0


def _by_source(result: RunResult) -> Iterator[tuple[str, float]]:
    steps_cost = sum(step.cost or 0.0 for step in result.steps)
    yield "embeddings", result.embedding_cost or 0.0
    if result.cost_by_source is None:
        yield "runs that are only partly priced", steps_cost
    else:
        yield from ((source_label(source), cost) for source, cost in result.cost_by_source.items())
        yield "output and fees", steps_cost - sum(result.cost_by_source.values())


def _rows(title: str, costs: _Costs, whole: float) -> Iterator[list[str]]:
    totals: dict[str, float] = defaultdict(float)
    for name, cost in costs:
        totals[name] += cost
    ranked = sorted((item for item in totals.items() if item[1]), key=lambda item: -item[1])
    if len(rest := ranked[_MOST_ROWS:]) > 1:
        ranked[_MOST_ROWS:] = [(f"{len(rest):,} more", sum(cost for _, cost in rest))]
    for at, (name, cost) in enumerate(ranked):
        yield ["" if at else title, dollars(cost), f"{cost / whole:.0%}", plain(name)]
