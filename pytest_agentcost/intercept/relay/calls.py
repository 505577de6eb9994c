"""One request from a child: answered from the recording, or sent on to where it was meant for."""

import logging
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import h11

from ...core import compression
from ...core.exchange import LEFT_OPEN, Exchange
from .. import wire
from ..handler import Answer, PendingExchange, Request
from ..late_answers import POLL_SECONDS, Abandoned, HeldAnswer
from .child import Child
from .outbound import login_to, port_of
from .peer import HungUp, Peer

_OF_ONE_HOP = ("connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "proxy-authorization")
_REWRITTEN = ("host", "content-length", "expect", "accept-encoding")
_CANCELLED = "CancelledError"
_LOG = logging.getLogger("pytest_agentcost")


class Call:
    def __init__(self, child: Child, client: Peer, head: h11.Request, url: str) -> None:
        self._child, self._client = child, client
        self._method, self._url = head.method.decode(), urlsplit(url)
        self._headers = _joined(head)
        if client.http.they_are_waiting_for_100_continue:
            client.send(h11.InformationalResponse(status_code=100, headers=[]))
        self._body = child.without_the_relay(b"".join(client.body()))

    def serve(self) -> None:
        if self._headers.get("upgrade", "").lower() == "websocket":
            return self._pass_websocket()
        body = compression.decoded(self._body, self._headers.get("content-encoding", ""))
        request = Request(self._method, self._url.geturl(), body, self._headers.copy, self._child.secrets)
        outcome = self._child.outcome_of(request)
        if isinstance(outcome, Answer):
            self._replay(outcome)
        else:
            self._forward(outcome or PendingExchange(Exchange(request.method, request.url), lambda _: None))

    def _replay(self, answer: Answer) -> None:
        """An exchange that broke off ends as it did then: the connection closes with the response missing or short."""
        exchange, client = answer.exchange, self._client
        if not self._waits_for(answer) or not exchange.status:
            return
        client.send_bytes(wire.response_bytes(exchange))
        # From here, a stream that the child stopped reading looks the same as one that it timed out on.
        patience = (replace(exchange, error=_CANCELLED) if exchange.error == LEFT_OPEN else exchange).time_to_cancel
        if not patience or client.hangs_up_within(patience):
            return
        if answer.on_read_past_end:
            with suppress(Abandoned):
                answer.on_read_past_end()
        if exchange.error == LEFT_OPEN:
            client.send_bytes(wire.LAST_CHUNK)

    def _waits_for(self, answer: Answer) -> bool:
        """Whether the child is still there when the answer is due."""
        if answer.wait and self._client.hangs_up_within(answer.wait):
            return False
        with suppress(Abandoned):
            while isinstance(answer, HeldAnswer) and not answer.is_due():
                if self._client.hangs_up_within(POLL_SECONDS):
                    return False
            return True
        return False

    def _forward(self, pending: PendingExchange) -> None:
        error = "ConnectError"
        try:
            with self._child.outbound.connect(self._url) as connection:
                error = "RemoteProtocolError"
                connection.settimeout(None)  # how long to wait is for the child to say
                server = Peer(connection, h11.CLIENT, on_behalf_of=self._client)
                server.send(self._head(self._onward_headers()), h11.Data(data=self._body), h11.EndOfMessage())
                self._pass_response(server, pending)
        except HungUp:
            pending.finish("" if pending.exchange.status else _CANCELLED)
        except (OSError, h11.ProtocolError) as failure:  # the child sees only that its connection broke
            _LOG.warning("the request of `%s` to %s failed: %s", self._child.program, self._url.hostname, failure)
            pending.finish(error)

    def _pass_response(self, server: Peer, pending: PendingExchange) -> None:
        response = server.response()
        pending.answered(response.status_code, _joined(response))
        # With no length, the child cannot finish before the exchange has been logged.
        dropped = _OF_ONE_HOP if self._method == "HEAD" else (*_OF_ONE_HOP, "content-length")
        headers = [(name, value) for name, value in response.headers if name.decode() not in dropped]
        headers.append((b"connection", b"close"))
        self._client.send(h11.Response(status_code=response.status_code, reason=response.reason, headers=headers))
        for chunk in server.body():
            pending.chunks.append(chunk)
            self._client.send(h11.Data(data=chunk))
        pending.read_to_end = True
        pending.finish()
        self._client.send(h11.EndOfMessage())

    def _pass_websocket(self) -> None:
        url = self._url
        self._child.ask(lambda handler: handler.connection(url.hostname or "", port_of(url), is_websocket=True))
        with self._child.outbound.connect(url) as connection:
            headers = {name: value for name, value in self._headers.items() if name != "host"}
            Peer(connection, h11.CLIENT).send(self._head(headers), h11.EndOfMessage())
            self._client.splice(connection)

    def _onward_headers(self) -> dict[str, str]:
        headers = {name: value for name, value in self._headers.items() if name not in (*_OF_ONE_HOP, *_REWRITTEN)}
        # The child may have decoders that this process lacks, and a reply that we cannot read cannot be masked.
        headers["accept-encoding"] = "gzip" if "gzip" in self._headers.get("accept-encoding", "") else "identity"
        if self._body or "content-length" in self._headers:
            headers["content-length"] = str(len(self._body))
        return headers

    def _head(self, headers: dict[str, str]) -> h11.Request:
        url = self._url
        proxy = self._child.outbound.proxy_for(url) if url.scheme == "http" else None
        target = url.geturl() if proxy else url.geturl().removeprefix(f"{url.scheme}://{url.netloc}")
        pairs = [("host", url.netloc), *headers.items(), *(login_to(proxy) if proxy else ())]
        encoded = [(name.encode(), value.encode("latin-1")) for name, value in pairs]
        return h11.Request(method=self._method, target=target, headers=encoded)


def _joined(head: h11.Request | h11.Response) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in head.headers:
        values.setdefault(name.decode(), []).append(value.decode("latin-1"))
    return {name: ", ".join(each) for name, each in values.items()}
