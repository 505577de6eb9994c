"""Watches an httpx response body go by without holding it up."""

import sys
from collections.abc import AsyncIterator, Iterator
from functools import cache
from types import ModuleType
from typing import Any

from ..core.exchange import CANCELLATIONS
from .handler import PendingExchange


def watch(response: Any, pending: PendingExchange, httpx: ModuleType) -> Any:
    pending.answered(response.status_code, response.headers)
    if response.is_closed:  # read already, and so decoded
        pending.exchange.headers.pop("content-encoding", None)
        pending.chunks.append(response.content)
        pending.read_to_end = True
        pending.finish()
    else:
        response.stream = stream_class(_Tee, httpx)(response.stream, pending)
    return response


@cache
def stream_class(base: type, httpx: ModuleType) -> type:
    """httpx and httpx2 each insist on their own base classes."""
    return type(base.__name__, (base, httpx.SyncByteStream, httpx.AsyncByteStream), {})


class _Tee:
    def __init__(self, stream: Any, pending: PendingExchange) -> None:
        self._stream = stream
        self._pending = pending

    def __iter__(self) -> Iterator[bytes]:
        with self._pending:
            for chunk in self._stream:
                self._pending.chunks.append(chunk)
                yield chunk
        self._pending.read_to_end = True
        self._pending.finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._pending:
            async for chunk in self._stream:
                self._pending.chunks.append(chunk)
                yield chunk
        self._pending.read_to_end = True
        await self._pending.finish_without_blocking()

    def close(self) -> None:
        self._pending.finish()
        self._stream.close()

    async def aclose(self) -> None:
        try:
            # A cancellation that finds the client busy with the last chunk only shows as the reason for closing.
            if (reason := type(sys.exception()).__name__) in CANCELLATIONS:
                self._pending.finish(reason)
            await self._pending.finish_without_blocking()
        finally:
            await self._stream.aclose()
