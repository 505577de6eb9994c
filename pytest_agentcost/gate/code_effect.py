"""The code's share of a live run's change: what the baseline's own path would cost with today's code."""

from typing import NamedTuple

from ..core.formatting import source_label
from ..core.messages import Usage
from ..measure.call import Call
from ..measure.paths import Paths, shared_lead
from ..measure.run import Run
from ..pricing.rates import cost_of
from .causes import Cause, cache_faults, rate_of
from .summary import RunSummary

_PREFIX = "the instructions or tools of a later conversation"


class CodeEffect(NamedTuple):
    input_tokens: int
    cost: float | None
    cause: str = ""  # the largest
    is_all: bool = False  # the model's path had no share


def code_effect(run: Run, before: RunSummary, today: RunSummary, recorded: Run | None) -> CodeEffect:
    if recorded is None or len(recorded.steps) != len(before.steps):
        return _by_first_step(run, before, today)
    paths = Paths(run, recorded)
    if paths.are_the_same:
        return CodeEffect(today.input_tokens, today.steady_cost, is_all=True)
    projection = _Projection(run, recorded, before, paths)
    factors = [projection.repricing(today), projection.lost_cache(today), projection.longer_output(today)]
    return _applied(before, projection.growth(), factors)


def _by_first_step(run: Run, before: RunSummary, today: RunSummary) -> CodeEffect:
    """With no recording of the baseline's path, all that is known of it is the entry."""
    outlines = ((summary.output_tokens, [step.tool_calls for step in summary.steps]) for summary in (before, today))
    if next(outlines) == next(outlines):
        return CodeEffect(today.input_tokens, today.steady_cost, is_all=True)
    if not (before.steps and run.bills and run.bills[0] is run.all_bills[0]):
        return _applied(before, [], [])
    is_one_conversation = all(map(run.transcript.parent, run.calls[1:]))
    extra = (run.steps[0].input_tokens - before.steps[0].input_tokens) * (
        len(before.steps) if is_one_conversation else 1
    )
    return _applied(before, [Cause("the first request", extra, None)], _only_model_swapped(before, today))


def _only_model_swapped(before: RunSummary, today: RunSummary) -> list[tuple[float, str]]:
    if len(before.rates) != 1 or len(today.rates) != 1:
        return []
    ((old, was),), ((new, now),) = before.rates.items(), today.rates.items()
    usage = Usage(before.input_tokens, before.output_tokens)
    return [(cost_of(usage, now) / (cost_of(usage, was) or 1), _model_change(old, new))] if was and now else []


def _applied(before: RunSummary, growth: list[Cause], factors: list[tuple[float, str]]) -> CodeEffect:
    """New tokens are taken to cost what the baseline's did on average, output aside."""
    extra = sum(cause.tokens or 0 for cause in growth)
    total = max(1, before.input_tokens)
    output_rate = min((rates["output"] for rates in before.without_embeddings().rates.values() if rates), default=0)
    input_share = max(0.0, 1 - before.output_tokens * output_rate / 1e6 / (before.steady_cost or 1))
    cost = before.steady_cost and before.steady_cost * (1 + input_share * extra / total)
    for factor, _ in factors:
        cost = cost and cost * factor
    ranked = [*((1 + (cause.tokens or 0) / total, cause.what) for cause in growth), *factors]
    return CodeEffect(before.input_tokens + extra, cost, max(ranked, default=(1, ""))[1])


def _model_change(old: str, new: str) -> str:
    return f"model changed from {old} to {new}"


class _Projection:
    def __init__(self, run: Run, recorded: Run, before: RunSummary, paths: Paths) -> None:
        self._run, self._recorded, self._before, self._paths = run, recorded, before, paths
        self._now = {call: at for at, call in enumerate(run.calls)}
        self._then = {call: at for at, call in enumerate(recorded.calls)}

    def growth(self) -> list[Cause]:
        """What a step gains is sent again by each later step of its conversation."""
        found = []
        for now, then in self._paths.conversations:
            if not self._paths.opens_alike(now[0], then[0]):
                found.append(Cause(_PREFIX, self._prefix_growth(now[0], then[0]) * len(then), None))
                continue
            carried = 0
            for at, (ours, theirs, wording) in enumerate(
                shared_lead(now, then, is_alone=self._paths.has_one_conversation)
            ):
                extra = self._run.steps[self._now[ours]].input_tokens - self._baseline_size(theirs) - wording
                found.append(Cause(self._what_grew(ours, theirs), (extra - carried) * (len(then) - at), None))
                carried = extra
        return found

    def repricing(self, today: RunSummary) -> tuple[float, str]:
        was = now = 0.0
        cause, known = "", self._before.rates
        for (ours, *_), then in self._paths.conversations:
            # The baseline may have accepted another model than the recorded one.
            old, new = (then[0].tariff.key if then[0].tariff.key in known else ours.tariff.key), ours.tariff.key
            if old != new and (old_rates := known.get(old)) and (new_rates := today.rates.get(new)):
                usages = [self._recorded.bills[self._then[call]].usage for call in then]
                was += sum(cost_of(Usage(usage.input, usage.output), old_rates) for usage in usages)
                now += sum(cost_of(Usage(usage.input, usage.output), new_rates) for usage in usages)
                cause = _model_change(old, new)
        return 1 + (now - was) / (self._before.cost_with_no_cache or 1), cause

    def lost_cache(self, today: RunSummary) -> tuple[float, str]:
        """Over the steps that both runs have, since a longer conversation gains more from a cache."""
        faults = cache_faults(self._before, today)
        pairs = [pair for now, then in self._paths.conversations for pair in zip(now, then, strict=False)]
        if not (faults and pairs):
            return 1.0, ""
        now = _share_paid(self._run, [self._now[ours] for ours, _ in pairs])
        then = _share_paid(self._recorded, [self._then[theirs] for _, theirs in pairs])
        return max(1.0, now / then), faults[0]

    def longer_output(self, today: RunSummary) -> tuple[float, str]:
        """The code's only where it has raised a setting, such as the reasoning effort."""
        before, settings = self._before, self._paths.dearer_settings
        if not (settings and today.steps):
            return 1.0, ""
        extra = today.output_tokens / len(today.steps) * len(before.steps) - before.output_tokens
        return 1 + extra * (rate_of(before, "output") or 0) / (before.steady_cost or 1), settings[0]

    def _baseline_size(self, recorded: Call) -> int:
        return self._before.steps[self._then[recorded]].input_tokens

    def _prefix_growth(self, now: Call, then: Call) -> int:
        if now.prompt is None or self._paths.quotes_the_run(now, then):
            return 0
        old = self._recorded.sized_prompts[self._then[then]]
        blocks = [block for block in now.prompt.blocks if block.in_prefix]
        blocks += [block for block in old.blocks if not block.in_prefix]
        new = self._recorded.sizer.changed(old, now.prompt, blocks, now.tariff)
        return new.total - self._baseline_size(then) if new.edited else 0

    def _what_grew(self, now: Call, then: Call) -> str:
        """Among the sources that the step is the first to send."""
        ours, theirs = self._run.step_sources[self._now[now]], self._recorded.step_sources[self._then[then]]
        parent = self._run.transcript.parent(now)
        sent = {block.key for block in parent.prompt.blocks} if parent and parent.prompt else set()
        new = {block.account for block in self._run.sized_prompts[self._now[now]].blocks if block.key not in sent}
        return source_label(max(sorted(new) or ours, key=lambda name: ours.get(name, 0) - theirs.get(name, 0)))


def _share_paid(run: Run, steps: list[int]) -> float:
    """Of what those steps would cost with no cache."""
    steady, paid, listed = run.caching.steady(1.0), 0.0, 0.0
    for at in steps:
        bill = run.bills[at]
        paid += bill.cost(run.prices, steady[at].applied_to(bill.usage)) or 0
        listed += bill.cost(run.prices, bill.usage._replace(read=0, write=0, long_write=0)) or 0
    return paid / listed if listed else 1.0
