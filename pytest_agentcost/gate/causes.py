"""Why one run differs from another, ranked by what each cause is worth."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from ..core.formatting import source_label, tokens
from ..counting.models import ModelProfile, profile_for
from ..measure.bill import total
from ..measure.findings import CONVERSATION, LONG_LIFETIME, PREFIX_CHANGES, UNDER_FLOOR, UNREAD_WRITE, VOLATILE
from .summary import RunSummary, StepSummary

_NOISE_TOKENS, _NOISE_SHARE = 20, 0.02  # a change under either is not worth a line
_CACHE_NOISE_TOKENS = 50  # in tokens at the plain rate; the cache model is no more exact than this
_CACHE_FACTOR = (0.02, 2.0)  # a token costs no less than the cheapest read, and no more than the dearest write
_MOST_STEPS_NAMED = 6
_RECOUNTED = "its tokenizer counts the same text differently"  # so this cause is behind the others


class Cause(NamedTuple):
    what: str
    tokens: int | None
    cost: float | None
    detail: str = ""
    edit: str = ""  # `what`, without the steps and sizes of one test; empty if that is the same
    remedy: str = ""
    lines: tuple[str, ...] = ()  # of masked text that changed, each after "-" or "+"


def causes(before: RunSummary, after: RunSummary, first_steps: Mapping[str, int] | None = None) -> list[Cause]:
    """Sources are priced as if uncached; what the cache and the model's rates add on top are causes of their own."""
    of_steps = _step_causes(before.without_embeddings(), after.without_embeddings(), first_steps or {})
    return _ranked([*of_steps, *_embedding_causes(before, after)], grew=_size(after) >= _size(before))


def _embedding_causes(before: RunSummary, after: RunSummary) -> list[Cause]:
    was, now = (sum(run.embeddings.values()) for run in (before, after))
    was_cost, now_cost = (total(list(map(run.embedding_cost, run.embeddings))) for run in (before, after))
    worth = None if was_cost is None or now_cost is None else now_cost - was_cost
    old, new = (", ".join(run.embeddings) for run in (before, after))
    if old and new and old != new:
        return [Cause(f"embedding model changed from {old} to {new}", None, worth, f"{was:,} -> {now:,} tokens")]
    is_noise = abs(now - was) < max(_NOISE_TOKENS, was * _NOISE_SHARE)
    return [] if is_noise else [Cause(f"text embedded with {new or old}", None, worth, f"{was:,} -> {now:,} tokens")]


def _step_causes(before: RunSummary, after: RunSummary, first_steps: Mapping[str, int]) -> list[Cause]:
    rate = _rate(after, "input")
    sources, cache_change = _source_causes(before, after, first_steps, rate), _cache_change(before, after)
    blamed = _cache_causes(before, after, cache_change, rate)
    found = [
        *_output_causes(before, after),
        *(Cause(what, None, None if at else cache_change) for at, what in enumerate(blamed)),
        *(sources if blamed else _with_cache_share(sources, cache_change)),
    ]
    if before.rates != after.rates:
        found.append(_model_cause(before, after, explained=sum(cause.cost or 0 for cause in found)))
    return found


def _size(summary: RunSummary) -> tuple[float, int]:
    return summary.steady_cost or 0, summary.input_tokens


def _ranked(found: list[Cause], *, grew: bool) -> list[Cause]:
    sign = -1 if grew else 1
    return sorted(found, key=lambda c: (c.detail != _RECOUNTED, sign * (c.cost or 0), sign * (c.tokens or 0)))


def _output_causes(before: RunSummary, after: RunSummary) -> list[Cause]:
    extra, rate = after.output_tokens - before.output_tokens, _rate(after, "output")
    if abs(extra) < max(_NOISE_TOKENS, before.output_tokens * _NOISE_SHARE):
        return []
    return [Cause("model output", extra, rate and extra * rate, f"{before.output_tokens:,} -> {after.output_tokens:,}")]


def _cache_change(before: RunSummary, after: RunSummary) -> float | None:
    if before.steady_cost is None or after.steady_cost is None:
        return None
    return (after.steady_cost - after.cost_with_no_cache) - (before.steady_cost - before.cost_with_no_cache)


def _with_cache_share(sources: list[Cause], cache_change: float | None) -> list[Cause]:
    """The cache works as it did, so its discount or premium belongs to the tokens that it applies to."""
    growth = sum(cause.cost or 0 for cause in sources)
    if not (cache_change and growth):
        return sources
    factor = min(_CACHE_FACTOR[1], max(_CACHE_FACTOR[0], 1 + cache_change / growth))
    return [cause._replace(cost=cause.cost and cause.cost * factor) for cause in sources]


def _model_cause(before: RunSummary, after: RunSummary, explained: float) -> Cause:
    gone, new = sorted(before.rates.keys() - after.rates.keys()), sorted(after.rates.keys() - before.rates.keys())
    was_cost, now_cost = before.steady_cost, after.steady_cost
    rest = None if was_cost is None or now_cost is None else now_cost - was_cost - explained
    if not new:
        return Cause(f"{', '.join(gone)} is no longer used" if gone else "prices changed", None, rest)
    if not gone:
        return Cause(f"{', '.join(new)} is now used too", None, rest)
    was, now = (profile_for(keys[0].partition(" ")[0]) or ModelProfile() for keys in (gone, new))
    detail = _RECOUNTED if was.scale != now.scale else ""
    return Cause(f"model changed from {', '.join(gone)} to {', '.join(new)}", None, rest, detail)


def step_changes(before: RunSummary, after: RunSummary) -> str:
    """Which calls are new and which are gone, going by the tools that each reply called."""
    was, now = ([step.tool_calls for step in run.steps] for run in (before, after))
    matcher = SequenceMatcher(None, was, now, autojunk=False)
    new: list[int] = []
    gone: list[int] = []
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            gone += range(old_start, old_end)
            new += range(new_start, new_end)
    parts = [
        f"{label} {_named(run.steps, places)}"
        for label, run, places in (("new:", after, new), ("no longer made:", before, gone))
        if places
    ]
    return "; ".join(parts)


def _named(steps: list[StepSummary], places: list[int]) -> str:
    def what(step: StepSummary) -> str:
        return f"calls `{'`, `'.join(step.tool_calls)}`" if step.tool_calls else "an answer"

    names = [f"step {at + 1} ({what(steps[at])})" for at in places[:_MOST_STEPS_NAMED]]
    return ", ".join(names) + (f" and {len(places) - len(names)} more" if len(places) > len(names) else "")


def _source_causes(
    before: RunSummary, after: RunSummary, first_steps: Mapping[str, int], rate: float | None
) -> list[Cause]:
    changes = {
        source: after.sources.get(source, 0) - before.sources.get(source, 0)
        for source in before.sources | after.sources
    }
    noise = max(_NOISE_TOKENS, _NOISE_SHARE * sum(map(abs, changes.values())))
    return [
        Cause(
            source_label(source)
            + (
                f", first sent in step {first_steps[source]}"
                if source in first_steps and source.startswith("tool:")
                else ""
            ),
            extra,
            rate and extra * rate,
            f"{before.sources.get(source, 0):,} -> {tokens(after.sources.get(source, 0), bool(after.counter))}",
        )
        for source, extra in changes.items()
        if abs(extra) >= noise
    ]


def _cache_causes(before: RunSummary, after: RunSummary, cache_change: float | None, rate: float | None) -> list[str]:
    """The cache is blamed only if it does worse and the requests show a fault that the baseline's did not."""
    noise = _CACHE_NOISE_TOKENS * (rate or 0)
    if cache_change is not None and cache_change < noise:
        was_edited = before.breakpoints != after.breakpoints or set(before.cache_findings) - set(after.cache_findings)
        return ["caching saves more"] if was_edited and cache_change < -2 * noise else []
    if faults := cache_faults(before, after):
        return faults
    is_clear = (cache_change or 0) > (before.steady_cost or 0) * _NOISE_SHARE
    return ["less of the same input is read from the cache"] if is_clear and _same_input(before, after) else []


def _same_input(before: RunSummary, after: RunSummary) -> bool:
    is_near = abs(after.input_tokens - before.input_tokens) <= before.input_tokens * _NOISE_SHARE
    return is_near and before.rates == after.rates


def cache_faults(before: RunSummary, after: RunSummary) -> list[str]:
    faults = _new_findings(before, after)
    removed = set(before.breakpoints) - set(after.breakpoints) - {LONG_LIFETIME}
    added = set(after.breakpoints) - set(before.breakpoints)
    if removed and CONVERSATION not in added:
        faults.insert(0, f"the cache breakpoint (cache_control) on the {' and '.join(sorted(removed))} was removed")
    elif removed and not faults:
        faults.append(f"the cache breakpoint on the {' and '.join(sorted(removed))} moved to the conversation")
    if LONG_LIFETIME in added:
        faults.append("cache writes now have the longer, dearer lifetime")
    elif added and UNREAD_WRITE in after.cache_findings:
        faults.insert(0 if removed else len(faults), after.cache_findings[UNREAD_WRITE].message)
    return faults


def _new_findings(before: RunSummary, after: RunSummary) -> list[str]:
    more_steps = max(0, len(after.steps) - len(before.steps))
    messages: list[str] = []
    for kind in (PREFIX_CHANGES, VOLATILE, UNDER_FLOOR):
        was, now = before.cache_findings.get(kind), after.cache_findings.get(kind)
        is_said = kind == VOLATILE and bool(messages)  # a value that changes between steps, too
        if now and not is_said and (was is None or now.steps > was.steps + more_steps):
            messages.append(now.message)
    return messages


def _rate(summary: RunSummary, name: str) -> float | None:
    """Dollars a token. With several models, each is scaled so that the run's tokens add up to its cost."""
    rates = [rates for rates in summary.rates.values() if rates]
    if not rates:
        return None
    mean = {kind: sum(each[kind] for each in rates) / len(rates) / 1e6 for kind in ("input", "output")}
    listed = mean["input"] * summary.input_tokens + mean["output"] * summary.output_tokens
    return mean[name] * (summary.cost_with_no_cache / listed if len(rates) > 1 and listed and summary.cost else 1)
