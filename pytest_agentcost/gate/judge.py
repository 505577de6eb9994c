"""`judge(run, budget, baseline) -> Verdict`, for the marker, `assert_within` and the commands alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..core.errors import Violation
from ..measure.left_out import left_out
from ..measure.misfit import misfit
from ..measure.run import Run
from . import checks
from .accepted import not_accepted
from .comparison import Comparison
from .limits import DEFAULTS, LIMITS, Limits
from .summary import RunSummary

NO_MODEL_CALL, NEEDS_RECORDING, UNREADABLE_CALL = "no_model_call", "needs_recording", "unreadable_call"


@dataclass(frozen=True)
class Budget:
    limits: Limits = field(default_factory=dict)
    accepting: bool = False  # today's figures are to become the baseline, so nothing is held to the old one
    holds_to_recording: bool = True  # whether a change beyond replay is a violation
    is_guest: bool = False  # nobody marked this test, so what cannot be counted is only reported


@dataclass(frozen=True)
class Verdict:
    comparison: Comparison
    violations: list[Violation]
    notes: list[str]
    whole: bool = True  # False if the run was cut short, so that it would look like a saving

    @property
    def run(self) -> Run:
        return self.comparison.run


def judge(
    run: Run,
    budget: Budget,
    baseline: RunSummary | None,
    *,
    refusals: Sequence[Violation] = (),
    finished: bool = True,
) -> Verdict:
    """`refusals` are what the session stopped. A run is not `finished` if its own code failed."""
    floor = (DEFAULTS | budget.limits)["min_drift_tokens"] or 0
    refusals = [*_misfit(run, budget), *refusals]
    comparison, whole = Comparison(run, baseline, floor), finished and not refusals
    violations = [*refusals, *_unreadable_calls(run)]
    if budget.holds_to_recording and not budget.accepting:
        violations += _changes_beyond_replay(comparison)
    if run.steps:
        violations += _broken_limits(comparison, budget, whole=whole)
    elif whole and not (violations or budget.is_guest or budget.limits.get("max_steps") == 0):
        message = "the test made no model call, so there is nothing to hold to a budget"
        violations.append(Violation(NO_MODEL_CALL, message))
    notes = [*_unknown_tools(run, budget), *comparison.differences.notes, *left_out(run)]
    if budget.is_guest:
        notes += [f"not failed: {found.message}" for found in violations if _is_only_a_doubt(found, baseline)]
        violations = [found for found in violations if not _is_only_a_doubt(found, baseline)]
    return Verdict(comparison, violations, notes, whole)


def _is_only_a_doubt(violation: Violation, baseline: RunSummary | None) -> bool:
    """An old cassette may differ from the code in any way. Once the figures are pinned, a difference is an edit."""
    if isinstance(violation.message, checks.Uncheckable):
        return baseline is None or violation.limit != "max_drift"
    return violation.limit == UNREADABLE_CALL or (violation.limit == NEEDS_RECORDING and baseline is None)


def _misfit(run: Run, budget: Budget) -> list[Violation]:
    problem = misfit(run) if budget.holds_to_recording else None
    message = f"{problem}. Only a new recording can tell what the run costs (needs_recording)"
    return [Violation(NEEDS_RECORDING, message)] if problem else []


def _changes_beyond_replay(comparison: Comparison) -> list[Violation]:
    accepted = comparison.entry.not_recorded if comparison.entry else []
    return [
        Violation(NEEDS_RECORDING, f"{change}, and only a new recording can tell what that costs (needs_recording)")
        for change in not_accepted(comparison.differences.beyond_replay, accepted)
    ]


def _broken_limits(comparison: Comparison, budget: Budget, *, whole: bool) -> list[Violation]:
    broken = []
    for name, limit in LIMITS.items():
        value, check = budget.limits.get(name), getattr(checks, name, None)
        is_moot = (limit.needs_whole_run and not whole) or (limit.uses_baseline and budget.accepting)
        if value is not None and check and not is_moot and (message := check(comparison, value)):
            broken.append(Violation(name, message))
    return broken


def _unreadable_calls(run: Run) -> list[Violation]:
    return [
        Violation(
            UNREADABLE_CALL,
            f"POST {exchange.url.partition('?')[0]} looks like a paid model call, in a format that cannot be counted. "
            "To leave it out knowingly, add its path to agentcost_unmetered_urls",
        )
        for exchange in run.unreadable[:1]
    ]


def _unknown_tools(run: Run, budget: Budget) -> list[str]:
    by_tool = budget.limits.get("max_tool_result_tokens")
    if not (isinstance(by_tool, Mapping) and run.steps):
        return []
    unknown = sorted(set(by_tool) - {block.name for sized in run.sized_prompts for block in sized.blocks})
    return [f"max_tool_result_tokens names {', '.join(unknown)}, but this run has no such tool"] if unknown else []
