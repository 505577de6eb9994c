"""Why one run differs from another, ranked by what each cause is worth."""

from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..core.formatting import counted, source_label, tokens
from ..counting.models import ModelProfile, profile_for
from ..measure.bill import total
from ..measure.findings import CONVERSATION, LONG_LIFETIME, PREFIX_CHANGES, UNDER_FLOOR, UNREAD_WRITE, VOLATILE
from .summary import RunSummary, StepSummary

NOISE_TOKENS, NOISE_SHARE = 20, 0.02  # a change under either is not worth a line
_CACHE_NOISE_TOKENS = 50  # in tokens at the plain rate; the cache model is no more exact than this
_TOKEN_LIMITS = ("max_input_tokens", "max_step_tokens", "max_prefix_tokens", "max_last_step_share")
_COST_LIMITS = ("max_cost", "min_cache_read_share", "cache_must_pay")
_OF_THE_PREFIX = ("instructions", "tool definitions", "model changed")
_MINOR_SHARE = 0.2
_MOST_STEPS_NAMED = 6
_RECOUNTED = "its tokenizer counts the same text differently"


class Cause(NamedTuple):
    what: str
    tokens: int | None
    cost: float | None
    detail: str = ""
    edit: str = ""  # `what`, without the steps and sizes of one test; empty if that is the same
    remedy: str = ""
    lines: tuple[str, ...] = ()  # of masked text that changed, each after "-" or "+"


def causes(before: RunSummary, after: RunSummary) -> list[Cause]:
    """From totals by source, for when the requests are not at hand. `attribution` names the edits where they are."""
    old, new = before.without_embeddings(), after.without_embeddings()
    return ranked([*adding_up(_causes_of_steps(old, new), old, new), *embedding_causes(before, after)], before, after)


def ranked(found: list[Cause], before: RunSummary, after: RunSummary) -> list[Cause]:
    """By how far each moves the figure that has moved most. One that offsets the change comes last."""
    by_tokens = after.input_tokens / before.input_tokens - 1 if before.input_tokens else 0.0
    by_cost = (after.steady_cost or 0) / before.steady_cost - 1 if before.steady_cost and after.steady_cost else 0.0
    sign = 1 if max(by_tokens, by_cost) > NOISE_SHARE or by_tokens + by_cost >= 0 else -1

    def weight(cause: Cause) -> float:
        shares = [(cause.tokens or 0) / (before.input_tokens or 1)] if sign * by_tokens > 0 else []
        shares += [(cause.cost or 0) / (before.steady_cost or 1)] if sign * by_cost > 0 else []
        return max((sign * share for share in shares), default=0.0)

    return sorted(found, key=weight, reverse=True)


def cause_of(limit: str, found: list[Cause]) -> Cause | None:
    """The one that did most to break this limit, if any did."""
    if limit in _TOKEN_LIMITS:
        candidates = [cause for cause in found if (cause.tokens or 0) > 0]
        if limit == "max_prefix_tokens":
            candidates = [cause for cause in candidates if cause.what.startswith(_OF_THE_PREFIX)]
        return max(candidates, key=lambda cause: cause.tokens or 0, default=None)
    if limit in _COST_LIMITS:
        candidates = [cause for cause in found if (cause.cost or 0) > 0 and (cause.remedy or limit == "max_cost")]
        return max(candidates, key=lambda cause: cause.cost or 0, default=None)
    return None


def adding_up(found: list[Cause], before: RunSummary, after: RunSummary) -> list[Cause]:
    """What is left over is shared among the causes that have tokens, by their size."""
    sized = [cause for cause in found if cause.tokens] or found
    if not sized:
        return []
    spare_tokens = after.input_tokens - before.input_tokens - sum(cause.tokens or 0 for cause in found)
    is_priced = before.steady_cost is not None and after.steady_cost is not None
    spare_cost = (after.steady_cost or 0) - (before.steady_cost or 0) - sum(cause.cost or 0 for cause in found)
    sizes = [abs(cause.tokens or 1) if cause in sized else 0 for cause in found]
    # Rounded as running totals, so that no token is lost.
    ends = [round(spare_tokens * end / sum(sizes)) for end in accumulate(sizes, initial=0)]
    return [
        cause._replace(
            tokens=(cause.tokens or 0) + end - start or None,
            cost=(cause.cost or 0) + spare_cost * size / sum(sizes) if is_priced else None,
        )
        for cause, size, (start, end) in zip(found, sizes, pairwise(ends), strict=True)
    ]


def cache_noise(summary: RunSummary) -> float:
    """In dollars."""
    return _CACHE_NOISE_TOKENS * (rate_of(summary, "input") or 0)


def repricing(before: RunSummary, after: RunSummary, recounted: int) -> float:
    """What a change of model is worth beside a change in caching, at the mean of the two runs' use of the cache."""
    worth = 0.0
    for summary in (before, after):
        for name, count in (("input", summary.input_tokens), ("output", summary.output_tokens)):
            share_paid = _input_share_paid(summary) if name == "input" else 1.0
            worth += count * share_paid * ((rate_of(after, name) or 0) - (rate_of(before, name) or 0)) / 2
        worth += recounted * _input_share_paid(summary) * (rate_of(summary, "input") or 0) / 2
    return worth


def _input_share_paid(summary: RunSummary) -> float:
    output = summary.output_tokens * (rate_of(summary, "output") or 0)
    return ((summary.steady_cost or 0) - output) / ((summary.cost_with_no_cache - output) or 1)


def embedding_causes(before: RunSummary, after: RunSummary) -> list[Cause]:
    was, now = (sum(run.embeddings.values()) for run in (before, after))
    was_cost, now_cost = (total(list(map(run.embedding_cost, run.embeddings))) for run in (before, after))
    worth = None if was_cost is None or now_cost is None else now_cost - was_cost
    old, new = (", ".join(run.embeddings) for run in (before, after))
    if old and new and old != new:
        return [Cause(f"embedding model changed from {old} to {new}", None, worth, f"{was:,} -> {now:,} tokens")]
    is_noise = abs(now - was) < max(NOISE_TOKENS, was * NOISE_SHARE)
    return [] if is_noise else [Cause(f"text embedded with {new or old}", None, worth, f"{was:,} -> {now:,} tokens")]


def _causes_of_steps(before: RunSummary, after: RunSummary) -> list[Cause]:
    rate, cache_change = rate_of(after, "input"), _cache_change(before, after)
    blamed = _cache_causes(before, after, cache_change, rate)
    found = [*_count_causes(before, after), *_output_causes(before, after)]
    found += [Cause(" and ".join(blamed), None, cache_change)] if blamed else []
    if before.rates != after.rates:
        steps_and_cache = sum(cause.cost or 0 for cause in found)
        found.append(model_cause(before, after)._replace(cost=_dearer_by(before, after) - steps_and_cache))
    return found


def _dearer_by(before: RunSummary, after: RunSummary) -> float:
    return (after.steady_cost or 0) - (before.steady_cost or 0)


def _count_causes(before: RunSummary, after: RunSummary) -> list[Cause]:
    """Where there are more steps or fewer, the sources are blamed only for what the other steps have gained."""
    rate, added = rate_of(after, "input"), len(after.steps) - len(before.steps)
    sources = _source_causes(before, after, rate)
    if not (added and before.steps and after.steps):
        return sources
    shared = zip(before.steps, after.steps, strict=False)
    gained = sum(new.input_tokens - old.input_tokens for old, new in shared)
    extra, deed = after.input_tokens - before.input_tokens, more_or_fewer(added)
    if abs(gained) < abs(extra) * _MINOR_SHARE or not sources:
        gained = 0
    steps = Cause(
        f"{deed} ({step_changes(before, after)})", extra - gained, rate and (extra - gained) * rate, edit=deed
    )
    return [steps, Cause("the other steps changed in size", gained, rate and gained * rate)] if gained else [steps]


def more_or_fewer(added: int) -> str:
    return f"{counted(abs(added), 'step')} {'more' if added > 0 else 'fewer'}"


def _output_causes(before: RunSummary, after: RunSummary) -> list[Cause]:
    extra, rate = after.output_tokens - before.output_tokens, rate_of(after, "output")
    is_explained = len(before.steps) != len(after.steps) or before.rates != after.rates
    if is_explained or abs(extra) < max(NOISE_TOKENS, before.output_tokens * NOISE_SHARE):
        return []
    detail = f"{before.output_tokens:,} -> {after.output_tokens:,} output tokens"
    return [Cause(f"model output {'grew' if extra > 0 else 'shrank'}", None, rate and extra * rate, detail)]


def _cache_change(before: RunSummary, after: RunSummary) -> float | None:
    if before.steady_cost is None or after.steady_cost is None:
        return None
    return (after.steady_cost - after.cost_with_no_cache) - (before.steady_cost - before.cost_with_no_cache)


def model_cause(before: RunSummary, after: RunSummary) -> Cause:
    """Not yet priced."""
    gone, new = sorted(before.rates.keys() - after.rates.keys()), sorted(after.rates.keys() - before.rates.keys())
    if not new:
        return Cause(f"{', '.join(gone)} is no longer used" if gone else "prices changed", None, None)
    if not gone:
        return Cause(f"{', '.join(new)} is now used too", None, None)
    was, now = (profile_for(keys[0].partition(" ")[0]) or ModelProfile() for keys in (gone, new))
    detail = _RECOUNTED if was.scale != now.scale else ""
    return Cause(f"model changed from {', '.join(gone)} to {', '.join(new)}", None, None, detail)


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
    return named_steps(after.steps, new, before.steps, gone)


def named_steps(now: list[StepSummary], new: list[int], then: list[StepSummary], gone: list[int]) -> str:
    sides = (("new:", now, new), ("no longer made:", then, gone))
    return "; ".join(f"{label} {_named(steps, places)}" for label, steps, places in sides if places)


def _named(steps: list[StepSummary], places: list[int]) -> str:
    def what(step: StepSummary) -> str:
        return f"calls `{'`, `'.join(step.tool_calls)}`" if step.tool_calls else "an answer"

    names = [f"step {at + 1} ({what(steps[at])})" for at in places[:_MOST_STEPS_NAMED]]
    return ", ".join(names) + (f" and {len(places) - len(names)} more" if len(places) > len(names) else "")


def _source_causes(before: RunSummary, after: RunSummary, rate: float | None) -> list[Cause]:
    changes = {
        source: after.sources.get(source, 0) - before.sources.get(source, 0)
        for source in before.sources | after.sources
    }
    noise = max(NOISE_TOKENS, NOISE_SHARE * sum(map(abs, changes.values())))
    return [
        Cause(
            f"{source_label(source)} {'grew' if extra > 0 else 'shrank'}",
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
    is_clear = (cache_change or 0) > (before.steady_cost or 0) * NOISE_SHARE
    return ["less of the same input is read from the cache"] if is_clear and _same_input(before, after) else []


def _same_input(before: RunSummary, after: RunSummary) -> bool:
    is_near = abs(after.input_tokens - before.input_tokens) <= before.input_tokens * NOISE_SHARE
    return is_near and before.rates == after.rates


def cache_faults(before: RunSummary, after: RunSummary) -> list[str]:
    found = new_findings(before, after, (PREFIX_CHANGES, VOLATILE, UNDER_FLOOR))
    if PREFIX_CHANGES in found:
        found.pop(VOLATILE, None)  # a value that changes between steps, too
    faults = list(found.values())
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


def new_findings(before: RunSummary, after: RunSummary, kinds: tuple[str, ...]) -> dict[str, str]:
    """Their messages by kind, for those that the baseline lacked or had in fewer steps."""
    more_steps = max(0, len(after.steps) - len(before.steps))
    messages = {}
    for kind in kinds:
        was, now = before.cache_findings.get(kind), after.cache_findings.get(kind)
        if now and (was is None or now.steps > was.steps + more_steps):
            messages[kind] = now.message
    return messages


def rate_of(summary: RunSummary, name: str) -> float | None:
    """Dollars a token. With several models, each is scaled so that the run's tokens add up to its cost."""
    rates = [rates for rates in summary.rates.values() if rates]
    if not rates:
        return None
    mean = {kind: sum(each[kind] for each in rates) / len(rates) / 1e6 for kind in ("input", "output")}
    listed = mean["input"] * summary.input_tokens + mean["output"] * summary.output_tokens
    return mean[name] * (summary.cost_with_no_cache / listed if len(rates) > 1 and listed and summary.cost else 1)
