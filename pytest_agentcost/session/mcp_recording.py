"""A cassette's MCP traffic as requests with their answers, whichever transport carried them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from urllib.parse import urljoin, urlsplit

from ..core import jsonrpc, masks, volatile
from ..core.exchange import Exchange, is_local
from ..core.jsonrpc import Message

HANDSHAKES = ("initialize", "server/discover")


@dataclass(eq=False)
class McpCall:
    exchange: Exchange
    request: Message
    messages: list[Message]  # what the server sent on its account; the last is the response, if one came
    stream: Exchange | None = None  # that carried them, on the older transport
    was_cancelled: bool = False

    @property
    def is_streamed(self) -> bool:
        """Whether to replay it on an event stream, which can also stay open with no answer."""
        return self.exchange.ok and (
            self.was_cancelled or "event-stream" in self.exchange.headers.get("content-type", "")
        )

    @property
    def is_answered(self) -> bool:
        return any(map(jsonrpc.is_response, self.messages))

    def cancel(self) -> None:
        """Any response came too late to be heard."""
        self.was_cancelled = True
        self.messages = [message for message in self.messages if not jsonrpc.is_response(message)]


class McpRecording:
    def __init__(self, exchanges: list[Exchange]) -> None:
        exchanges = sorted(exchanges, key=lambda exchange: exchange.started or 0)
        posts = [exchange for exchange in exchanges if jsonrpc.is_mcp(exchange.request)]
        gets = _answered_gets(exchanges) if posts else []
        self.streams = [get for get in gets if jsonrpc.endpoint_in(get.body)]  # the older transport's
        self.places = {place_of(exchange.url) for exchange in (*posts, *self.streams)}
        self.local_servers = {urlsplit(exchange.url).netloc for exchange in posts if is_local(exchange.host)}
        self._exchanges = exchanges

    def listeners_at(self, place: str) -> list[Exchange]:
        """The streams on which a server sent something unasked."""
        gets = (get for get in _answered_gets(self._exchanges) if place_of(get.url) == place)
        return [get for get in gets if jsonrpc.messages_in(get.body)]

    def calls_like(self, url: str, request: Message) -> list[McpCall]:
        """Without the redirects and the demands to sign in that the client got past, so that it needs no login."""
        calls = self._calls.get(_key(url, request), [])
        return [call for call in calls if not _is_a_detour(call.exchange)] or calls

    @cached_property
    def _calls(self) -> dict[Hashable, list[McpCall]]:
        calls: dict[Hashable, list[McpCall]] = defaultdict(list)
        notices = [exchange for exchange in self._exchanges if _cancelled_id(exchange) is not None]
        for exchange in self._exchanges:
            request = exchange.request
            if isinstance(request, dict) and jsonrpc.is_request(request) and place_of(exchange.url) in self.places:
                call = self._call(exchange, request)
                if any(_cancels(notice, call) for notice in notices):
                    call.cancel()
                calls[_key(exchange.url, request)].append(call)
        return calls

    @cached_property
    def _unclaimed(self) -> dict[Exchange, list[list[Message]]]:
        return {stream: list(_answers_on(stream)) for stream in self.streams}

    def _call(self, exchange: Exchange, request: Message) -> McpCall:
        if messages := jsonrpc.messages_in(exchange.body):
            return McpCall(exchange, request, messages)
        streams = [stream for stream in self.streams if exchange.ok and _was_posted_for(exchange, stream)]
        for stream in streams:
            for answer in self._unclaimed[stream]:
                if answer[-1].get("id") == request["id"]:
                    self._unclaimed[stream].remove(answer)
                    return McpCall(exchange, request, answer, stream)
        return McpCall(exchange, request, [], next(iter(streams), None))


def place_of(url: str) -> str:
    """Without what varies between sessions: a local port, the query, an id in the path."""
    parts = urlsplit(masks.without_sizes(url))
    host = "localhost" if is_local(parts.hostname or "") else parts.netloc.lower().removesuffix(":443")
    return host + volatile.neutral(parts.path.rstrip("/"))


def comparable(exchange: Exchange, request: Message) -> Exchange:
    """What is asked for, without the session and the client's description of itself."""
    is_handshake = request["method"] in HANDSHAKES
    params = {name: value for name, value in jsonrpc.params_of(request).items() if name != "_meta" and not is_handshake}
    is_older_transport = "session" in urlsplit(exchange.url).query.lower()
    query = "" if is_older_transport else urlsplit(exchange.url).query
    return replace(exchange, url=f"/?{query}", request=params, request_headers=None)


def _answered_gets(exchanges: list[Exchange]) -> list[Exchange]:
    return [exchange for exchange in exchanges if exchange.method == "GET" and exchange.ok]


def _key(url: str, request: Message) -> Hashable:
    return place_of(url), str(request["method"]), str(jsonrpc.params_of(request).get("name"))


def _answers_on(stream: Exchange) -> Iterator[list[Message]]:
    """Each response, after the notifications and the server's own requests that led up to it."""
    messages = []
    for message in jsonrpc.messages_in(stream.body):
        messages.append(message)
        if jsonrpc.is_response(message):
            yield messages
            messages = []


def _was_posted_for(post: Exchange, stream: Exchange) -> bool:
    endpoint = urljoin(stream.url, jsonrpc.endpoint_in(stream.body))
    was_open = post.started is None or (stream.started or 0) <= post.started <= stream.ended
    return was_open and masks.without_sizes(endpoint) == masks.without_sizes(post.url)


def _cancelled_id(exchange: Exchange) -> object:
    notice = exchange.request if isinstance(exchange.request, dict) else {}
    return jsonrpc.params_of(notice).get("requestId") if notice.get("method") == "notifications/cancelled" else None


def _cancels(notice: Exchange, call: McpCall) -> bool:
    """Each session numbers its requests afresh, so the notice must also come while this one was open."""
    was_open = (call.exchange.started or 0) <= (notice.started or 0) <= (call.stream or call.exchange).ended
    return was_open and notice.url == call.exchange.url and _cancelled_id(notice) == call.request["id"]


def _is_a_detour(exchange: Exchange) -> bool:
    is_redirect = HTTPStatus.MULTIPLE_CHOICES <= exchange.status < HTTPStatus.BAD_REQUEST
    return is_redirect or exchange.status == HTTPStatus.UNAUTHORIZED
