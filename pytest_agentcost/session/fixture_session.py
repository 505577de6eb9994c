"""The session of a wider fixture. Such a fixture also starts servers and fills databases, which must really happen."""

from functools import cached_property
from urllib.parse import urlsplit

from ..core.exchange import Exchange, host_of, is_local
from ..intercept import keys
from ..intercept.handler import Outcome, Request
from ..measure.transcript import Transcript
from ..providers import endpoints
from .local_servers import is_up
from .other_traffic import address
from .session import Session, is_paid


class FixtureSession(Session):
    def request(self, request: Request) -> Outcome:
        is_providers = is_paid(request) or endpoints.is_providers(request.url)
        if self.upstream and not self.replayer and is_providers:
            self.upstream.is_keeping = True
        return None if self.replayer and self._passes(request) else super().request(request)

    def _passes(self, request: Request) -> bool:
        return not (is_paid(request) or self._is_replayed(request))

    def connection(self, host: str, port: object, *, is_websocket: bool) -> None:
        if is_websocket:
            super().connection(host, port, is_websocket=True)

    def _is_replayed(self, request: Request) -> bool:
        url = request.url
        if not is_local(host_of(url)):
            return endpoints.is_providers(url) or address(Exchange(request.method, url)) in self._servers
        server = self._servers.get(address(Exchange(request.method, url)))
        has_no_key = keys.missing_key_in(request.headers().values()) is not None
        return server is not None and (server in self._providers or has_no_key or not is_up(url))

    @cached_property
    def _servers(self) -> dict[object, str]:
        """The one that answered each address."""
        return {address(exchange): urlsplit(exchange.url).netloc for exchange in self._recorded.exchanges}

    @cached_property
    def _providers(self) -> set[str]:
        paid = [*(call.exchange for call in self._recorded.calls), *self._recorded.embeddings]
        return {urlsplit(exchange.url).netloc for exchange in paid}

    @property
    def _recorded(self) -> Transcript:
        assert self.replayer is not None
        return self.replayer.recording


def leaves_state(exchanges: list[Exchange]) -> bool:
    """Whether they made something at the provider, such as a vector store, that a live call may go on to need."""
    return any(
        exchange.method in ("POST", "PUT") and endpoints.keeps_things(exchange.url) and exchange.ok
        for exchange in exchanges
    )
