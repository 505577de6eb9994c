"""Intercepts httpx and httpx2 at their network transports, so that mocks and in-process apps are left alone."""

import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

from ..core import compression
from ..core.exchange import LEFT_OPEN
from ..core.masks import PLACEHOLDER
from . import keys, tee
from .handler import Answer, CurrentHandler, Forwarding, Handler, Outcome, Request, off_the_loop
from .late_answers import POLL_SECONDS, OpenStream, as_cancellation, pause, tell_read_timeout
from .patching import Patches

# The module that has them, the httpx whose requests they take, the sync class and the async class.
_TRANSPORTS = (
    ("httpx", "httpx", "HTTPTransport", "AsyncHTTPTransport"),
    ("httpx2", "httpx2", "HTTPTransport", "AsyncHTTPTransport"),
    ("httpx_curl_cffi", "httpx", "CurlTransport", "AsyncCurlTransport"),
    ("pyreqwest.compatibility.httpx", "httpx", "SyncHttpxTransport", "HttpxTransport"),
)


def patch(patches: Patches, current: CurrentHandler) -> None:
    def apply(flavour: str, sync: str, asynchronous: str, module: ModuleType) -> None:
        httpx = sys.modules[flavour]
        patches.wrap(getattr(module, sync), "handle_request", partial(_sync, current, httpx))
        patches.wrap(getattr(module, asynchronous), "handle_async_request", partial(_async, current, httpx))

    for home, flavour, sync, asynchronous in _TRANSPORTS:
        patches.on_import(home, partial(apply, flavour, sync, asynchronous))


def _sync(current: CurrentHandler, httpx: ModuleType, send: Callable[..., Any]) -> Callable[..., Any]:
    def handle_request(transport: object, request: Any) -> Any:
        if (handler := current()) is None:
            return send(transport, request)
        outcome = _ask(handler, request, request.read())
        if isinstance(outcome, Answer):
            tell_read_timeout(outcome, _read_timeout(request))
            if outcome.wait:
                time.sleep(outcome.wait)
            return _response(outcome.ready(), httpx)
        with Forwarding(outcome):
            response = send(transport, request)
        return tee.watch(response, outcome, httpx) if outcome else response

    return handle_request


def _async(current: CurrentHandler, httpx: ModuleType, send: Callable[..., Any]) -> Callable[..., Any]:
    async def handle_async_request(transport: object, request: Any) -> Any:
        if (handler := current()) is None:
            return await send(transport, request)
        outcome = await off_the_loop(partial(_ask, handler, request, await request.aread()), is_slow=handler.is_slow)
        if isinstance(outcome, Answer):
            tell_read_timeout(outcome, _read_timeout(request))
            await pause(outcome.wait)
            return _response(await outcome.ready_without_blocking(), httpx)
        with Forwarding(outcome):
            response = await send(transport, request)
        return tee.watch(response, outcome, httpx) if outcome else response

    return handle_async_request


def _ask(handler: Handler, request: Any, body: bytes) -> Outcome:
    if keys.were_withheld():
        for name, value in request.headers.multi_items():
            if PLACEHOLDER in value:
                request.headers[name] = keys.restored(value)
        request.url = type(request.url)(keys.restored(str(request.url)))
    body = compression.decoded(body, request.headers.get("content-encoding", ""))
    return handler.request(Request(request.method, str(request.url), body, lambda: dict(request.headers.multi_items())))


def _read_timeout(request: Any) -> float | None:
    seconds: float | None = request.extensions.get("timeout", {}).get("read")
    return seconds


def _response(answer: Answer, httpx: ModuleType) -> Any:
    exchange, error = answer.exchange, None
    if exchange.error not in ("", LEFT_OPEN) or not exchange.status:
        # Only httpx's own transport errors are raised again; any other reads as a timeout.
        kind = getattr(httpx, exchange.error, None)
        known = isinstance(kind, type) and issubclass(kind, httpx.TransportError)
        error = (kind if known and kind else httpx.ReadTimeout)(f"as recorded: {exchange.error}")
        if not exchange.status:
            raise error
    headers = [(name, value.encode()) for name, value in exchange.headers.items()]
    if isinstance(answer, OpenStream):
        return httpx.Response(exchange.status, headers=headers, stream=tee.stream_class(_Fed, httpx)(answer))
    return httpx.Response(exchange.status, headers=headers, stream=tee.stream_class(_Recorded, httpx)(answer, error))


class _Fed:
    def __init__(self, answer: OpenStream) -> None:
        self._read = answer.read
        self._is_closed = False

    def __iter__(self) -> Iterator[bytes]:
        while not self._is_closed and (chunk := self._read()) is not None:
            if chunk:
                yield chunk
            else:
                time.sleep(POLL_SECONDS)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while not self._is_closed and (chunk := self._read()) is not None:
            if chunk:
                yield chunk
            else:
                await pause(POLL_SECONDS)

    def close(self) -> None:
        self._is_closed = True

    async def aclose(self) -> None:
        self.close()


class _Recorded:
    def __init__(self, answer: Answer, error: Exception | None) -> None:
        self._answer = answer
        self._error = error

    def __iter__(self) -> Iterator[bytes]:
        yield self._answer.exchange.body
        self._end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._answer.exchange.body
        await pause(self._answer.exchange.time_to_cancel)
        with as_cancellation():
            self._end()

    def _end(self) -> None:
        if self._answer.on_read_past_end:
            self._answer.on_read_past_end()
        if self._error:
            raise self._error
