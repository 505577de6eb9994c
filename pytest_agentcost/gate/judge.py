"""`judge(run, budget, baseline) -> Verdict`, for the marker, `assert_within` and the commands alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core.errors import Violation
from ..core.formatting import scope_label
from ..measure.left_out import left_out
from ..measure.misfit import misfit
from ..measure.run import Run
from . import checks, live
from .accepted import not_accepted
from .chance import Series
from .comparison import Comparison
from .limits import DEFAULTS, DRIFT_LIMITS, LIMITS, Limits
from .summary import RunSummary

NO_MODEL_CALL, NEEDS_RECORDING, UNREADABLE_CALL = "no_model_call", "needs_recording", "unreadable_call"
CURED_BY_RECORDING = (NEEDS_RECORDING, "unrecorded_call", "unrecorded_request")


@dataclass(frozen=True)
class Budget:
    limits: Limits = field(default_factory=dict)
    accepting: bool = False  # today's figures are to become the baseline, so nothing is held to the old one
    holds_to_recording: bool = True  # whether a change beyond replay is a violation
    is_guest: bool = False  # nobody marked this test, so what cannot be counted is only reported
    needs_a_call: bool = True
    allows_for_chance: bool = False  # only the code's share of drift fails here; the rest is left as `series`
    scopes: Mapping[str, Limits] = field(default_factory=dict)  # each one's own limits


@dataclass(frozen=True)
class Verdict:
    comparison: Comparison
    violations: list[Violation]  # its scopes' too
    notes: list[str]
    whole: bool = True  # False if the run was cut short, so that it would look like a saving
    scopes: dict[str, "Verdict"] = field(default_factory=dict)
    series: list[Series] = field(default_factory=list)  # of a live run and its scopes
    # Of a scope:
    is_compared: bool = True  # with a baseline
    has_a_line: bool = True  # in the baseline that it would leave

    @property
    def run(self) -> Run:
        return self.comparison.run

    @property
    def to_accept(self) -> RunSummary:
        scopes = {name: scope.to_accept for name, scope in self.scopes.items() if scope.has_a_line}
        return replace(self.comparison.to_accept, scopes=scopes)


def judge(
    run: Run,
    budget: Budget,
    baseline: RunSummary | None,
    *,
    refusals: Sequence[Violation] = (),
    finished: bool = True,
    replaced: Run | None = None,
) -> Verdict:
    """`refusals` are what the session stopped. A run is not `finished` if its own code failed.

    A live run is given the recording that it has `replaced`, to tell the code's changes from the model's.
    """
    refusals = [*_misfit(run, budget), *refusals]
    comparison, whole = _compared(run, budget, baseline, replaced), finished and not refusals
    violations = [*refusals, *_unreadable_calls(run), *_held_to(budget, comparison, whole=whole)]
    if run.made_no_call and whole and budget.needs_a_call and not violations:
        message = "the test made no model call, so there is nothing to hold to a budget"
        violations.append(Violation(NO_MODEL_CALL, message))
    scopes = {name: _judge_scope(name, comparison, budget, whole=whole) for name in {**budget.scopes, **run.scopes}}
    violations += [violation for scope in scopes.values() for violation in scope.violations]
    notes = [*_unknown_tools(run, budget), *comparison.differences.notes, *left_out(run)]
    notes += [note for scope in scopes.values() for note in scope.notes]
    if budget.is_guest:
        notes += [f"not failed: {found.message}" for found in violations if _is_only_a_doubt(found, baseline)]
        violations = [found for found in violations if not _is_only_a_doubt(found, baseline)]
    series = [*_series(comparison, budget, whole=whole), *(each for scope in scopes.values() for each in scope.series)]
    return Verdict(comparison, violations, notes, whole, scopes, series)


def _series(comparison: Comparison, budget: Budget, *, whole: bool) -> list[Series]:
    return live.series_of(comparison, budget.limits) if whole and comparison.run.log.forwarded else []


def _compared(run: Run, budget: Budget, baseline: RunSummary | None, replaced: Run | None) -> Comparison:
    return Comparison(run, baseline, (DEFAULTS | budget.limits)["min_drift_tokens"] or 0, replaced)


def _held_to(budget: Budget, comparison: Comparison, *, whole: bool) -> list[Violation]:
    beyond = _changes_beyond_replay(comparison) if budget.holds_to_recording and not budget.accepting else []
    return beyond if comparison.run.made_no_call else beyond + _broken_limits(comparison, budget, whole=whole)


def _judge_scope(name: str, test: Comparison, budget: Budget, *, whole: bool) -> Verdict:
    run, own = test.run.part(name), budget.scopes.get(name, {})
    entry = test.entry.scopes.get(name) if test.entry else None
    is_compared = entry is not None or ((run.is_counted or _sets_drift(own)) and test.is_held_to_its_recording)
    budget = _scope_budget(budget, own, is_counted=run.is_counted, is_compared=is_compared)
    comparison = _compared(run, budget, entry, test.replaced and test.replaced.part(name))
    violations = [
        Violation(found.limit, f"{scope_label(name)}: {found.message}", name)
        for found in _held_to(budget, comparison, whole=whole)
    ]
    has_a_line = not run.is_empty and (run.is_counted or _needs_a_line(comparison, own))
    notes = [f"{scope_label(name)} made no model call"] if run.is_empty and whole else []
    if notes and own and own.get("max_steps") != 0 and not (violations or budget.allows_for_chance):
        violations.append(Violation(NO_MODEL_CALL, f"{notes.pop()}, so its limits hold nothing", name))
    if has_a_line and run.is_counted and not (is_compared or budget.accepting):
        notes.append(f"{scope_label(name)} has no drift of its own until it is in the baseline: --agentcost-update")
    return Verdict(
        comparison,
        violations,
        notes + _unknown_tools(run, budget),
        whole,
        {},
        _series(comparison, budget, whole=whole),
        is_compared,
        has_a_line,
    )


def _scope_budget(test: Budget, own: Limits, *, is_counted: bool, is_compared: bool) -> Budget:
    inherited = {limit: test.limits.get(limit) for limit in DRIFT_LIMITS} if is_counted else {}
    limits = inherited | own if is_compared else own | dict.fromkeys(DRIFT_LIMITS)
    # A counted scope's changes beyond replay are the test's.
    return replace(test, limits=limits, holds_to_recording=test.holds_to_recording and bool(own) and not is_counted)


def _needs_a_line(uncounted: Comparison, own: Limits) -> bool:
    return _sets_drift(own) or bool(own and uncounted.differences.beyond_replay)


def _sets_drift(limits: Limits) -> bool:
    return any(limits.get(name) is not None for name in DRIFT_LIMITS)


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
        if budget.allows_for_chance and limit.uses_baseline:
            check = live.code_drift if name == "max_drift" else None
        is_moot = (limit.needs_whole_run and not whole) or (limit.uses_baseline and budget.accepting)
        is_moot |= limit.needs_a_step and not comparison.run.steps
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
