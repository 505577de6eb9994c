"""A Python child's handler. It puts each question to the handler in the test's process, as one line of JSON.

The child's own clients do the sending, so they keep their signatures, timeouts and streams.
"""

import json
import os
import pickle
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any

from ...core.exchange import Exchange
from ...core.masks import PLACEHOLDER
from ...providers import credentials
from ..handler import Answer, Forwarding, Handler, Outcome, PendingExchange, Request
from ..late_answers import HeldAnswer, OpenStream
from ..patching import Patches

AS_TEXT = "latin-1"  # carries any bytes
AnswerTo = Callable[[Handler | None], Handler | None]


@dataclass
class Line(Handler):
    address: tuple[str, int]
    token: str
    is_slow = may_answer = True

    def connect(self, answer_to: AnswerTo) -> Handler | None:
        """In the child. Gives the line that it had before."""
        _guard_pools()
        return answer_to(self)

    def job(self, answer_to: AnswerTo, work: Callable[..., Any]) -> Callable[..., Any]:
        """Uses this line while it runs, in any worker."""
        # Copied, since a replay watches each lookup by name, at some cost.
        keys = {name: value for name, value in os.environ.copy().items() if PLACEHOLDER in value}
        return partial(_run_job, self, answer_to, keys, work)

    def invitation(self, answer_to: AnswerTo, placeholders: dict[str, str]) -> object:
        """Connects the child that unpickles it."""
        keys = {name: os.environ.get(name) for name in credentials.ALL_KEYS} | placeholders
        return _Invitation(partial(_accept, self, answer_to, keys))

    def ask(self, verb: str, *arguments: object) -> Any:
        message = json.dumps({"token": self.token, "verb": verb, "arguments": arguments})
        with Forwarding(None), socket.create_connection(self.address, None) as parent, parent.makefile("rb") as replies:
            parent.sendall(f"{message}\n".encode())
            reply = json.loads(replies.readline() or '{"refused": "the test\'s process did not answer"}')
        if "refused" in reply:
            raise ConnectionRefusedError(f"pytest-agentcost: {reply['refused']}")
        return reply["result"]

    def request(self, request: Request) -> Outcome:
        reply = self.ask("request", request.method, request.url, request.body.decode(AS_TEXT), dict(request.headers()))
        if reply is None:
            return None
        ticket = reply["ticket"]
        if "exchange" not in reply:
            exchange = Exchange(request.method, request.url)
            return PendingExchange(exchange, partial(self._finished, ticket), is_slow_to_finish=True)
        return self._answer(reply, ticket)

    def _answer(self, reply: dict[str, Any], ticket: int) -> Answer:
        exchange = Exchange(**reply["exchange"], body=reply["body"].encode(AS_TEXT))
        answer = Answer(
            exchange, reply["wait"], partial(self.ask, "read_past_end", ticket) if reply["has_an_end"] else None
        )
        if reply["kind"] == HeldAnswer.__name__:
            held = HeldAnswer(*answer)
            held.is_due, held.on_read_timeout = (partial(self.ask, verb, ticket) for verb in ("is_due", "read_timeout"))
            return held
        if reply["kind"] == OpenStream.__name__:
            stream = OpenStream(*answer)
            stream.read = partial(self._read, ticket)
            return stream
        return answer

    def _read(self, ticket: int) -> bytes | None:
        chunk: str | None = self.ask("read", ticket)
        return None if chunk is None else chunk.encode(AS_TEXT)

    def connection(self, host: str, port: object, *, is_websocket: bool) -> None:
        self.ask("connection", host, str(port), is_websocket)

    def _finished(self, ticket: int, pending: PendingExchange) -> None:
        exchange, body = pending.exchange, b"".join(pending.chunks).decode(AS_TEXT)
        self.ask("finish", ticket, exchange.status, exchange.headers, body, pending.read_to_end, exchange.error)


@dataclass
class _Invitation:
    accept: Callable[[], None]

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return self.accept, ()


def _accept(line: Line, answer_to: AnswerTo, keys: dict[str, str | None]) -> None:
    """A fork server hands on the keys of whichever test started it."""
    _set(keys)
    line.connect(answer_to)


def _run_job(
    line: Line, answer_to: AnswerTo, keys: dict[str, str], work: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    own_keys, own_line = {name: os.environ.get(name) for name in keys}, line.connect(answer_to)
    _set(keys)
    try:
        return work(*args, **kwargs)
    finally:
        _set(own_keys)
        answer_to(own_line)


def _set(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@cache
def _guard_pools() -> None:
    patches = Patches()
    patches.on_import("multiprocessing.pool", partial(_patch_pool, patches))


def _patch_pool(patches: Patches, pool: ModuleType) -> None:
    """The error that an SDK makes of a refusal cannot be unpickled, and a Pool that is sent one waits for ever."""

    def carrying(carry: Callable[..., None]) -> Callable[..., None]:
        def carry_error(carrier: Any, error: Exception, traceback: object) -> None:
            carry(carrier, error, traceback)
            try:
                pickle.loads(pickle.dumps(error))
            except Exception:
                carrier.exc = RuntimeError(f"{type(error).__name__}: {error}")

        return carry_error

    patches.wrap(pool.ExceptionWithTraceback, "__init__", carrying)
