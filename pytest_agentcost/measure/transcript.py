"""Sorts exchanges that really took place into model calls and the rest."""

from collections.abc import Iterable

from ..core.exchange import Exchange
from ..core.messages import Reply
from ..providers import embeddings, endpoints, registry
from ..providers.adapter import Route
from ..providers.reader import Reader
from .call import Call
from .conversations import Conversations
from .embedding import Embedding

_EMPTY_OR_A_STREAM = (b"", b"event", b"data:")


class Transcript:
    def __init__(
        self, exchanges: Iterable[Exchange] = (), reader: Reader | None = None, *, unmetered: Iterable[str] = ()
    ) -> None:
        self.reader = reader or Reader()
        self.exchanges = list(exchanges)
        self.calls: list[Call] = []  # those that were answered
        self.failed: list[Exchange] = []  # model calls that got an error or no answer
        self.other: list[Exchange] = []
        self.unreadable: list[Exchange] = []  # among `other`: generation that no adapter reads
        self.embeddings: dict[Exchange, Embedding] = {}  # among `other`: those that were answered
        self.unmetered = tuple(unmetered)
        self.conversations = Conversations(self.calls)
        self._pending: dict[str, Call] = {}
        # Retrievals last, so that each finds the background response that it completes.
        for exchange in sorted(self.exchanges, key=lambda exchange: exchange.method != "POST"):
            self._sort(exchange)

    def is_unmetered(self, url: str) -> bool:
        return any(fragment in url for fragment in self.unmetered)

    def route(self, exchange: Exchange) -> Route | None:
        return None if self.is_unmetered(exchange.url) else registry.model_route(exchange)

    def batch(self, exchange: Exchange) -> embeddings.Batch | None:
        return None if self.is_unmetered(exchange.url) else embeddings.read(exchange)

    def parent(self, call: Call) -> Call | None:
        return self.conversations.parent(call)

    def add(self, exchange: Exchange) -> Call | None:
        """The call that it makes or completes, if any."""
        self.exchanges.append(exchange)
        return self._sort(exchange)

    def _sort(self, exchange: Exchange) -> Call | None:
        route = self.route(exchange)
        if route and not exchange.ok:
            self.failed.append(exchange)
            return None
        if route and (reply := self._reply(route, exchange)):
            return self._add_call(Call(exchange, route, reply, self.reader))
        self.other.append(exchange)
        if exchange.ok and (batch := self.batch(exchange)):
            self.embeddings[exchange] = Embedding(exchange, batch)
        if (route or endpoints.is_other_generation(exchange)) and not self.is_unmetered(exchange.url):
            self.unreadable.append(exchange)
        return self._complete_background(exchange) if self._pending else None

    def _reply(self, route: Route, exchange: Exchange) -> Reply | None:
        reply = self.reader.reply(route, exchange)
        if reply and reply.usage and exchange.warm:
            read, write, long_write = exchange.warm
            reply.usage = reply.usage._replace(read=read, write=write, long_write=long_write)
        if reply is None and (exchange.error or exchange.body.lstrip()[:5] in _EMPTY_OR_A_STREAM):
            return Reply(cut_off=True)  # accepted, so probably billed, but broken off before it said anything
        return reply

    def _add_call(self, call: Call) -> Call:
        self.calls.append(call)
        if call.reply.pending:
            self._pending[call.reply.id] = call
        self.conversations.learn_reply(call)
        return call

    def _complete_background(self, exchange: Exchange) -> Call | None:
        """A background response is one step, however often it is fetched."""
        call = self._pending.get(endpoints.retrieved_id(exchange.url)) if exchange.ok else None
        reply = self.reader.reply(call.route, exchange) if call else None
        if call is None or reply is None or reply.pending:
            return None
        del self._pending[call.reply.id]
        call.reply = reply
        vars(call).pop("tariff", None)
        self.conversations.learn_reply(call)
        return call
