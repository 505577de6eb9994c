"""Shares a run's change out among its edits, so that its causes add up to it."""

from collections.abc import Callable
from functools import cached_property

from ..core import masks
from ..core.formatting import source_label, tokens
from ..measure.edits import OTHER_STEPS, Edit, Side, edits, shown_text
from ..measure.paths import Paths
from ..measure.step_pairs import step_pairs
from ..measure.text_changes import changed_lines
from . import cache_edits, causes
from .causes import NOISE_SHARE, NOISE_TOKENS, Cause
from .new_edits import since_the_baseline
from .summary import RunSummary, summarize

Mask = Callable[[str], str]
_MOST_LINES = 2000  # of one cause


class Attribution:
    def __init__(self, today: Side, recorded: Side, before: RunSummary, after: RunSummary) -> None:
        """`before` is the baseline, which may have accepted some of the edits since the recording."""
        self._today, self._recorded = today, recorded
        self._whole = before, after
        self._before, self._after = before.without_embeddings(), after.without_embeddings()
        self._steps = step_pairs(today.run, recorded.run)

    @cached_property
    def causes(self) -> list[Cause]:
        own = self._edits
        path = [edit for edit in own if edit.deed == OTHER_STEPS]
        exact = [*self._step_causes(path), *self._output_causes()]
        texts = [self._cause(edit) for edit in own if not (edit.breaks_cache or edit in path)]
        cache = [*(self._cause(edit) for edit in own if edit.breaks_cache), *self._breakpoint_edits()]
        found = self._balanced(exact, texts, cache)
        return causes.ranked([*found, *causes.embedding_causes(*self._whole)], *self._whole)

    def with_lines(self, mask: Mask) -> list[Cause]:
        by_name = {edit.what: edit for edit in self._edits}
        return [cause._replace(lines=_lines(by_name.get(cause.edit), mask)) for cause in self.causes]

    @property
    def step_changes(self) -> str:
        return causes.named_steps(self._after.steps, self._steps.new, self._before.steps, self._steps.gone)

    @cached_property
    def _edits(self) -> list[Edit]:
        return self._merged(self._not_accepted(edits(self._today, self._recorded, self._steps)))

    @cached_property
    def _as_recorded(self) -> RunSummary:
        return summarize(self._recorded.run)

    def _not_accepted(self, found: list[Edit]) -> list[Edit]:
        before, recorded = self._before, self._recorded.run
        cache = [edit for edit in found if edit.breaks_cache and not self._has_accepted_the_cache]
        texts = [edit for edit in found if not edit.breaks_cache]
        has_its_models = before.rates.keys() >= {call.tariff.key for call in recorded.calls}
        if before.input_tokens == recorded.input_tokens and has_its_models:
            return [*texts, *cache]
        return [*since_the_baseline(texts, self._as_recorded, before, self._after), *cache]

    @cached_property
    def _has_accepted_the_cache(self) -> bool:
        """Whether the baseline uses the cache as today's run does, and otherwise than the recording."""
        before, after = _cache_outline(self._before), _cache_outline(self._after)
        return before == after != _cache_outline(self._as_recorded)

    def _merged(self, found: list[Edit]) -> list[Edit]:
        """One for each deed, without those that are worth nothing."""
        merged: dict[str, Edit] = {}
        for edit in found:
            if (first := merged.setdefault(edit.deed, edit)) is not edit:
                first.names |= edit.names
                first.texts |= edit.texts
                first.tokens, first.cost = first.tokens + edit.tokens, first.cost + edit.cost
                first.source = first.source if first.source == edit.source else ""
        noise = max(NOISE_TOKENS, NOISE_SHARE * sum(abs(edit.tokens) for edit in merged.values()))
        worthy = [edit for edit in merged.values() if edit.breaks_cache or abs(edit.tokens) >= noise]
        return worthy or sorted(merged.values(), key=lambda edit: -abs(edit.tokens))[:1]

    def _cause(self, edit: Edit) -> Cause:
        what, detail, source = edit.what, "", edit.source
        if source.startswith("tool:") and edit.first_step and what.startswith(label := source_label(source)):
            what = what.replace(label, f"{label}, first sent in step {edit.first_step},", 1)
        was, now = self._before.sources.get(source, 0), self._after.sources.get(source, 0)
        if (
            source
            and not edit.breaks_cache
            and abs(now - was - edit.tokens) <= max(NOISE_TOKENS, abs(edit.tokens) * NOISE_SHARE)
        ):
            detail = f"{was:,} -> {tokens(now, bool(self._after.counter))}"
        return Cause(what, round(edit.tokens), edit.cost, detail, edit.what)

    def _breakpoint_edits(self) -> list[Cause]:
        before, after = self._before.breakpoints, self._after.breakpoints
        if before == self._as_recorded.breakpoints:
            return cache_edits.breakpoint_edits(self._today.run, self._recorded.run, self._steps)
        return cache_edits.named_edits(before, after)  # the baseline has accepted others than the recording's

    def _step_causes(self, carried: list[Edit]) -> list[Cause]:
        """With what their calls and results add to the other steps."""
        new, gone = self._steps.new, self._steps.gone
        if not (new or gone or carried):
            return []
        (more, dearer), (fewer, cheaper) = _worth(self._today, new), _worth(self._recorded, gone)
        extra, cost = (
            more - fewer + sum(edit.tokens for edit in carried),
            dearer - cheaper + sum(edit.cost for edit in carried),
        )
        added = len(new) - len(gone)
        deed = causes.more_or_fewer(added) if added else "the model took other steps"
        return [Cause(f"{deed} ({self.step_changes})" if new or gone else deed, round(extra), cost, edit=deed)]

    def _output_causes(self) -> list[Cause]:
        """Of the steps that both runs have. On replay only another tokenizer moves it, which is the model's cause."""
        today, recorded = self._today.run, self._recorded.run
        if today.transcript is recorded.transcript:
            return []
        was = sum(recorded.steps[at].output_tokens for _, at in self._steps.pairs)
        now = sum(today.steps[at].output_tokens for at, _ in self._steps.pairs)
        if abs(now - was) < max(NOISE_TOKENS, was * NOISE_SHARE):
            return []
        rates = [causes.rate_of(summary, "output") or 0 for summary in (self._before, self._after)]
        what = next(iter(Paths(today, recorded).dearer_settings), f"model output {'grew' if now > was else 'shrank'}")
        return [Cause(what, None, (now - was) * sum(rates) / 2, f"{was:,} -> {now:,} output tokens")]

    def _balanced(self, exact: list[Cause], texts: list[Cause], cache: list[Cause]) -> list[Cause]:
        """What the tokens at their own rates leave unexplained is the model's or the cache's doing."""
        before, after = self._before, self._after
        model = self._model_causes([*exact, *texts, *cache])
        if before.steady_cost is None or after.steady_cost is None:
            return causes.adding_up([cause._replace(cost=None) for cause in (*exact, *texts, *model)], before, after)
        if model and cache:
            model = [model[0]._replace(cost=causes.repricing(before, after, model[0].tokens or 0))]
        rest = (
            after.steady_cost - before.steady_cost - sum(cause.cost or 0 for cause in (*exact, *texts, *cache, *model))
        )
        if not cache and model:
            model = [self._charged(model[0], rest)]
        elif abs(rest) >= causes.cache_noise(after):
            texts, cache = self._with_the_rest(texts, cache, rest, has_other_steps=bool(exact))
        worthy = [
            cause
            for cause in cache
            if abs(cause.cost or 0) >= causes.cache_noise(after) or abs(cause.tokens or 0) >= NOISE_TOKENS
        ]
        return causes.adding_up([*exact, *texts, *worthy, *model], before, after)

    def _model_causes(self, others: list[Cause]) -> list[Cause]:
        """With the tokens that the others leave, which are its tokenizer's. Not yet priced."""
        before, after = self._before, self._after
        if before.rates == after.rates:
            return []
        recount = after.input_tokens - before.input_tokens - sum(cause.tokens or 0 for cause in others)
        return [causes.model_cause(before, after)._replace(tokens=recount if abs(recount) >= NOISE_TOKENS else None)]

    def _with_the_rest(
        self, texts: list[Cause], cache: list[Cause], rest: float, *, has_other_steps: bool
    ) -> tuple[list[Cause], list[Cause]]:
        if cache:
            first, *others = sorted(cache, key=lambda cause: (rest > 0) != _may_cost(cause))
            together = " and ".join(cause.what for cause in (first, *others) if _may_cost(cause) == _may_cost(first))
            return texts, [self._charged(first._replace(what=together), rest)]
        fault, _ = cache_edits.new_fault(self._before, self._after)
        suspects = [cause for cause in texts if "history" in cause.what or "old tool results" in cause.what]
        if suspect := next(iter(suspects), None) or (rest > 0 and fault and _likeliest(texts, fault)):
            return [self._charged(cause, rest) if cause is suspect else cause for cause in texts], []
        if texts or has_other_steps:
            return texts, []
        what = fault or "less of the same input is read from the cache" if rest > 0 else "caching saves more"
        return [], [self._charged(Cause(what, None, None), rest)]

    def _charged(self, cause: Cause, rest: float) -> Cause:
        """With the cache's share, and if that is a loss, the fault behind it and the remedy."""
        charged = cause._replace(cost=(cause.cost or 0) + rest, remedy="")
        fault, remedy = cache_edits.new_fault(self._before, self._after)
        if rest <= 0:
            return charged
        remedy = cause.remedy or cache_edits.remedy_for(cause.what) or remedy
        is_about_it = fault != cause.what and (remedy in cache_edits.REMEDIES.values() or not cause.remedy)
        charged = charged._replace(remedy=remedy, edit=cause.edit or cause.what)
        if fault and is_about_it and "cache floor" in fault:  # a smaller prompt that costs more needs explaining
            return charged._replace(what=f"{cause.what}, and {fault}")
        is_a_loss = rest > abs(cause.cost or 0) and "cach" not in cause.what and not cause.what.startswith("model ")
        return charged._replace(
            what=f"{cause.what}, which loses the cache" if is_a_loss else cause.what,
            detail=fault if fault and is_about_it else cause.detail,
        )


def _may_cost(cause: Cause) -> bool:
    return not any(words in cause.what for words in ("was removed from", "default lifetime", "breakpoint was added"))


def _likeliest(texts: list[Cause], fault: str) -> Cause | None:
    """A prefix falls under the floor by shrinking, and otherwise the fault names where it lies."""
    named = (cause for cause in texts if (cause.tokens or 0) < 0 if "floor" in fault)
    return next(named, None) or next((cause for cause in texts if f"the {cause.what.split()[0]}" in fault), None)


def _worth(side: Side, steps: list[int]) -> tuple[int, float]:
    run = side.run
    costs = (run.bills[at].cost(run.prices, side.cached[at].applied_to(run.bills[at].usage)) for at in steps)
    return sum(run.steps[at].input_tokens for at in steps), sum(cost or 0 for cost in costs)


def _cache_outline(summary: RunSummary) -> object:
    return summary.breakpoints, {kind: finding.steps for kind, finding in summary.cache_findings.items()}


def _lines(edit: Edit | None, mask: Mask) -> tuple[str, ...]:
    """Masked whole, since a secret that a line cuts in two would not be known."""
    lines: dict[tuple[str, ...], None] = {}
    for pair in edit.texts.values() if edit else ():
        old, new = (masks.without_sizes(mask(shown_text(block))) for block in pair)
        lines[tuple(changed_lines(old, new))] = None
        if sum(map(len, lines)) >= _MOST_LINES:
            break
    return tuple(line for group in lines for line in group)[:_MOST_LINES]
