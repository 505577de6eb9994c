"""Drift in a live run. What the code did is judged at once; the model's path becomes evidence."""

from collections.abc import Sequence
from itertools import pairwise

from ..core.errors import Violation
from ..core.formatting import change, counted, dollars, scope_label
from ..measure.run import Step
from . import checks
from .chance import COST, INPUT, PER_CALL, STEPS, Answer, Assessment, Interval, Series
from .comparison import Comparison
from .limits import Limits
from .summary import RunSummary

_NOUNS = {COST: "cost", INPUT: "input", STEPS: "number of steps", PER_CALL: "input for the same tool calls"}
_SAME_OPENING = 0.25  # a live fixture may have given it other text


def code_drift(subject: Comparison, limit: float) -> str | None:
    """In place of `max_drift`."""
    found, before, code = checks.max_drift(subject, limit), subject.before, subject.code_effect
    if before is None or code is None or code.is_all or isinstance(found, checks.Uncheckable):
        return found
    grown = []
    if checks.is_drift(before.input_tokens, code.input_tokens, subject, limit):
        sizes = f"{before.input_tokens:,} -> ~{code.input_tokens:,} tokens"
        grown.append(f"input grew {change(before.input_tokens, code.input_tokens)} ({sizes})")
    if (was := before.steady_cost) and code.cost and checks.is_dearer(was, code.cost, subject, limit):
        grown.append(f"cost grew {change(was, code.cost)} ({dollars(was)} -> ~{dollars(code.cost)})")
    if not grown:
        return None
    return f"on the baseline's own path, {' and '.join(grown)}, over max_drift={limit:g}: {code.cause}"


def series_of(subject: Comparison, limits: Limits) -> list[Series]:
    before, run = subject.before, subject.run
    if before is None:
        return []
    figures: list[tuple[str, float | None, float | None, float]] = []
    if (drift := limits.get("max_drift")) is not None:
        floor = subject.min_drift_tokens
        figures.append(
            (
                COST,
                before.steady_cost,
                subject.steady_cost,
                max(drift, subject.worth(floor) / (before.steady_cost or 1)),
            )
        )
        figures.append((INPUT, before.input_tokens, run.input_tokens, max(drift, floor / (before.input_tokens or 1))))
        figures.append((PER_CALL, before.input_tokens, _with_todays_results(before, subject.today), figures[-1][-1]))
    if (extra := limits.get("max_step_drift")) is not None:
        figures.append((STEPS, len(before.steps), len(run.steps), extra / (len(before.steps) or 1)))
    differs = [step.tool_calls for step in before.steps] != [tuple(step.tool_calls) for step in run.steps]
    return [
        Series(name, run.scope, was, (now,), allowed, differs) for name, was, now, allowed in figures if was and now
    ]


def _with_todays_results(before: RunSummary, today: RunSummary) -> float | None:
    """The baseline's input, if each of its tool calls added as much as today's do. For one growing conversation."""
    runs = [before.steps, today.steps]
    grows = all(len(steps) > 1 and all(a.input_tokens < b.input_tokens for a, b in pairwise(steps)) for steps in runs)
    then, now = ([name for step in steps[:-1] for name in step.tool_calls] for steps in runs)
    if not (grows and then and set(then) == set(now)):
        return None
    was, is_now = (
        (steps[-1].input_tokens - steps[0].input_tokens) / len(calls)
        for steps, calls in zip(runs, (then, now), strict=True)
    )
    openings = before.steps[0].input_tokens * len(before.steps)
    return openings + (before.input_tokens - openings) * is_now / was


def opens_again(earlier: Sequence[Step], steps: Sequence[Step]) -> bool:
    """Whether a second run made the first one's opening call. If not, something remembered its answer."""
    return not earlier or any(
        abs(step.input_tokens / (earlier[0].input_tokens or 1) - 1) <= _SAME_OPENING for step in steps
    )


def split(subject: Comparison) -> str:
    """How much of a change is the code's doing, and how much the model's path."""
    before, code = subject.before, subject.code_effect
    if before is None or code is None:
        return ""
    was, by_code, now = before.steady_cost, code.cost, subject.steady_cost
    if not (was and by_code and now):
        was, by_code, now = before.input_tokens or 1, code.input_tokens, subject.run.input_tokens
    cause = f" ({code.cause})" if code.cause and by_code > was * 1.005 else ""
    return (
        f"of the {change(was, now)}, {change(was, by_code)} is the code's doing{cause} "
        f"and {(now - by_code) / was:+.1%} the model's path"
    )


def violation_for(assessment: Assessment, paid: float) -> Violation:
    series = assessment.series
    limit = "max_step_drift" if series.measure == STEPS else "max_drift"
    return Violation(limit, in_words(assessment, paid), series.scope)


def in_words(assessment: Assessment, paid: float) -> str:
    """`paid` is for all of the test's runs."""
    series, interval = assessment.series, assessment.interval
    show = dollars if series.measure == COST else "{:,.0f}".format
    noun, runs = _NOUNS[series.measure], ", ".join(map(show, series.runs))
    figures = f"baseline {show(series.baseline)}; {counted(len(series.runs), 'live run')}: {runs}"
    if interval is None:
        said = f"{noun} grew {change(series.baseline, series.runs[0])}, with too few runs to tell that from chance"
    else:
        verdict = "more than chance explains" if assessment.answer is Answer.GREW else "which may be chance"
        said = f"{noun} is {_times(interval)}, {verdict}"
    whose = f"{scope_label(series.scope)}: " if series.scope else ""
    return f"{whose}{said} ({figures}; {dollars(paid)} paid to find out)"


def shift_in_words(measure: str, shift: Interval) -> str:
    return f"a typical test's {_NOUNS[measure]} is {_times(shift)}"


def _times(interval: Interval) -> str:
    low, likeliest, high = interval.ratios
    return f"about {likeliest:.2f} times the baseline's (likely between {low:.2f} and {high:.2f})"
