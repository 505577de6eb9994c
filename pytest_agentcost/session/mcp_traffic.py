"""Plays an MCP server from the cassette, message by message, so that ids and event streams keep in step."""

import re
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit

from ..core import jsonrpc, jsontext
from ..core.exchange import Exchange, is_local
from ..core.jsonrpc import Message
from ..intercept.handler import Answer
from ..intercept.late_answers import OpenStream
from ..measure.log import CallLog
from ..measure.misfit import NO_LONGER_FITS
from .mcp_feed import Feed
from .mcp_recording import McpCall, McpRecording, comparable, place_of
from .mcp_servers import LocalMcpServers
from .refusal import Refusal
from .request_changes import changes, listed
from .timing import Timing
from .tool_answers import reaches_a_model

_EVENT_STREAM, _JSON = {"content-type": "text/event-stream"}, {"content-type": "application/json"}
_OUR_SESSION = re.compile(r"[?&]session_id=replay-(\d+)$")
# For what a client sends of its own accord. Told that there is no discovery, a newer one falls back to `initialize`.
_STOCK_ANSWERS: dict[str, Message] = {
    "ping": {"result": {}},
    "server/discover": {"error": {"code": -32601, "message": "Method not found"}},
}


class McpTraffic:
    def __init__(self, exchanges: list[Exchange], log: CallLog, timing: Timing, record_command: str) -> None:
        self._log, self._timing, self._record_command = log, timing, record_command
        self._recording = McpRecording(exchanges)
        self.servers = LocalMcpServers(self._recording, log.recording.exchanges)
        self._feeds: list[Feed] = []
        self._local_tools: list[McpCall] = []

    def concerns(self, url: str) -> bool:
        return bool(self._recording.places) and place_of(url) in self._recording.places

    def answer(self, today: Exchange, unmasked_url: str) -> Answer | None:
        """None for a request that is not for a recorded MCP server."""
        if not self.concerns(today.url):
            return None
        if isinstance(today.request, dict) and jsonrpc.is_message(today.request):
            self.servers.note_replayed(today)
            return self._answer_message(today, today.request, self._session_of(unmasked_url))
        if today.method == "GET":
            return self._open_stream(today)
        return _bare(today, HTTPStatus.OK) if today.method == "DELETE" else None

    def finish(self) -> list[str]:
        """Notes on the local servers that were down."""
        places = list(dict.fromkeys(self.servers.replayed.values()))
        if places and self._skips_model_calls():
            problem = f"the MCP server at {places[0]} is not up, so the model calls that its tools made are skipped"
            self._log.beyond_replay.append(NO_LONGER_FITS + problem)
        return [f"the MCP server at {place} was not reached, so its recorded answers were used" for place in places]

    def _skips_model_calls(self) -> bool:
        """Whether a tool that was answered from the cassette called a model when it ran in this process."""
        log = self._log
        skipped = [call.exchange.started or 0 for call in log.recording.calls if call.exchange not in log.replayed]
        return any(
            (tool.exchange.started or 0) < start < self._answered_by(tool)
            for tool in self._local_tools
            for start in skipped
        )

    def _answered_by(self, tool: McpCall) -> float:
        """The older transport's answers have no time of their own, but come before whatever the client does next."""
        if tool.stream is None:
            return tool.exchange.ended
        starts = (exchange.started or 0 for exchange in self._log.replayed)
        return min((start for start in starts if start > tool.exchange.ended), default=tool.stream.ended)

    def _open_stream(self, today: Exchange) -> Answer:
        place, recording = place_of(today.url), self._recording
        if streams := [stream for stream in recording.streams if place_of(stream.url) == place]:
            self.servers.note_replayed(today)
            # A session id of our own leads each post back to its stream.
            path = urlsplit(jsonrpc.endpoint_in(streams[0].body)).path
            opening = f"event: endpoint\ndata: {path}?session_id=replay-{len(self._feeds)}\n\n"
            return self._fed(streams[0], Feed(opening.encode(), is_endless=True))
        for listener in recording.listeners_at(place):
            if listener not in self._log.replayed:
                self._log.replayed[listener] = None
                feed = Feed(is_endless=True)
                feed.add(jsonrpc.messages_in(listener.body))
                return self._fed(listener, feed)
        return _bare(today, HTTPStatus.METHOD_NOT_ALLOWED)  # how a server says that it has nothing to announce

    def _answer_message(self, today: Exchange, message: Message, session: Feed | None) -> Answer:
        if not jsonrpc.is_request(message):
            for feed in [session] if session else self._feeds:
                feed.hear(message)
            return _bare(today, HTTPStatus.ACCEPTED)
        call = self._recorded_call(today, message)
        if is_local(today.host) and message["method"] == "tools/call":
            self._local_tools.append(call)
        return self._played(call, today, message, session)

    def _played(self, call: McpCall, today: Exchange, message: Message, session: Feed | None) -> Answer:
        messages = [_renumbered(sent, call.request, message) for sent in call.messages]
        if session and call.exchange.ok:
            self._fill(session, call, message, messages)
            return _bare(today, HTTPStatus.ACCEPTED)
        if call.is_streamed:
            feed = Feed(is_endless=message["method"].startswith("subscriptions/"))
            self._fill(feed, call, message, messages)
            return self._fed(replace(call.exchange, body=b"".join(map(jsonrpc.as_event, messages))), feed)
        exchange = replace(call.exchange, body=jsontext.dump(messages[-1])) if messages else call.exchange
        return self._timing.timed(Answer(exchange), call.exchange)

    def _session_of(self, url: str) -> Feed | None:
        found = _OUR_SESSION.search(url)
        return self._feeds[int(found[1])] if found and int(found[1]) < len(self._feeds) else None

    def _recorded_call(self, today: Exchange, request: Message) -> McpCall:
        calls, asked = self._recording.calls_like(today.url, request), comparable(today, request)
        if not calls and (stock := _STOCK_ANSWERS.get(request["method"])):
            exchange = replace(today, status=HTTPStatus.OK, headers=_JSON)
            return McpCall(exchange, request, [{"jsonrpc": "2.0", "id": request["id"], **stock}])
        answers = self._log.recording.exchanges
        differences = {call: changes(asked, comparable(call.exchange, call.request), answers) for call in calls}
        call = _closest(differences, [call for call in calls if call.exchange not in self._log.replayed], asked)
        if call is None:
            raise Refusal(
                "unrecorded_request",
                f"{_described(today, request)} is not in the cassette, and a replay sends nothing. "
                f"Record again ({self._record_command}), or let the server be reached: start it if it is on this "
                "machine, or else add its host to agentcost_ignore_hosts",
            )
        if differences[call] and self._reaches_a_model(call):
            change = f"{_described(today, request)} asks for something else: {listed(differences[call])}"
            self._log.beyond_replay.append(change)
        self._log.replayed[call.exchange] = None
        return call

    def _reaches_a_model(self, call: McpCall) -> bool:
        outcome = [message.get("result") or message.get("error") for message in call.messages[-1:]]
        return reaches_a_model(call.exchange, self._log.recording, jsontext.dump(outcome))

    def _fill(self, feed: Feed, call: McpCall, request: Message, messages: list[Message]) -> None:
        feed.add(messages)
        if not (call.is_answered or request["method"].startswith("subscriptions/")):
            problem = f"{_described(call.exchange, request)} got no answer when recorded, and is now awaited"
            on_outwaited = partial(self._log.beyond_replay.append, NO_LONGER_FITS + problem)
            feed.leave_unanswered(request["id"], (call.stream or call.exchange).longest_wait, on_outwaited)

    def _fed(self, recorded: Exchange, feed: Feed) -> Answer:
        self._feeds.append(feed)
        answer = OpenStream(replace(recorded, headers=recorded.headers | _EVENT_STREAM, error=""))
        answer.read = feed.read
        return answer


def _closest(differences: dict[McpCall, list[str]], unplayed: list[McpCall], asked: Exchange) -> McpCall | None:
    """As for any tool: its own answer, or the last one again if it repeats itself, or else the nearest."""

    def distance(call: McpCall) -> tuple[int, bool]:
        return len(differences[call]), comparable(call.exchange, call.request).request != asked.request

    nearest = min(unplayed, key=distance, default=None)
    if nearest and not differences[nearest]:
        return nearest
    return min((call for call in reversed(differences) if not differences[call]), key=distance, default=nearest)


def _renumbered(message: Message, recorded: Message, today: Message) -> Message:
    if jsonrpc.is_response(message):
        return message | {"id": today["id"]}
    params = jsonrpc.params_of(message)
    if "progressToken" in params and params["progressToken"] == _progress_token(recorded):
        return message | {"params": params | {"progressToken": _progress_token(today) or params["progressToken"]}}
    return message


def _progress_token(request: Message) -> object:
    meta = jsonrpc.params_of(request).get("_meta")
    return meta.get("progressToken") if isinstance(meta, dict) else None


def _described(exchange: Exchange, request: Message) -> str:
    name = jsonrpc.params_of(request).get("name")
    return f"the MCP request {request['method']}{f' {name}' if name else ''} to {place_of(exchange.url)}"


def _bare(today: Exchange, status: int) -> Answer:
    return Answer(Exchange(today.method, today.url, status=int(status)))
