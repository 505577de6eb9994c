"""One function for each limit. It says how the run breaks the limit, or None if it does not."""

import math
from collections.abc import Mapping

from ..core.formatting import change, counted, dollars, tokens
from ..measure import breakdown, findings
from ..measure.cache_breaks import cache_breaks
from ..measure.run import Run
from ..measure.unfinished import unfinished_step
from .causes import cause_of
from .comparison import Comparison
from .summary import RunSummary

_ROUNDING = 1e-12  # dollars; a cost that is exactly at its limit passes
_MOST_DIGITS = 8


class Uncheckable(str):
    """Says why a limit could not be checked at all."""


def max_input_tokens(subject: Comparison, limit: int) -> str | None:
    return _over("input {} tokens", subject.run.input_tokens, "max_input_tokens", limit, subject.run.estimated)


def max_output_tokens(subject: Comparison, limit: int) -> str | None:
    return _over("output {} tokens", subject.run.output_tokens, "max_output_tokens", limit, subject.run.estimated)


def max_steps(subject: Comparison, limit: int) -> str | None:
    return _over("{} steps", len(subject.run.steps), "max_steps", limit)


def max_tool_calls(subject: Comparison, limit: int) -> str | None:
    return _over("{} tool calls", subject.run.tool_calls, "max_tool_calls", limit)


def max_prefix_tokens(subject: Comparison, limit: int) -> str | None:
    wording = "prefix (instructions and tool definitions) of {} tokens"
    return _over(wording, subject.run.prefix_tokens, "max_prefix_tokens", limit, subject.run.estimated)


def max_step_tokens(subject: Comparison, limit: int) -> str | None:
    contexts = breakdown.context_tokens(subject.run)
    at = contexts.index(max(contexts))
    step = subject.run.steps[at]
    is_estimate = step.estimated or contexts[at] != step.input_tokens
    return _over(f"step {at + 1} input {{}} tokens", contexts[at], "max_step_tokens", limit, is_estimate)


def max_cost(subject: Comparison, limit: float) -> str | None:
    cost = subject.run.cost
    if cost is None:
        return _uncheckable(f"max_cost={limit}", subject.run)
    shown = dollars(cost) if dollars(cost) != dollars(limit) else f"${cost:.9f}".rstrip("0")
    return f"cost {shown} is over max_cost={limit}" if cost > limit + _ROUNDING else None


def max_last_step_share(subject: Comparison, limit: float) -> str | None:
    share = subject.run.last_step_share
    if share <= limit:
        return None
    return f"the last step's {_share(share, limit)} of all input is over max_last_step_share={limit}"


def max_tool_result_tokens(subject: Comparison, limit: int | Mapping[str, int]) -> str | None:
    for result in breakdown.tool_results(subject.run):
        allowed = limit.get(result.tool, math.inf) if isinstance(limit, Mapping) else limit
        if result.tokens > allowed:
            size = tokens(result.tokens, subject.run.estimated)
            return (
                f"result of `{result.tool}`, first sent in step {result.step}: "
                f"{size} tokens is over max_tool_result_tokens={int(allowed):,}"
            )
    return None


def cache_write_on_first_step(subject: Comparison, wanted: bool) -> str | None:
    first = subject.run.steps[0]
    if not wanted or first.cache_write_tokens or first.cache_read_tokens:
        return None
    return f"step 1 neither wrote nor read the cache (cache_write_on_first_step): {_why_uncached(subject.run)}"


def min_cache_read_share(subject: Comparison, limit: float) -> str | None:
    share = subject.run.cache_read_share
    if share >= limit:
        return None
    return f"{_share(share, limit)} of input read from cache is under min_cache_read_share={limit}"


def cache_must_pay(subject: Comparison, wanted: bool) -> str | None:
    run = subject.run
    if not wanted or not run.cache_write_tokens:
        return None
    uncached = run.cost_with(None)
    if run.cost is None or uncached is None:
        return _uncheckable("cache_must_pay", run)
    if run.cost <= uncached:
        return None
    return (
        f"caching cost {dollars(run.cost)} against {dollars(uncached)} "
        f"with no cache, {change(uncached, run.cost)} (cache_must_pay)"
    )


def max_cache_breaks(subject: Comparison, limit: int) -> str | None:
    breaks = cache_breaks(subject.run)
    if len(breaks) <= limit:
        return None
    return (
        f"{counted(len(breaks), 'cache break')} is over max_cache_breaks={int(limit):,}: "
        f"step {breaks[0].step} {breaks[0].change}"
    )


def must_finish(subject: Comparison, wanted: bool) -> str | None:
    if not wanted or (number := unfinished_step(subject.run)) is None:
        return None
    step = subject.run.steps[number - 1]
    if step.tool_calls:
        how = f"still asked for `{'`, `'.join(step.tool_calls)}`"
    else:
        how = f"was cut off ({step.stop_reason or 'no stop reason'})"
    return f"the run ended unfinished (must_finish): the reply in step {number} {how}"


def max_drift(subject: Comparison, limit: float) -> str | None:
    if (before := subject.before) is None:
        return None
    if before.steady_cost is not None and subject.steady_cost is None:
        return _uncheckable("max_drift", subject.run, f" to set against the baseline's {dollars(before.steady_cost)}")
    more_input, more_cost = _input_growth(subject, before, limit), _cost_growth(subject, before, limit)
    if not (more_input or more_cost):
        return _unpriced_embedding_growth(subject, before, limit)
    # A cheaper model or a better cache may be the largest change, but is no reason for more input.
    causes = subject.causes
    largest = (
        next(iter(causes), None)
        if more_input and more_cost
        else cause_of("max_cost" if more_cost else "max_input_tokens", causes)
    )
    cause = f": {largest.what}" if largest else ""
    return f"{' and '.join(filter(None, (more_input, more_cost)))}, over max_drift={limit:g}{cause}"


def max_step_drift(subject: Comparison, limit: int) -> str | None:
    before, steps = subject.before, len(subject.run.steps)
    if before is None or abs(steps - len(before.steps)) <= limit:
        return None
    direction = "more" if steps > len(before.steps) else "fewer"
    return (
        f"{counted(steps, 'step')}, {abs(steps - len(before.steps))} {direction} than the "
        f"baseline's {len(before.steps)} (max_step_drift={int(limit)}): {subject.step_changes}"
    )


def _input_growth(subject: Comparison, before: RunSummary, limit: float) -> str | None:
    was, now = before.input_tokens, subject.run.input_tokens
    if not is_drift(was, now, subject, limit):
        return None
    return f"input grew {change(was, now)} ({was:,} -> {tokens(now, subject.run.estimated)} tokens)"


def _unpriced_embedding_growth(subject: Comparison, before: RunSummary, limit: float) -> str | None:
    """Where they have a price, the cost has told all."""
    run, was = subject.run, sum(before.embeddings.values())
    if any(call.cost(run.prices) is None and call.tariff.key not in before.embeddings for call in run.embeddings):
        return _uncheckable("max_drift", run, ", which the baseline did not use")
    if not is_drift(was, run.embedding_tokens, subject, limit) or None not in (run.cost, before.steady_cost):
        return None
    growth = f"{change(was, run.embedding_tokens)} ({was:,} -> {run.embedding_tokens:,} tokens)"
    return f"the text embedded grew {growth}, over max_drift={limit:g}"


def is_drift(was: int, now: int, subject: Comparison, limit: float) -> bool:
    return now - was >= subject.min_drift_tokens and now - was > round(limit * was, 6)


def is_dearer(was: float, now: float, subject: Comparison, limit: float) -> bool:
    return now - was >= subject.worth(subject.min_drift_tokens) - _ROUNDING and now - was > limit * was + _ROUNDING


def _cost_growth(subject: Comparison, before: RunSummary, limit: float) -> str | None:
    was, now = before.steady_cost, subject.steady_cost
    if was is None or now is None or not is_dearer(was, now, subject, limit):
        return None
    basis = "" if subject.is_from_cold or (now, was) == (subject.run.cost, before.cost) else ", in the steady state"
    return f"cost grew {change(was, now)} ({dollars(was)} -> {dollars(now)}{basis})"


def _over(wording: str, figure: int, name: str, limit: int, estimated: bool = False) -> str | None:
    return f"{wording.format(tokens(figure, estimated))} is over {name}={int(limit):,}" if figure > limit else None


def _share(share: float, limit: float) -> str:
    """With as many digits as it takes to differ from the limit."""
    for places in range(1, _MOST_DIGITS + 1):
        if f"{share:.{places}%}" != f"{limit:.{places}%}":
            return f"{share:.{places}%}"
    return str(share)


def _uncheckable(limit: str, run: Run, purpose: str = "") -> str:
    models = ", ".join(run.unpriced_models)
    advice = "add it to agentcost_prices, or try upgrading genai-prices"
    return Uncheckable(f"{limit} cannot be checked: no known price for {models}{purpose} ({advice})")


def _why_uncached(run: Run) -> str:
    first = run.sized_prompts[0]
    if first.policy == "automatic":
        otherwise = "this model caches on its own and reports no writes"
    elif first.marks:
        otherwise = "the provider did not honour the breakpoint"
    else:
        return "the request has no cache breakpoint (cache_control)"
    return findings.under_floor(first, run.steps[0].model) or otherwise
