"""A judged run as plain figures, which is all that any rendering sees."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime

from ..cassette.secrets import masking
from ..core.errors import Violation
from ..core.formatting import counted, dollars
from ..gate import live
from ..gate.causes import Cause
from ..gate.chance import Series
from ..gate.comparison import Comparison
from ..gate.judge import CURED_BY_RECORDING, NEEDS_RECORDING, NO_MODEL_CALL, Verdict
from ..gate.summary import RunSummary, StepSummary
from ..measure import breakdown
from ..measure.advice import Advice, advice_for
from ..measure.bill import total
from ..measure.misfit import NO_LONGER_FITS
from ..measure.rerecording import cost_to_record
from ..measure.run import Run, Step
from ..measure.stale import stale

_WELL_UNDER = 0.9  # of the baseline: a gain so large that a later regression could hide in it
TEST, FIXTURE, SCOPE, UNCOUNTED_SCOPE, SUITE = "test", "fixture", "scope", "uncounted scope", "suite"
REPLAY, RECORD, LIVE = "replay", "record", "live"
_OUTCOMES_OF_A_DIFF = ("same", "changed", "new", "removed")
_NOTHING_TO_COMPARE = {"cassette": "there is no usable cassette", NO_MODEL_CALL: "it made no model call"}
_STEP_FIELDS = [item.name for item in fields(Step)]


@dataclass(frozen=True, slots=True)
class StepResult(Step):
    """A step, with what only a detailed result knows of it."""

    tokens_by_source: dict[str, int] = field(default_factory=dict)
    resent_tokens: int = 0
    conversation: int = 0  # numbered from 1, in order of their first steps


@dataclass
class RunResult:
    id: str
    outcome: str = "passed"  # pytest's; "recorded" in `show`; "same", "changed", "new" or "removed" in `diff`

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # as billed
    steady_cost: float | None = 0.0  # what drift compares; reports of release 0.1.0 have none
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    tool_calls: int = 0
    embedding_tokens: int = 0
    embedding_cost: float | None = 0.0  # part of `cost`
    estimated: bool = False
    counter: str | None = None
    last_step_share: float = 0.0
    resend_ratio: float = 0.0
    model_seconds: float | None = None
    between_seconds: float | None = None
    unpriced_models: list[str] = field(default_factory=list)
    steps: list[StepResult] = field(default_factory=list)

    violations: list[Violation] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    baseline: RunSummary | None = None  # None if it was not compared; only the totals, unless detailed
    under_baseline: bool = False
    recorded_at: datetime | None = None
    runs_per_month: float | None = None
    kind: str = TEST
    scopes: list["RunResult"] = field(default_factory=list)  # each with its name as its id
    cost_to_record: float | None = None  # with --record-changed-cassettes, if that is advised
    max_suite_drift: float | None = None
    is_new: bool = False  # it called the provider, with no baseline or recording to answer to
    error: str = ""  # the first line of a failure that is not ours
    selector: str | None = None  # the argument that makes pytest run it, if that is not its id; empty if none does

    # Only of a run that called the provider.
    mode: str = REPLAY
    paid: float = 0.0  # for all of its runs
    series: list[Series] = field(default_factory=list)
    split: str = ""  # between the code and the model's path
    code_input_tokens: int | None = None  # of the baseline's path, with today's code
    code_cost: float | None = None

    # Only in a detailed result.
    cold_cost: float | None = 0.0
    figures: RunSummary | None = None
    prefix_tokens: int = 0
    tokens_by_source: dict[str, int] = field(default_factory=dict)
    cost_by_source: dict[str, float] | None = None
    advice: Advice | None = None

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "error")

    @property
    def has_moved(self) -> bool:
        return bool(self.causes or self.moved_scopes) or self.outcome in ("changed", "new", "removed")

    @property
    def moved_scopes(self) -> list["RunResult"]:
        return [scope for scope in self.scopes if scope.causes and scope.kind == SCOPE]

    @property
    def needs_recording(self) -> bool:
        return any(violation.limit == NEEDS_RECORDING for violation in self.violations)

    @property
    def is_compared(self) -> bool:
        return not self.not_compared

    @property
    def not_compared(self) -> str:
        """Why its figures say nothing of a change; empty if they do."""
        for violation in self.violations:
            if violation.limit in _NOTHING_TO_COMPARE:
                return _NOTHING_TO_COMPARE[violation.limit]
            if violation.message.startswith(NO_LONGER_FITS):
                return "the recording no longer fits"
        if self.baseline:
            return self._stopped_early(len(self.baseline.steps))
        if self.is_new or self.outcome == "recorded":
            return "there was no baseline"
        return "nothing was measured" if self.outcome == "passed" else "it did not run to its end"

    def _stopped_early(self, steps_before: int) -> str:
        """What a failing run did not send is no saving."""
        if self.violations and self.step_count < steps_before and min(self.token_change, self.cost_change) < 0:
            return f"it stopped after {self.step_count} of {counted(steps_before, 'step')}"
        return ""

    @property
    def has_prices(self) -> bool:
        """On both sides of the comparison."""
        return self.baseline_cost is not None and self.compared_cost is not None

    @property
    def has_two_costs(self) -> bool:
        """Whether `cost` and `compared_cost` read differently, so that each needs its label."""
        return self.is_compared and self.has_prices and dollars(self.cost) != dollars(self.compared_cost)

    @property
    def cost_label(self) -> str:
        return "from a cold cache" if self.outcome in _OUTCOMES_OF_A_DIFF else "as billed"

    @property
    def compared_cost(self) -> float | None:
        return self.cold_cost if self.steady_cost is None else self.steady_cost

    @property
    def exact_input(self) -> int:
        """With chance left out of a live run."""
        return self.input_tokens if self.mode != LIVE or self.code_input_tokens is None else self.code_input_tokens

    @property
    def exact_cost(self) -> float | None:
        return self.code_cost if self.mode == LIVE and self.code_input_tokens is not None else self.compared_cost

    @property
    def baseline_cost(self) -> float | None:
        """What `compared_cost` is set against."""
        if self.baseline is None:
            return None
        return self.baseline.cost if self.baseline.steady_cost is None else self.baseline.steady_cost

    @property
    def cost_change(self) -> float:
        before, after = self.baseline_cost, self.compared_cost
        return 0.0 if before is None or after is None else after - before

    @property
    def token_change(self) -> int:
        return self.input_tokens - self.baseline.input_tokens if self.baseline else 0

    @property
    def monthly_change(self) -> float | None:
        return None if self.runs_per_month is None else self.cost_change * self.runs_per_month

    @property
    def known_cost(self) -> float:
        """Of the calls that have a price."""
        return (
            sum(step.cost or 0 for step in self.steps) + (self.embedding_cost or 0) if self.cost is None else self.cost
        )

    @property
    def step_count(self) -> int:
        return len(self.figures.steps if self.figures else self.steps)  # a diff has only the figures

    def summary(self) -> RunSummary:
        """What to compare it by: its figures, or failing those its totals."""
        if self.figures:
            return replace(
                self.figures, scopes={scope.id: scope.summary() for scope in self.scopes if scope.kind == SCOPE}
            )
        steps = [StepSummary(step.input_tokens, tuple(step.tool_calls)) for step in self.steps]
        return RunSummary(self.input_tokens, self.output_tokens, self.cost, steps, sources={}, rates={})


def result_of(
    id: str,
    verdict: Verdict,
    *,
    detailed: bool,
    notes: Iterable[str] = (),
    recorded_at: datetime | None = None,
    runs_per_month: float | None = None,
    accepting: bool = False,
    redact: Iterable[re.Pattern[str]] = (),
) -> RunResult:
    """Without `detailed`, only what the terminal summary shows, for which an unchanged run need not be read."""
    comparison = verdict.comparison
    result = _measured(id, verdict.run)
    result.violations = list(verdict.violations)
    result.notes = list(dict.fromkeys([*notes, *verdict.notes]))
    result.recorded_at = recorded_at and recorded_at.replace(microsecond=0)
    result.runs_per_month = runs_per_month
    if detailed:
        _add_details(result, comparison)
    else:
        _add_compared_totals(result, comparison)
    if comparison.has_moved:
        result.causes = comparison.causes_with_lines(masking(redact)) if detailed else list(comparison.causes)
        result.under_baseline = verdict.whole and not accepting and _is_well_under(result)
    _add_recording_figures(result, verdict)
    result.scopes = [_scope_result(name, scope, redact, detailed=detailed) for name, scope in verdict.scopes.items()]
    _drop_false_comparisons(result, verdict)
    return result


def _drop_false_comparisons(result: RunResult, verdict: Verdict) -> None:
    if verdict.comparison.entry is None and verdict.run.log.forwarded and not result.causes:
        result.is_new, result.baseline = verdict.whole, None  # it would be compared with itself
    if not verdict.whole:
        _keep_only_growth(result)
    if any(violation.message.startswith(NO_LONGER_FITS) for violation in result.violations):
        for part in (result, *result.scopes):
            part.causes, part.baseline = [], None  # its figures are those of no real run


def _add_recording_figures(result: RunResult, verdict: Verdict) -> None:
    comparison, result.series = verdict.comparison, verdict.series
    if verdict.run.scope is None and (
        result.stale or any(found.limit in CURED_BY_RECORDING for found in result.violations)
    ):
        result.cost_to_record = cost_to_record(verdict.run)
    if verdict.whole and (code := comparison.code_effect):
        result.code_input_tokens, result.code_cost = code.input_tokens, code.cost
        result.split = live.split(comparison) if comparison.has_moved else ""


def _scope_result(name: str, verdict: Verdict, redact: Iterable[re.Pattern[str]], *, detailed: bool) -> RunResult:
    result = result_of(name, verdict, detailed=detailed, redact=redact)
    result.kind = SCOPE if verdict.run.is_counted else UNCOUNTED_SCOPE
    result.outcome = "failed" if verdict.violations else "passed"
    if not verdict.is_compared:
        result.baseline, result.causes = None, []
    return result


def movers(results: Iterable[RunResult]) -> list[RunResult]:
    """Those that moved or failed, worst first."""
    return sorted((result for result in results if result.has_moved or result.has_failed), key=badness)


def badness(result: RunResult) -> tuple[bool, float, float, str]:
    """A sort key: failures by their growth, then the rest by the size of their change."""
    cost, tokens = (result.cost_change, result.token_change) if result.is_compared else (0, 0)
    if result.has_failed:
        return False, -cost, -tokens, result.id
    return True, -abs(cost), -abs(tokens), result.id


def _measured(id: str, run: Run) -> RunResult:
    return RunResult(
        id,
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        cost=run.cost,
        cache_read_tokens=run.cache_read_tokens,
        cache_write_tokens=run.cache_write_tokens,
        reasoning_tokens=run.reasoning_tokens,
        tool_calls=run.tool_calls,
        embedding_tokens=run.embedding_tokens,
        embedding_cost=total([call.cost(run.prices) for call in run.embeddings]),
        estimated=run.estimated,
        counter=run.counter,
        last_step_share=run.last_step_share,
        resend_ratio=run.resend_ratio,
        model_seconds=run.model_seconds,
        between_seconds=run.between_seconds,
        unpriced_models=run.unpriced_models,
        steps=[StepResult(*(getattr(step, name) for name in _STEP_FIELDS)) for step in run.steps],
        stale=stale(run),
    )


def _add_compared_totals(result: RunResult, comparison: Comparison) -> None:
    result.cold_cost = None
    if before := comparison.before:
        result.steady_cost = comparison.steady_cost
        result.baseline = RunSummary(
            before.input_tokens, before.output_tokens, before.cost, before.steps, {}, {}, steady_cost=before.steady_cost
        )
    else:  # It is its own baseline. With no cache its bill is its steady cost, and its requests can stay unread.
        has_cache = result.cache_read_tokens or result.cache_write_tokens
        result.steady_cost = comparison.steady_cost if has_cache else result.cost
        result.baseline = RunSummary(
            result.input_tokens, result.output_tokens, result.cost, [], {}, {}, steady_cost=result.steady_cost
        )


def _add_details(result: RunResult, comparison: Comparison) -> None:
    run, today = comparison.run, comparison.today
    details = zip(
        result.steps, run.step_sources, breakdown.resent_tokens(run), breakdown.conversations(run), strict=True
    )
    result.steps = [
        replace(step, tokens_by_source=sources, resent_tokens=resent, conversation=conversation)
        for step, sources, resent, conversation in details
    ]
    result.steady_cost = comparison.steady_cost
    result.cold_cost = today.cost
    result.figures = today
    result.baseline = comparison.before or today
    result.prefix_tokens = run.prefix_tokens
    result.tokens_by_source = run.tokens_by_source
    result.cost_by_source = run.cost_by_source
    result.advice = advice_for(run)


def _is_well_under(result: RunResult) -> bool:
    cost, baseline = result.compared_cost, result.baseline
    if cost is not None and cost < (result.baseline_cost or 0) * _WELL_UNDER:
        return True
    is_smaller = baseline is not None and result.input_tokens < baseline.input_tokens * _WELL_UNDER
    return is_smaller and (cost or 0) <= (result.baseline_cost or 0)


def _keep_only_growth(result: RunResult) -> None:
    """What a run that was cut short did not send is no saving."""
    result.causes = [cause for cause in result.causes if (cause.tokens or 0) > 0]
    if not result.causes or min(result.token_change, result.cost_change) < 0:
        result.baseline = None
