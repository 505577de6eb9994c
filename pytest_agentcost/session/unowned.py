"""The handler for work that belongs to metered tests but to no one test's run, so that no cassette can hold it."""

from collections.abc import Callable

from ..core.exchange import host_of, is_local
from ..intercept.handler import Handler, Outcome, Request
from ..providers import registry
from ..settings import Settings
from .session import is_paid


class PaidCallWatch(Handler):
    """Tells `on_paid_call` of each request that a provider may charge for. That may raise, and so refuse it."""

    def __init__(self, settings: Settings, on_paid_call: Callable[[str], None]) -> None:
        self._settings = settings
        self._on_paid_call = on_paid_call

    def request(self, request: Request) -> Outcome:
        is_model_call = registry.may_be_model_call(request.method, request.url, request.body)
        if (is_model_call or not self._settings.ignores(host_of(request.url))) and is_paid(request):
            self._on_paid_call(f"POST {registry.endpoint_of(request.url)}")
        return None

    def connection(self, host: str, port: object, *, is_websocket: bool) -> None:
        if is_websocket and not (is_local(host) or self._settings.ignores(host)):
            self._on_paid_call(f"a WebSocket to {host}")

    def process(self, program: str, host: str | None) -> None:
        if host and not self._settings.ignores(host):
            self._on_paid_call(f"a connection from `{program}` to {host}")
