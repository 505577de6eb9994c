"""Intercepts `http.client`, and with it urllib, urllib3, requests, boto3 and httplib2.

A request is held back until it is whole. Then it is either sent as it was written, or answered from a socket that
exists only in memory. Either way the client's own code reads the response, retries and follows redirects.
"""

import http.client
import io
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from ..core import compression
from ..core.exchange import LEFT_OPEN, is_local
from . import keys, wire
from .handler import Answer, CurrentHandler, Forwarding, Handler, Outcome, PendingExchange, Request
from .late_answers import tell_read_timeout
from .patching import Patches

# The modules whose connections go to the host that they name, and the classes in each that define `connect`.
_CONNECTIONS = {
    "http.client": ("HTTPConnection", "HTTPSConnection"),
    "urllib3.connection": ("HTTPConnection", "HTTPSConnection"),
    "httplib2": ("HTTPConnectionWithTimeout", "HTTPSConnectionWithTimeout"),
}
_DEFAULT_PORTS = {"http": 80, "https": 443}


def patch(patches: Patches, current: CurrentHandler) -> None:
    def defer_connecting(names: tuple[str, ...], module: ModuleType) -> None:
        for name in names:
            if "connect" in vars(kind := _real(getattr(module, name, object))):
                patches.wrap(kind, "connect", partial(_deferring, current))

    patches.wrap(_real(http.client.HTTPConnection), "putrequest", partial(_holding_back, current))
    for module, names in _CONNECTIONS.items():
        patches.on_import(module, partial(defer_connecting, names))


def _real(kind: Any) -> Any:
    """While a vcrpy cassette is open, the name stands for its stub, which sends through the real class."""
    return getattr(kind, "_baseclass", kind)


def _deferring(current: CurrentHandler, connect: Callable[..., None]) -> Callable[..., None]:
    def connect_later(connection: Any) -> None:
        handler = current()
        if handler is None or not handler.may_answer or _has_its_own_way(connection):
            return connect(connection)
        if hasattr(connection, "is_verified"):  # or urllib3 warns; a real connection is verified when it is made
            connection.is_verified = True
        else:
            connection.sock = _NotYetConnected(connection)

    return connect_later


def _holding_back(current: CurrentHandler, putrequest: Callable[..., None]) -> Callable[..., None]:
    def begin_request(connection: Any, method: str, target: str, *args: Any, **kwargs: Any) -> None:
        putrequest(connection, method, target, *args, **kwargs)
        if (handler := current()) and not _has_its_own_way(connection):
            _HeldRequest(connection, handler, method, target)

    return begin_request


def _has_its_own_way(connection: Any) -> bool:
    """Such as Docker's, which calls its Unix socket localhost."""
    home = type(connection).connect.__module__
    return home != __name__ and home not in _CONNECTIONS and is_local(connection.host)


def _url_of(connection: Any, target: str) -> str:
    if "://" in target.partition("?")[0] and not target.startswith("/"):  # sent to a proxy
        return target
    tunnelled = connection._tunnel_host
    host, port = (tunnelled, connection._tunnel_port) if tunnelled else (connection.host, connection.port)
    scheme = "https" if tunnelled or connection.default_port == _DEFAULT_PORTS["https"] else "http"
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    return f"{scheme}://{host}{'' if port in (None, _DEFAULT_PORTS[scheme]) else f':{port}'}{target}"


class _HeldRequest:
    """Stands in for one connection's `send` and `getresponse`, for one request."""

    def __init__(self, connection: Any, handler: Handler, method: str, target: str) -> None:
        self._connection, self._handler = connection, handler
        self._method, self._url = method.upper(), _url_of(connection, target)
        self._head, self._body = b"", bytearray()
        self._headers: dict[str, str] = {}
        self._outcome: Outcome = None
        connection.send, connection.getresponse = self._send, self._getresponse
        if hasattr(connection, "_expect_header_set"):  # botocore would wait on the socket before sending the body
            connection._expect_header_set = False

    def _send(self, data: Any) -> None:
        data = data.read() if hasattr(data, "read") else data
        for piece in [data] if isinstance(data, bytes | bytearray | memoryview | str) else data:
            self._body += piece.encode("latin-1") if isinstance(piece, str) else piece
        if not self._head and wire.END_OF_HEAD in self._body:
            head, _, self._body = self._body.partition(wire.END_OF_HEAD)
            self._head = keys.restored(head.decode("latin-1")).encode("latin-1")
            self._headers = wire.headers_of(self._head)
        # Settled here if it can be, since clients expect a failure to connect while they are sending.
        if self._head and self._is_whole():
            self._settle()

    def _is_whole(self) -> bool:
        length = self._headers.get("content-length", "0" if self._method in ("GET", "HEAD") else "")
        return not wire.is_chunked(self._headers) and length.isdigit() and len(self._body) >= int(length)

    def _settle(self) -> None:
        connection = self._connection
        del connection.send
        body = bytes(self._body)
        if wire.is_chunked(self._headers):
            body, _ = wire.without_chunking(body)
        body = compression.decoded(body, self._headers.get("content-encoding", ""))
        try:
            request = Request(self._method, keys.restored(self._url), body, self._headers.copy)
            self._outcome = self._handler.request(request)
            if isinstance(self._outcome, Answer):
                self._answer(self._outcome.ready())
            else:
                self._forward(self._outcome)
        except BaseException:
            del connection.getresponse
            connection.close()
            raise

    def _answer(self, answer: Answer) -> None:
        if answer.exchange.was_never_sent:
            raise ConnectionRefusedError(f"as recorded: {answer.exchange.error}")
        if answer.wait:
            time.sleep(answer.wait)
        if self._connection.sock:
            self._connection.sock.close()
        self._connection.sock = _RecordedSocket(answer)

    def _forward(self, pending: PendingExchange | None) -> None:
        with Forwarding(pending):
            try:
                if self._connection.sock is None or isinstance(self._connection.sock, _NotYetConnected):
                    self._connection.connect()
            except Exception:
                if pending:
                    pending.finish("ConnectError")
                raise
            self._connection.send(self._head + wire.END_OF_HEAD + self._body)

    def _getresponse(self, *args: Any, **kwargs: Any) -> Any:
        connection = self._connection
        if "send" in vars(connection):
            self._settle()
        del connection.getresponse
        if isinstance(self._outcome, Answer):
            tell_read_timeout(
                self._outcome, connection.timeout if isinstance(connection.timeout, int | float) else None
            )
        if not isinstance(pending := self._outcome, PendingExchange):
            return connection.getresponse(*args, **kwargs)
        with pending:
            response = connection.getresponse(*args, **kwargs)
        _watch(response, pending)
        return response


class _NotYetConnected:
    """For code that connects ahead of its request in order to set the socket up."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def settimeout(self, seconds: float | None) -> None:
        self._connection.timeout = seconds

    def setsockopt(self, *args: object) -> None:
        pass

    close = setsockopt


class _RecordedSocket(io.RawIOBase):
    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._unread = io.BytesIO(wire.response_bytes(answer.exchange) if answer.exchange.status else b"")

    def makefile(self, *args: object, **kwargs: object) -> io.BufferedReader:
        return io.BufferedReader(_RecordedSocket(self._answer))

    def settimeout(self, seconds: object) -> None:
        pass

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._unread.readinto(buffer):
            return size
        if self._answer.on_read_past_end:
            self._answer.on_read_past_end()
        if "Timeout" in self._answer.exchange.error:
            raise TimeoutError("timed out, as recorded")
        return io.BytesIO(wire.LAST_CHUNK if self._answer.exchange.error == LEFT_OPEN else b"").readinto(buffer)


def _watch(response: Any, pending: PendingExchange) -> None:
    raw = getattr(response, "_original_response", None) or response  # urllib3 wraps it
    pending.answered(raw.status, {name: ", ".join(raw.msg.get_all(name)) for name in raw.msg})
    if raw.fp is None:  # urllib3 has read it already
        pending.chunks.append(getattr(response, "data", None) or b"")
        pending.read_to_end = True
        pending.finish()
    elif raw.length == 0:
        pending.read_to_end = True
        pending.finish()
    else:
        raw.fp = _Tee(raw.fp, pending, raw.chunked, raw.length)


class _Tee:
    """A response's view of its socket. `http.client` closes it at the end of the body."""

    def __init__(self, file: Any, pending: PendingExchange, is_chunked: bool, length: int | None) -> None:
        self._file, self._pending = file, pending
        self._is_chunked, self._length = is_chunked, length
        self._met_end = False
        pending.unwrap = self._unwrap
        self.read, self.read1, self.readline = (partial(self._read, name) for name in ("read", "read1", "readline"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._pending.finish()
        self._file.close()

    def _read(self, method: str, size: int = -1) -> bytes:
        with self._pending:
            data: bytes = getattr(self._file, method)(size)
        self._pending.chunks.append(data)
        self._met_end |= size != 0 and (not data or (method == "read" and len(data) != size))
        return data

    def _unwrap(self, pending: PendingExchange) -> None:
        body = b"".join(pending.chunks)
        if self._is_chunked:
            body, pending.read_to_end = wire.without_chunking(body)
        else:
            pending.read_to_end = self._met_end if self._length is None else len(body) >= self._length
        pending.chunks = [body]
        if self._met_end and not pending.read_to_end:
            pending.exchange.error = pending.exchange.error or "RemoteProtocolError"
