"""An embedding call: no step, but part of the cost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..core import masks, volatile
from ..core.exchange import Exchange, host_of, is_local
from ..core.formatting import counted
from ..core.messages import Usage
from ..counting import tokenizers
from ..pricing.prices import Prices, Tariff
from ..pricing.rates import cost_of
from ..providers import embeddings
from ..providers.embeddings import Batch, Input
from .embedded_inputs import ALIKE, RecordedInputs

_TELLING_TOKENS = 100  # a smaller bill says little of how the model's tokenizer differs from ours


@dataclass(eq=False)
class Embedding:
    exchange: Exchange
    batch: Batch
    recorded: "Embedding | None" = None  # for a changed request on replay: the billed one that it is measured from

    @property
    def billed(self) -> "Embedding":
        return self.recorded or self

    @cached_property
    def tariff(self) -> Tariff:
        model, billed, url = self.batch.model, self.billed, self.exchange.url
        served = embeddings.served_model(billed.exchange) if model == billed.batch.model else ""
        if is_local(host_of(url)) or is_local(billed.exchange.host):  # a stand-in is no other provider
            url = billed.exchange.url
        return Tariff(tuple(dict.fromkeys(filter(None, (model, served)))), url.partition("?")[0])

    @cached_property
    def tokens(self) -> int:
        if self.recorded is None:
            estimate = self.exchange.estimate
            return self._stated or (estimate[0] if estimate else self.count(self.batch.inputs))
        new, gone = self.edits
        if not (new or gone):
            return self.recorded.tokens
        change = (self.count(new) - self.count(gone)) * self.recorded._scale
        return max(len(self.batch.inputs), round(self.recorded.tokens + change))

    @property
    def estimated(self) -> bool:
        return any(self.edits) or self.billed._stated is None

    @cached_property
    def edits(self) -> tuple[list[Input], list[Input]]:
        """The inputs that are new, and those that are gone. An id or a time makes none new."""
        if self.recorded is None:
            return [], []
        now, then = Counter(self.batch.inputs), Counter(self.recorded.batch.inputs)
        new, gone = list((now - then).elements()), list((then - now).elements())
        return _without_namesakes(new, gone), _without_namesakes(gone, new)

    def cost(self, prices: Prices) -> float | None:
        rates = prices.rates(self.tariff, self.billed.exchange.date)
        return cost_of(Usage(self.tokens), rates) if rates else None

    def count(self, inputs: Iterable[Input]) -> int:
        name = "cl100k" if "text-embedding" in " ".join(self.tariff.names) else tokenizers.PORTABLE
        return sum(len(each.token_ids) or tokenizers.count(name, masks.filled(each.text)) for each in inputs)

    @cached_property
    def _stated(self) -> int | None:
        return embeddings.billed_tokens(self.exchange)

    @cached_property
    def _scale(self) -> float:
        ours = self.count(self.batch.inputs)
        return self.tokens / ours if ours >= _TELLING_TOKENS else 1.0


def _without_namesakes(inputs: list[Input], others: list[Input]) -> list[Input]:
    if not (inputs and others):
        return inputs
    spare, left = Counter(map(_likeness, others)), []
    for each in inputs:
        spare[key := _likeness(each)] -= 1
        if spare[key] < 0:
            left.append(each)
    return left


def _likeness(given: Input) -> Input:
    return given._replace(text=volatile.neutral(given.text))


def beyond_replay(made: list[Embedding], recorded: list[Embedding]) -> list[str]:
    """What the recorded vectors cannot stand for."""
    changed = [call for call in made if call.recorded]
    if not changed:
        return []
    found = [sentence for call in changed for sentence in _other_vectors(call.batch, call.billed.batch)]
    now, then = (dict.fromkeys(each for call in calls for each in call.batch.inputs) for calls in (made, recorded))
    if len(now) > len(then):
        found.append(f"{len(now):,} inputs are now embedded, where the recording has vectors for {len(then):,}")
    elif unlike := _unlike_any(now, RecordedInputs(then)) if then else 0:
        found.append(f"{counted(unlike, 'input')} to embed changed too much for a recorded vector to stand in")
    if {each.media for each in now} - {each.media for each in then} - {()}:
        found.append("an embedding is now asked for of other media than was recorded")
    return list(dict.fromkeys(found))


def _unlike_any(inputs: Iterable[Input], recorded: RecordedInputs) -> int:
    return sum(recorded.nearest(each)[1] < ALIKE for each in inputs)


def _other_vectors(now: Batch, then: Batch) -> list[str]:
    return [
        f"the embeddings' {name} went from {then.form.get(name, 'the default')} to {now.form.get(name, 'the default')}"
        for name in then.form | now.form
        if then.form.get(name) != now.form.get(name)
    ]
