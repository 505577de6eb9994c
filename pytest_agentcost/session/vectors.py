"""Answers embedding requests from the recorded vectors, however the inputs are now ordered or batched."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

from ..core.exchange import Exchange
from ..measure.embedded_inputs import RecordedInputs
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
        inputs = [self._inputs.nearest(each)[0] for each in batch.inputs]
        recorded = self._closest(batch, inputs)
        is_first_play = recorded in self._unplayed
        self._unplayed.pop(recorded, None)
        if is_first_play and (batch, today.url) == (recorded.batch, recorded.exchange.url):
            return recorded, recorded.exchange
        places = (max(self._places[each], key=lambda at: (at[0] is recorded, _fits(at[0], batch))) for each in inputs)
        body = embeddings.reply_with([(call.exchange, at) for call, at in places])
        return Embedding(today, batch, recorded), replace(recorded.exchange, body=body)

    def has_all(self, today: Exchange, batch: Batch) -> bool:
        """Whether it asks for just what a recorded call did, ids and times aside."""
        recorded = self._closest(batch, [self._inputs.nearest(each)[0] for each in batch.inputs])
        return _fits(recorded, batch) and not any(Embedding(today, batch, recorded).edits)

    def _closest(self, batch: Batch, inputs: list[Input]) -> Embedding:
        """The call that had most of these recorded inputs."""
        shared = Counter(call for each in dict.fromkeys(inputs) for call, _ in self._places[each])
        return max(shared, key=lambda call: (_fits(call, batch), shared[call], call in self._unplayed))

    @cached_property
    def _inputs(self) -> RecordedInputs:
        return RecordedInputs(self._places)

    @cached_property
    def _places(self) -> dict[Input, list[_Vector]]:
        places: dict[Input, list[_Vector]] = defaultdict(list)
        for call in self._recorded:
            for at, each in enumerate(call.batch.inputs):
                places[each].append((call, at))
        return places


def _fits(call: Embedding, batch: Batch) -> bool:
    return (call.batch.model, call.batch.form) == (batch.model, batch.form)
