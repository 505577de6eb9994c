"""What the relay knows of one child process, and of all that it starts in turn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from secrets import token_hex
from typing import TypeVar
from urllib.parse import urlsplit

from ...core import jsontext
from ...core.exchange import Exchange, host_of, is_local
from ...providers import base_urls
from ..handler import Answer, Handler, Origin, Outcome, Request
from .outbound import Outbound

_Result = TypeVar("_Result")
_TOKEN_BYTES = 16
_REFUSED = 400  # no SDK retries it, or signs in again


class Refused(Exception):
    """The handler said no, and has remembered why."""

    def as_response(self) -> Exchange:
        error = {"type": "invalid_request_error", "message": f"pytest-agentcost: {self}", "code": _REFUSED}
        headers = {"content-type": "application/json", "x-should-retry": "false"}
        return Exchange("POST", "", status=_REFUSED, headers=headers, body=jsontext.dump({"error": error}))


@dataclass(eq=False)
class Child:
    origin: Origin
    relay: str  # host and port
    program: str = ""
    outbound: Outbound = field(default_factory=Outbound)
    token: str = field(default_factory=lambda: token_hex(_TOKEN_BYTES))
    secrets: tuple[str, ...] = ()  # in its environment
    servers: dict[str, str] = field(default_factory=dict)  # the scheme and authority behind each name in a relay URL

    @property
    def proxy_url(self) -> str:
        return f"http://agentcost:{self.token}@{self.relay}"

    def relayed(self, name: str, url: str) -> str:
        """Keeps the path, since SDKs look at how it ends, and any password, which the child sends for itself."""
        parts = urlsplit(url)
        login, at, authority = parts.netloc.rpartition("@")
        self.servers[name.lower()] = f"{parts.scheme}://{authority}"
        return parts._replace(scheme="http", netloc=f"{login}{at}{self.relay}/{self.token}.{name.lower()}").geturl()

    def without_the_relay(self, body: bytes) -> bytes:
        """A child may show a model its environment."""
        if self.token.encode() not in body:
            return body
        for name, server in self.servers.items():
            body = body.replace(f"http://{self.relay}/{self.token}.{name}".encode(), server.encode())
        for ours in (self.proxy_url, self.relay, self.token):
            body = body.replace(ours.encode(), b"agentcost-relay")
        return body

    def ask(self, question: Callable[[Handler], _Result]) -> _Result | None:
        try:
            return self.origin.ask(question)
        except Exception:
            raise
        except BaseException as refusal:
            raise Refused(str(refusal)) from None

    def outcome_of(self, request: Request) -> Outcome:
        def decide(handler: Handler) -> Outcome:
            outcome = handler.request(request)
            # One that is held back stays so, as only the caller can tell when the child stops waiting.
            return Answer.ready(outcome) if isinstance(outcome, Answer) else outcome

        try:
            return self.ask(decide)
        except Refused as refused:
            return Answer(refused.as_response())

    def check_way_to(self, host: str) -> None:
        """Raises `Refused` if this is a provider, or the gateway that stands for one."""
        host = host.lower().rstrip(".")
        is_gateway = not is_local(host) and host in map(host_of, self.servers.values())
        if is_gateway or base_urls.is_provider_host(host):
            self.ask(lambda handler: handler.process(self.program, host))
