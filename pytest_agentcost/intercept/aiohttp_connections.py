"""Intercepts aiohttp where it asks for a connection, so that its own code parses responses and follows redirects."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

from ..core import compression
from ..core.exchange import LEFT_OPEN
from ..core.masks import PLACEHOLDER
from ..providers import registry
from . import keys, wire
from .handler import Answer, CurrentHandler, Forwarding, Handler, Outcome, PendingExchange, Request, off_the_loop
from .late_answers import POLL_SECONDS, Abandoned, OpenStream, tell_read_timeout
from .patching import Patches

_POLL_SECONDS = 0.002  # aiohttp does not say when its reader has run dry
_FIRST_FINAL_STATUS = 200


def patch(patches: Patches, current: CurrentHandler) -> None:
    def apply(aiohttp: ModuleType) -> None:
        patches.wrap(aiohttp.TCPConnector, "connect", partial(_connecting, current, aiohttp))

    patches.on_import("aiohttp", apply)


def _connecting(current: CurrentHandler, aiohttp: ModuleType, connect: Callable[..., Any]) -> Callable[..., Any]:
    async def connect_or_answer(connector: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        if (handler := current()) is None:
            return await connect(connector, request, *args, **kwargs)
        outcome = await off_the_loop(partial(_ask, handler, request, await _body_of(request)), is_slow=handler.is_slow)
        if isinstance(outcome, Answer):
            timeout = kwargs.get("timeout") or args[-1]
            tell_read_timeout(outcome, timeout.sock_read)
            return await _recorded_connection(await outcome.ready_without_blocking(), connector, request, aiohttp)
        with Forwarding(None):
            try:
                connection = await connect(connector, request, *args, **kwargs)
            except BaseException:
                if outcome:
                    outcome.finish("ConnectError")
                raise
        if outcome:
            _watch(connection, outcome)
        return connection

    return connect_or_answer


async def _body_of(request: Any) -> bytes:
    """A file or a stream is read ahead only for a model call, since it may be large."""
    body = getattr(request.body, "_value", request.body)
    if isinstance(body, bytes | bytearray):
        return bytes(body)
    is_wanted = hasattr(request.body, "as_bytes") and registry.route(request.method, str(request.url))
    return bytes(await request.body.as_bytes()) if is_wanted else b""


def _ask(handler: Handler, request: Any, body: bytes) -> Outcome:
    for name, value in list(request.headers.items()):
        if PLACEHOLDER in value:
            request.headers[name] = keys.restored(value)
    headers = {name.lower(): value for name, value in request.headers.items()}
    if "upgrade" in headers:
        handler.connection(request.url.host, request.url.port, is_websocket=True)
        return None
    body = compression.decoded(body, headers.get("content-encoding", ""))
    return handler.request(Request(request.method, str(request.url), body, headers.copy))


async def _recorded_connection(answer: Answer, connector: Any, request: Any, aiohttp: ModuleType) -> Any:
    exchange, loop = answer.exchange, asyncio.get_running_loop()
    if exchange.was_never_sent:
        raise aiohttp.ClientConnectorError(request.connection_key, ConnectionRefusedError(0, "as recorded"))
    await asyncio.sleep(answer.wait)
    if not exchange.status:
        timed_out = "Timeout" in exchange.error or exchange.was_cancelled
        raise (aiohttp.ServerTimeoutError if timed_out else aiohttp.ServerDisconnectedError)("as recorded")
    protocol = connector._factory()
    protocol.connection_made(_RecordedTransport(answer, protocol))
    return aiohttp.connector.Connection(connector, request.connection_key, protocol, loop)


class _RecordedTransport(asyncio.Transport):
    """Answers once the request has been written."""

    def __init__(self, answer: Answer, protocol: Any) -> None:
        super().__init__()
        self._answer, self._protocol = answer, protocol
        self._loop = asyncio.get_running_loop()
        self._asked = self._closed = False

    def write(self, data: object) -> None:
        if not self._asked:
            self._asked = True
            self._loop.call_soon(self._respond)

    def writelines(self, list_of_data: object) -> None:
        self.write(list_of_data)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._loop.call_soon(self._protocol.connection_lost, None)

    abort = close

    def is_closing(self) -> bool:
        return self._closed

    def pause_reading(self) -> None:
        pass

    resume_reading = pause_reading

    def _feed(self, read: Callable[[], bytes | None]) -> None:
        if self._closed:
            return None
        if (chunk := read()) is None:
            self._protocol.data_received(wire.LAST_CHUNK)
            return self.close()
        if chunk:
            self._protocol.data_received(wire.chunked(chunk))
        self._loop.call_later(POLL_SECONDS, self._feed, read)

    def _respond(self) -> None:
        if isinstance(self._answer, OpenStream):
            self._protocol.data_received(wire.response_bytes(replace(self._answer.exchange, body=b"", error=LEFT_OPEN)))
            return self._feed(self._answer.read)
        self._protocol.data_received(wire.response_bytes(self._answer.exchange))
        if self._answer.exchange.error:
            self._loop.call_later(self._answer.exchange.time_to_cancel, self._break_off_once_read)

    def _break_off_once_read(self) -> None:
        """Any sooner, and aiohttp would drop what it has not handed over yet."""
        if self._closed:
            return
        if getattr(self._protocol._payload, "_waiter", None) is None:
            self._loop.call_later(_POLL_SECONDS, self._break_off_once_read)
            return
        if self._answer.on_read_past_end:
            with suppress(Abandoned):
                self._answer.on_read_past_end()
        if self._answer.exchange.timed_out:
            self._protocol._on_read_timeout()
        if self._answer.exchange.error == LEFT_OPEN:
            self._protocol.data_received(wire.LAST_CHUNK)
        self.close()


def _watch(connection: Any, pending: PendingExchange) -> None:
    protocol = connection.protocol
    receive = protocol.data_received

    def data_received(data: bytes) -> None:
        pending.chunks.append(data)
        receive(data)

    def released() -> None:
        del protocol.data_received
        error = protocol.exception() or (protocol._payload and protocol._payload.exception())
        is_given_up = isinstance(sys.exception(), TimeoutError | asyncio.CancelledError)
        if is_given_up and protocol._payload and not protocol._payload.is_eof():
            pending.finish("CancelledError")
        pending.finish(_error_name(error, is_connected=protocol.transport is not None, answered=any(pending.chunks)))

    protocol.data_received, pending.unwrap = data_received, _unwrap
    connection.add_callback(released)


def _error_name(error: BaseException | None, *, is_connected: bool, answered: bool) -> str:
    if isinstance(error, TimeoutError):
        return "ReadTimeout"
    if not answered:  # aiohttp's own total timeout is a cancellation too
        return "CancelledError" if is_connected else "RemoteProtocolError"
    return "RemoteProtocolError" if error and not is_connected else ""


def _unwrap(pending: PendingExchange) -> None:
    body, status = b"".join(pending.chunks), 0
    while status < _FIRST_FINAL_STATUS and wire.END_OF_HEAD in body:
        head, _, body = body.partition(wire.END_OF_HEAD)
        status = int(head[9:12]) if head[9:12].isdigit() else 0
        pending.answered(status, wire.headers_of(head))
    headers = pending.exchange.headers
    if wire.is_chunked(headers):
        body, pending.read_to_end = wire.without_chunking(body)
    else:
        pending.read_to_end = headers.get("content-length", str(len(body))) == str(len(body))
    pending.chunks = [body if status else b""]
