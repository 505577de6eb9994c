"""The test's end of a line: answers what a Python child's handler, or Node's guard, asks."""

import itertools
from collections.abc import Callable
from typing import Any

from ..handler import Answer, Origin, PendingExchange, Request
from ..late_answers import Abandoned, HeldAnswer, OpenStream
from .child import Child, Refused
from .line import AS_TEXT

_SENT_FIELDS = ("method", "url", "status", "headers", "error", "started", "seconds")
EnvironmentFor = Callable[[Origin, str, list[str], dict[str, str], str], dict[str, str]]


class Questions:
    def __init__(self, child: Child, environment_for: EnvironmentFor) -> None:
        self.child = child
        self._tickets = itertools.count(1)
        self._pending: dict[int, PendingExchange] = {}
        self._late: dict[int, Any] = {}  # answers that the child will ask about again
        self._environment_for = environment_for

    def reply_to(self, verb: str, arguments: list[Any]) -> dict[str, Any]:
        verbs: dict[str, Callable[..., Any]] = {
            "request": self._request,
            "finish": self._finish,
            "read_past_end": lambda ticket: self._late[ticket].on_read_past_end(),
            "is_due": lambda ticket: self._late[ticket].is_due(),
            "read_timeout": lambda ticket, seconds: self._late[ticket].on_read_timeout(seconds),
            "read": self._read,
            "connection": self._connection,
            "check_way_to": self.child.check_way_to,
            "environment": lambda *grandchild: self._environment_for(self.child.origin, *grandchild),
        }
        try:
            return {"result": verbs[verb](*arguments)}
        except Refused as refused:
            return {"refused": str(refused)}
        except Abandoned:
            return {"refused": "the test has ended"}

    def _request(self, method: str, url: str, body: str, headers: dict[str, str]) -> dict[str, Any] | None:
        outcome = self.child.outcome_of(Request(method, url, body.encode(AS_TEXT), headers.copy))
        if isinstance(outcome, Answer):
            return self._answer(outcome)
        if outcome is None:
            return None
        self._pending[ticket := next(self._tickets)] = outcome
        return {"ticket": ticket}

    def _answer(self, answer: Answer) -> dict[str, Any]:
        ticket, kind = None, type(answer).__name__
        if answer.on_read_past_end or isinstance(answer, HeldAnswer | OpenStream):
            self._late[ticket := next(self._tickets)] = answer
        exchange = {name: getattr(answer.exchange, name) for name in _SENT_FIELDS}
        body = answer.exchange.body.decode(AS_TEXT)
        return {
            "ticket": ticket,
            "exchange": exchange,
            "body": body,
            "wait": answer.wait,
            "kind": kind,
            "has_an_end": bool(answer.on_read_past_end),
        }

    def _read(self, ticket: int) -> str | None:
        chunk: bytes | None = self._late[ticket].read()
        return None if chunk is None else chunk.decode(AS_TEXT)

    def _finish(
        self, ticket: int, status: int, headers: dict[str, str], body: str, read_to_end: bool, error: str
    ) -> None:
        pending = self._pending.pop(ticket)
        if not pending.finished:  # as the end of the test does
            pending.answered(status, headers)
            pending.chunks, pending.read_to_end = [body.encode(AS_TEXT)], read_to_end
            pending.finish(error)

    def _connection(self, host: str, port: str, is_websocket: bool) -> None:
        self.child.ask(lambda handler: handler.connection(host, port, is_websocket=is_websocket))
