"""What the interceptors ask, and the answers that they understand."""

import asyncio
from collections.abc import Callable, Mapping
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ..core import compression
from ..core.exchange import CANCELLATIONS, Exchange

_Result = TypeVar("_Result")


class Request(NamedTuple):
    method: str
    url: str
    body: bytes  # decompressed
    headers: Callable[[], Mapping[str, str]] = dict  # in lower case
    secrets: tuple[str, ...] = ()  # those in the environment of the program that sent it


class Answer(NamedTuple):
    """A recorded response, to be given without sending anything."""

    exchange: Exchange
    wait: float = 0.0  # seconds to hold it back
    on_read_past_end: Callable[[], None] | None = None
    restate: Callable[[Exchange], Exchange] | None = None  # slow work that is still to be done on it

    def ready(self) -> "Answer":
        return self._replace(exchange=self.restate(self.exchange), restate=None) if self.restate else self

    async def ready_without_blocking(self) -> "Answer":
        return await off_the_loop(self.ready, is_slow=self.restate is not None)


async def off_the_loop(work: Callable[[], _Result], *, is_slow: bool) -> _Result:
    return await asyncio.to_thread(work) if is_slow and is_under_asyncio() else work()


def is_under_asyncio() -> bool:
    """As opposed to trio."""
    try:
        return asyncio.current_task() is not None
    except RuntimeError:
        return False


@dataclass(eq=False)
class PendingExchange:
    """A request on its way to the real server. The interceptor fills in what comes back, then calls `finish`."""

    exchange: Exchange
    on_finish: Callable[["PendingExchange"], None]
    chunks: list[bytes] = field(default_factory=list)  # as they were on the wire
    unwrap: Callable[["PendingExchange"], None] | None = None  # takes HTTP's own framing off the chunks
    read_to_end: bool = False
    finished: bool = False
    is_slow_to_finish: bool = False  # it is written to disk

    def __enter__(self) -> None:
        """Finishes the exchange if the block raises."""

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self.finish(_error_for(kind))

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        self.exchange.status, self.exchange.headers = status, {name.lower(): value for name, value in headers.items()}

    def body(self) -> bytes:
        return compression.decoded_reply(b"".join(self.chunks), self.exchange.headers.get("content-encoding", ""))

    def finish(self, error: str = "") -> None:
        if not self.finished:
            self.finished, self.exchange.error = True, error
            if self.unwrap:
                self.unwrap(self)
            self.on_finish(self)

    async def finish_without_blocking(self) -> None:
        await off_the_loop(self.finish, is_slow=self.is_slow_to_finish and not self.finished)


def _error_for(kind: type[BaseException]) -> str:
    """What is no `Exception` came from outside the client, as from an alarm's handler, and has to come again."""
    if kind is GeneratorExit:
        return ""
    return kind.__name__ if issubclass(kind, Exception) or kind.__name__ in CANCELLATIONS else CANCELLATIONS[0]


Outcome = Answer | PendingExchange | None  # None lets the request through unwatched


class Handler:
    """Lets everything through. To refuse, a subclass raises a BaseException, which SDKs do not retry or wrap."""

    is_slow = False  # if so, it may load a price list or a tokenizer before it lets a request through
    may_answer = False  # if so, no connection is opened before its request is known

    def request(self, request: Request) -> Outcome:
        return None

    def connection(self, host: str, port: object, *, is_websocket: bool) -> None:
        """A connection that carries no request that we can read."""

    def process(self, program: str, host: str | None) -> None:
        """A child process is going round the relay to a provider's host. With no host, it could do so unseen."""


CurrentHandler = Callable[[], Handler | None]
_FORWARDING: ContextVar[bool] = ContextVar("agentcost_forwarding", default=False)
is_forwarding = _FORWARDING.get


@dataclass(eq=False)
class Origin:
    """Where a child process came from."""

    handler: CurrentHandler  # for its next request
    context: Context  # to call that handler in

    def ask(self, question: Callable[[Handler], _Result]) -> _Result | None:
        handler = self.handler()
        return self.context.copy().run(question, handler) if handler else None


class Forwarding:
    """Around the real sending of a request, so that the layers under its client do not ask about it again."""

    def __init__(self, pending: PendingExchange | None) -> None:
        self._pending = pending

    def __enter__(self) -> None:
        self._token = _FORWARDING.set(True)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _FORWARDING.reset(self._token)
        if self._pending:
            self._pending.__exit__(kind)
