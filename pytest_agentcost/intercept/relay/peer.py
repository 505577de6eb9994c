"""One end of an HTTP/1.1 connection, on a blocking socket."""

import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import h11

_READ_SIZE = 2**16
_LARGEST_HEAD = 2**20
_GLANCE_SECONDS = 0.02  # how soon a child that hangs up on a silent server is noticed


class HungUp(Exception):
    """The child no longer waits for its response."""


class Peer:
    def __init__(self, connection: socket.socket, role: Any, *, on_behalf_of: "Peer | None" = None) -> None:
        self.socket = connection
        self.http = h11.Connection(role, max_incomplete_event_size=_LARGEST_HEAD)
        self._on_behalf_of = on_behalf_of

    def send(self, *events: Any) -> None:
        self.send_bytes(b"".join(self.http.send(event) or b"" for event in events))

    def send_bytes(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except OSError:
            if self.http.our_role is h11.SERVER:
                raise HungUp from None
            raise

    def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self._read())
        return event

    def response(self) -> h11.Response:
        while not isinstance(event := self.receive(), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise ConnectionError("the server closed the connection")
        return event

    def body(self) -> Iterator[bytes]:
        while isinstance(event := self.receive(), h11.Data):
            yield bytes(event.data)

    def hangs_up_within(self, seconds: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            try:
                return bool(selector.select(seconds)) and not self.socket.recv(_READ_SIZE)
            except OSError:
                return True

    def splice(self, server: socket.socket) -> None:
        """Passes bytes both ways, unread, until the server has no more."""
        server.settimeout(None)
        server.sendall(self.http.trailing_data[0])
        threading.Thread(target=_pour, args=(self.socket, server), name="agentcost-tunnel", daemon=True).start()
        _pour(server, self.socket)

    def _read(self) -> bytes:
        if self._on_behalf_of is None:
            return self.socket.recv(_READ_SIZE)
        self.socket.settimeout(_GLANCE_SECONDS)
        while True:
            with suppress(TimeoutError):
                return self.socket.recv(_READ_SIZE)
            if self._on_behalf_of.hangs_up_within(0):
                raise HungUp


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_READ_SIZE):
            sink.sendall(data)
    with suppress(OSError):
        socket.socket.shutdown(sink, socket.SHUT_WR)  # an SSLSocket's own would stop decrypting what still comes
