"""A run beside its baseline, on equal terms. Each figure is worked out on first use."""

from dataclasses import replace
from functools import cached_property

from ..counting import tokenizers
from ..measure.cache import Cached
from ..measure.differences import Differences, differences
from ..measure.edits import Side
from ..measure.findings import LONG_LIFETIME
from ..measure.measuring import as_recorded, measure
from ..measure.run import Run
from ..pricing.prices import Prices
from . import accepted, causes
from .attribution import Attribution, Mask
from .causes import Cause
from .code_effect import CodeEffect, code_effect
from .summary import Portable, RunSummary, shared_hit_rate, summarize


class Comparison:
    def __init__(
        self, run: Run, entry: RunSummary | None = None, min_drift_tokens: int = 0, replaced: Run | None = None
    ) -> None:
        """With no baseline `entry`, the run is compared with its own recording. A live one `replaced` a recording."""
        self.replaced = replaced
        self.run = run
        self.entry = entry
        self.min_drift_tokens = min_drift_tokens

    @cached_property
    def before(self) -> RunSummary | None:
        """The baseline, in today's tokenizer's terms and at the shared hit rate; None if the run is its own."""
        return self._baseline.from_cold() if self._baseline and self.is_from_cold else self._baseline

    @cached_property
    def _baseline(self) -> RunSummary | None:
        run, entry = self.run, self.entry
        if entry is None:
            return None if run.is_its_recording else summarize(as_recorded(run))
        return self._in_todays_tokens(entry).at_hit_rate(self._hit_rate)

    @cached_property
    def is_held_to_its_recording(self) -> bool:
        """If so, a scope that the entry lacks can be compared with its part of the recording."""
        if self.entry is None:
            return True
        return not self.run.log.forwarded and self.entry.input_tokens <= as_recorded(self.run).input_tokens

    @cached_property
    def is_from_cold(self) -> bool:
        """Whether the cold costs are compared, in place of the steady ones."""
        if (baseline := self._baseline) is None:
            return False
        if baseline.lacks_steady_cost:
            return True
        # A longer lifetime is bought for entries that would expire, so its dearer writes do recur.
        if LONG_LIFETIME in baseline.breakpoints or not self.run.caching.has_long_lifetime:
            return False
        cold, steady = self._cold_cost(self.run), self._steady_cost(self.run)
        return _growth(baseline.cost, cold) > _growth(baseline.steady_cost, steady)

    @cached_property
    def steady_cost(self) -> float | None:
        """Today's side of the comparison: at the baseline's rates, so that a new price list is not taken for drift."""
        return self._cold_cost(self.run) if self.is_from_cold else self._steady_cost(self.run)

    @cached_property
    def today(self) -> RunSummary:
        summary = summarize(self.run, self._prices.pinned_to(self.entry.rates if self.entry else {}))
        return replace(summary, cost=self._cold_cost(self.run), steady_cost=self._steady_cost(self.run))

    @cached_property
    def to_accept(self) -> RunSummary:
        summary = replace(summarize(self.run), not_recorded=accepted.written(self.differences.beyond_replay))
        if "ctok" not in (summary.counter or ""):
            return summary
        portable = summarize(self._portable())
        return replace(summary, portable=Portable(portable.input_tokens, portable.cost, portable.steady_cost))

    @cached_property
    def differences(self) -> Differences:
        return differences(self.run)

    @cached_property
    def causes(self) -> list[Cause]:
        if self.before is None:
            return []
        return self._attribution.causes if self._attribution else causes.causes(self.before, self._after)

    def causes_with_lines(self, mask: Mask) -> list[Cause]:
        return self._attribution.with_lines(mask) if self._attribution else self.causes

    @cached_property
    def _after(self) -> RunSummary:
        return replace(self.today, steady_cost=self.steady_cost)

    @cached_property
    def _attribution(self) -> Attribution | None:
        """None unless there is a recording of the baseline's steps."""
        recorded = self.replaced or (None if self.run.log.forwarded else as_recorded(self.run))
        if self.before is None or recorded is None or len(recorded.steps) != len(self.before.steps):
            return None
        today, then = (Side(run, self._cached(run)) for run in (self.run, recorded))
        return Attribution(today, then, self.before, self._after)

    def _cached(self, run: Run) -> list[Cached]:
        return run.caching.cold(run.caching.hit_rate) if self.is_from_cold else run.caching.steady(self._hit_rate)

    @cached_property
    def code_effect(self) -> CodeEffect | None:
        """None for a replay, in which every change is the code's."""
        if self.before is None or not self.run.log.forwarded:
            return None
        return code_effect(self.run, self.before, self._after, self.replaced)

    @property
    def step_changes(self) -> str:
        if self._attribution:
            return self._attribution.step_changes
        return causes.step_changes(self.before, self.today) if self.before else ""

    @property
    def has_moved(self) -> bool:
        """Whether the run is further from its baseline, either way, than growth that never fails."""
        if self.before is None or self.run.is_empty:
            return False
        tokens = abs(self.run.input_tokens - self.before.input_tokens)
        cost = abs((self.steady_cost or 0) - (self.before.steady_cost or 0))
        tokens += abs(self.run.embedding_tokens - sum(self.before.embeddings.values()))
        return max(tokens, round(cost / (self.worth(1) or 1))) >= max(1, self.min_drift_tokens)

    def worth(self, input_tokens: float) -> float:
        """In dollars, at the first step's plain rate."""
        if not self.run.bills:
            return input_tokens * (self.steady_cost or 0) / max(1, self.run.embedding_tokens)
        if rates := self.run.bills[0].rates(self._prices):
            return input_tokens * rates["input"] / 1e6
        return input_tokens * (self.steady_cost or 0) / max(1, self.run.input_tokens)

    @cached_property
    def _prices(self) -> Prices:
        return self.run.prices.pinned_to(self.entry.rates) if self.entry else self.run.prices

    @property
    def _hit_rate(self) -> float:
        return shared_hit_rate(self.entry.cache_hit_rate if self.entry else None, self.run.caching.hit_rate)

    def _steady_cost(self, run: Run) -> float | None:
        return run.cost_with(run.caching.steady(self._hit_rate), self._prices)

    def _cold_cost(self, run: Run) -> float | None:
        hit_rate = self.entry.cache_hit_rate if self.entry else run.caching.hit_rate
        return run.cost_with(run.caching.cold(hit_rate), self._prices)

    def _in_todays_tokens(self, entry: RunSummary) -> RunSummary:
        """An estimate that was accepted on a Python with Claude's tokenizer holds on one without, and the reverse."""
        if entry.portable:
            return entry if tokenizers.available("ctok") else entry.rescaled(entry.portable)
        if "scaled" not in (entry.counter or "") or "ctok" not in (self.run.counter or ""):
            return entry
        exact, rough = self.run, self._portable()
        return entry.rescaled(
            Portable(
                round(entry.input_tokens * exact.input_tokens / max(1, rough.input_tokens)),
                _in_proportion(entry.cost, self._cold_cost(exact), self._cold_cost(rough)),
                _in_proportion(entry.steady_cost, self._steady_cost(exact), self._steady_cost(rough)),
            )
        )

    def _portable(self) -> Run:
        return measure(self.run.log, scope=self.run.scope, portable=True)


def with_steady_cost(entry: RunSummary, recording: Run) -> RunSummary:
    """An entry of release 0.1.0 gets its steady cost from the recording, if that is still what it describes."""
    recorded = summarize(recording, recording.prices.pinned_to(entry.rates))
    entry = entry if entry.embeddings else entry.with_embeddings_of(recorded)  # that release left them out
    if _outline(recorded) != _outline(entry):
        return entry
    return replace(recorded, cost=entry.cost, counter=entry.counter)


def _outline(summary: RunSummary) -> object:
    return summary.steps, summary.output_tokens, summary.breakpoints, summary.rates


def _growth(before: float | None, after: float | None) -> float:
    return after / before if before and after else 1.0


def _in_proportion(cost: float | None, exact: float | None, rough: float | None) -> float | None:
    return round(cost * exact / rough, 9) if cost and exact and rough else cost
