"""Answers embedding requests from the recorded vectors, however the inputs are now ordered or batched."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

from ..core.exchange import Exchange
from ..measure.embedding import Embedding
from ..providers import embeddings
from ..providers.embeddings import Batch, Input

_Vector = tuple[Embedding, int]  # a recorded call, and a place in it


class Vectors:
    def __init__(self, recorded: list[Embedding]) -> None:
        self._recorded = recorded
        self._unplayed = dict.fromkeys(recorded)

    def match(self, today: Exchange, batch: Batch) -> tuple[Embedding, Exchange]:
        """Today's call, and its reply. An input that was not recorded borrows a vector, so that the test runs on."""
        recorded = self._closest(batch)
        is_first_play = recorded in self._unplayed
        self._unplayed.pop(recorded, None)
        if is_first_play and (batch, today.url) == (recorded.batch, recorded.exchange.url):
            return recorded, recorded.exchange
        vectors = [(call.exchange, at) for call, at in self._vectors(batch, recorded)]
        return Embedding(today, batch, recorded), replace(recorded.exchange, body=embeddings.reply_with(vectors))

    def _closest(self, batch: Batch) -> Embedding:
        """The call that shares most inputs with it, or else the next in order."""
        shared = Counter(call for each in set(batch.inputs) for call, _ in self._places.get(each, ()))
        if shared:
            return max(shared, key=lambda call: (_fits(call, batch), shared[call], call in self._unplayed))
        left = self._unplayed or self._recorded
        return next((call for call in left if _fits(call, batch)), next(iter(left)))

    def _vectors(self, batch: Batch, closest: Embedding) -> list[_Vector]:
        sent, recorded = set(batch.inputs), closest.batch.inputs
        places = {each: (closest, at) for at, each in enumerate(recorded)}
        spare = [at for at, each in enumerate(recorded) if each not in sent] or list(range(len(recorded)))
        borrowed = 0
        for each in batch.inputs:
            if each not in places:
                alike = (place for place in self._places.get(each, ()) if _fits(place[0], closest.batch))
                own = next(alike, None)
                places[each] = own or (closest, spare[borrowed % len(spare)])
                borrowed += own is None
        return [places[each] for each in batch.inputs]

    @cached_property
    def _places(self) -> dict[Input, list[_Vector]]:
        places: dict[Input, list[_Vector]] = defaultdict(list)
        for call in self._recorded:
            for at, each in enumerate(call.batch.inputs):
                places[each].append((call, at))
        return places


def _fits(call: Embedding, batch: Batch) -> bool:
    return (call.batch.model, call.batch.form) == (batch.model, batch.form)
