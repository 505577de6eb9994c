"""Decides which MCP servers a replay reaches: one on this machine that is up is code under test."""

import re
from urllib.parse import urlsplit

from ..core import jsonrpc
from ..core.exchange import Exchange, is_local
from ..providers import registry
from .local_servers import is_up
from .mcp_recording import HANDSHAKES, McpRecording, place_of

_SIGN_IN = re.compile(r"/\.well-known/(oauth-|openid-)|/(authorize|token|register|introspect|revoke)$")


class LocalMcpServers:
    def __init__(self, recording: McpRecording, exchanges: list[Exchange]) -> None:
        own = [exchange for exchange in exchanges if urlsplit(exchange.url).netloc in recording.local_servers]
        self._places = {place_of(exchange.url) for exchange in own}
        # The test polled these until its server was up. A recorded answer would end that wait too soon.
        self._polled = {place_of(exchange.url) for exchange in own if exchange.was_never_sent}
        self._reached: dict[str, set[str]] = {}  # for each server, the places where MCP was spoken
        self.replayed: dict[str, str] = {}  # for each server that was down, its first place

    def reaches(self, today: Exchange) -> bool:
        if not (is_local(today.host) and self._is_for_a_server(today)):
            return False
        server, place = urlsplit(today.url).netloc, place_of(today.url)
        if server in self.replayed and not _opens_a_session(today):  # a session stays where it began
            return False
        if server in self._reached or place in self._polled or is_up(today.url):
            self._reached.setdefault(server, set()).add(place)
            self.replayed.pop(server, None)
            return True
        return False

    def note_replayed(self, today: Exchange) -> None:
        if is_local(today.host):
            self.replayed.setdefault(urlsplit(today.url).netloc, place_of(today.url))

    def _is_for_a_server(self, today: Exchange) -> bool:
        if registry.may_be_paid(today.method, today.url, today.request):  # a gateway may serve models too
            return False
        parts, place = urlsplit(today.url), place_of(today.url)
        if jsonrpc.is_mcp(today.request) or place in self._places or place in self._reached.get(parts.netloc, ()):
            return True
        return bool(self._reached and _SIGN_IN.search(parts.path))


def _opens_a_session(today: Exchange) -> bool:
    request = today.request if isinstance(today.request, dict) else {}
    return request.get("method") in HANDSHAKES and "session" not in urlsplit(today.url).query.lower()
