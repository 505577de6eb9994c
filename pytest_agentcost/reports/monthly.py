"""Changes as dollars a month. The cases of a parametrized test are samples of one traffic, so they share its runs."""

from collections import defaultdict
from collections.abc import Iterable

from ..core.formatting import counted, dollars
from .result import RunResult


class Traffic:
    def __init__(self, results: Iterable[RunResult]) -> None:
        cases: dict[tuple[str, float], list[str]] = defaultdict(list)
        for result in results:
            if result.runs_per_month is not None and result.is_compared and result.has_prices:
                cases[result.id.partition("[")[0], result.runs_per_month].append(result.id)
        self._runs = {id: runs / len(ids) for (_, runs), ids in cases.items() for id in ids}

    def change(self, result: RunResult) -> float | None:
        return self._runs[result.id] * result.cost_change if result.id in self._runs else None

    def in_words(self, changes: Iterable[tuple[RunResult, float]]) -> str:
        """For each result, dollars a run. Empty if none of them has traffic."""
        known = [(self._runs[result.id], amount) for result, amount in changes if result.id in self._runs]
        if not known:
            return ""
        money, runs = sum(runs * amount for runs, amount in known), round(sum(runs for runs, _ in known), 1)
        how_often = counted(int(runs), "run") if runs == int(runs) else f"{runs:,} runs"
        return f"{dollars(money, signed=True)} a month at {how_often}"
