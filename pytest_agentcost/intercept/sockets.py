"""Watches the ways round the HTTP clients: raw sockets and WebSockets."""

import socket
from collections.abc import Callable
from functools import partial
from typing import Any

from .callers import is_called_from
from .handler import CurrentHandler
from .patching import Patches

_WEBSOCKET_PACKAGES = ("websockets", "websocket", "httpx_ws")
_allowed: set[str] = set()  # what the hosts that a handler let through resolved to


def patch(patches: Patches, current: CurrentHandler) -> None:
    _allowed.clear()
    for name in ("connect", "connect_ex"):
        patches.wrap(socket.socket, name, partial(_connecting, current))
    patches.wrap(socket, "getaddrinfo", partial(_looking_up, current))


def _ask(current: CurrentHandler, host: Any, port: object) -> None:
    host = host.decode() if isinstance(host, bytes) else str(host or "")
    if (handler := current()) and host not in _allowed:
        handler.connection(host, port, is_websocket=is_called_from(_WEBSOCKET_PACKAGES))


def _connecting(current: CurrentHandler, connect: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(sock: socket.socket, address: Any) -> Any:
        # Connecting a datagram socket sends nothing.
        if sock.family in (socket.AF_INET, socket.AF_INET6) and sock.type != socket.SOCK_DGRAM:
            _ask(current, *address[:2])
        return connect(sock, address)

    return guarded


def _looking_up(current: CurrentHandler, getaddrinfo: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        if port:  # with none, it is only a question about a name
            _ask(current, host, port)
        found = getaddrinfo(host, port, *args, **kwargs)
        _allowed.update(entry[4][0] for entry in found if port and entry[4][0] != host)
        return found

    return guarded
