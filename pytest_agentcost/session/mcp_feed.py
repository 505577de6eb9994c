"""One replayed MCP event stream, which gives each message when its client is ready for it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from ..core import jsonrpc
from ..core.jsonrpc import Message


class Feed:
    def __init__(self, opening: bytes = b"", *, is_endless: bool) -> None:
        self._opening = opening
        self._is_endless = is_endless
        self._lock = threading.Lock()
        self._answers: list[deque[Message]] = []
        self._asked: set[str] = set()  # the server's own requests that the client has yet to answer, by id
        self._unanswered: dict[str, tuple[float, Callable[[], None]]] = {}

    def add(self, messages: Iterable[Message]) -> None:
        with self._lock:
            self._answers.append(deque(messages))

    def leave_unanswered(self, request_id: object, seconds: float, on_outwaited: Callable[[], None]) -> None:
        """The stream ends if the client is still waiting for this request after so long."""
        with self._lock:
            self._unanswered[str(request_id)] = time.perf_counter() + seconds, on_outwaited

    def hear(self, message: Message) -> None:
        """A client's notification, or its response to the server."""
        with self._lock:
            if jsonrpc.is_response(message):
                self._asked.discard(str(message.get("id")))
            elif message["method"] == "notifications/cancelled":
                self._unanswered.pop(str(jsonrpc.params_of(message).get("requestId")), None)

    def read(self) -> bytes | None:
        with self._lock:
            due, self._opening = self._opening + b"".join(map(self._due_of, self._answers)), b""
            self._answers = [messages for messages in self._answers if messages]
            if due:
                return due
            for limit, on_outwaited in self._unanswered.values():
                if time.perf_counter() > limit:
                    on_outwaited()
                    return None
            return b"" if self._is_endless or self._answers or self._unanswered else None

    def _due_of(self, messages: deque[Message]) -> bytes:
        """A tool that asks its client something, such as a model's reply, goes on only when it has that."""
        events = []
        while messages and not self._asked:
            message = messages.popleft()
            events.append(jsonrpc.as_event(message))
            if jsonrpc.is_request(message):
                self._asked.add(str(message["id"]))
        return b"".join(events)
