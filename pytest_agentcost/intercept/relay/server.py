"""Listens on loopback from the first child until this process ends. Each child has a token of its own."""

import base64
import json
import os
import re
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import h11

from ...core.exchange import Exchange
from .. import threads, wire
from ..handler import Forwarding, Origin
from . import environment
from .calls import Call
from .child import Child, Refused
from .line import Line
from .outbound import Outbound
from .peer import HungUp, Peer
from .questions import Questions

_TARGET = re.compile(r"/(?P<token>\w+)\.(?P<server>\w+)(?P<rest>[/?].*)?")
_STARTING = threading.Lock()
# pytest-socket puts a subclass that raises in its place, and a test that only runs `git` must not fail for that.
_SOCKET: Any = next(kind for kind in socket.socket.__mro__ if kind.__module__ == "socket")


class _Relay:
    def __init__(self) -> None:
        self._listener = _SOCKET()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(socket.SOMAXCONN)
        self._listener.settimeout(None)
        self.address: tuple[str, int] = self._listener.getsockname()
        self._children: dict[str, Questions] = {}
        _in_a_thread(self._accept)

    def close(self) -> None:
        self._listener.close()

    def adopt(self, origin: Origin, program: str, outbound: Outbound) -> Child:
        child = Child(origin, "{}:{}".format(*self.address), program, outbound)
        self._children[child.token] = Questions(child, environment_for)
        return child

    def _accept(self) -> None:
        while self._listener.fileno() >= 0:
            with suppress(OSError):
                _in_a_thread(self._serve, _SOCKET(fileno=self._listener._accept()[0]))

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            try:
                with suppress(HungUp, OSError, h11.RemoteProtocolError):
                    connection.settimeout(None)
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    is_a_line = connection.recv(1, socket.MSG_PEEK) == b"{"
                    self._serve_line(connection) if is_a_line else self._serve_http(Peer(connection, h11.SERVER))
            finally:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # closing is not enough while a fork has a copy

    def _serve_line(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as lines:
            try:
                message = json.loads(lines.readline())
                questions = self._children[message["token"]]
            except (ValueError, KeyError, TypeError):  # a stranger, or a child that was killed as it wrote
                return
        connection.sendall(f"{json.dumps(questions.reply_to(message['verb'], message['arguments']))}\n".encode())

    def _serve_http(self, client: Peer) -> None:
        if not isinstance(head := client.receive(), h11.Request):
            return
        try:
            self._tunnel(client, head) if head.method == b"CONNECT" else self._call(client, head)
        except Refused as refused:
            client.send_bytes(wire.response_bytes(refused.as_response()))

    def _call(self, client: Peer, head: h11.Request) -> None:
        target = _TARGET.fullmatch(head.target.decode())
        child = self._child(target["token"]) if target else None
        if not (target and child and target["server"] in child.servers):
            return _turn_away(client, HTTPStatus.FORBIDDEN)
        Call(child, client, head, child.servers[target["server"]] + (target["rest"] or "/")).serve()

    def _tunnel(self, client: Peer, head: h11.Request) -> None:
        if (child := self._child(_proxy_password(head))) is None:
            return _turn_away(client, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
        url = urlsplit(f"https://{head.target.decode()}")
        child.check_way_to(url.hostname or "")
        try:
            server = child.outbound.tunnel(url)
        except OSError:
            return _turn_away(client, HTTPStatus.BAD_GATEWAY)
        with server:
            client.send(h11.Response(status_code=HTTPStatus.OK.value, reason="OK", headers=[]))
            client.splice(server)

    def _child(self, token: str) -> Child | None:
        return self._children[token].child if token in self._children else None


_relay: _Relay | None = None


def environment_for(
    origin: Origin, program: str, words: list[str], given: Mapping[str, str], folder: str
) -> dict[str, str]:
    """What to change in the environment of a program that is about to start."""
    child = _running().adopt(origin, program, Outbound.of(given, folder))
    return environment.changes(child, words, given, folder)


def line_for(origin: Origin) -> Line:
    relay = _running()
    return Line(relay.address, relay.adopt(origin, "python", Outbound()).token)


def _running() -> _Relay:
    global _relay
    with _STARTING:
        _relay = _relay or _Relay()
        return _relay


def _forget() -> None:
    """A fork that kept the socket open would leave its connections unanswered once this process has gone."""
    global _relay
    if _relay:
        _relay.close()
    _relay = None


def _in_a_thread(work: Callable[..., None], *arguments: object) -> None:
    """One that belongs to no test, and whose own connections are not intercepted."""

    def run() -> None:
        with Forwarding(None):
            threads.for_nobody(work)(*arguments)

    threads.for_nobody(threading.Thread(target=run, name="agentcost-relay", daemon=True).start)()


def _proxy_password(head: h11.Request) -> str:
    login = dict(head.headers).get(b"proxy-authorization", b"").rpartition(b" ")[2]
    with suppress(ValueError):
        return base64.b64decode(login).decode().partition(":")[2]
    return ""


def _turn_away(client: Peer, status: HTTPStatus) -> None:
    challenge = {"proxy-authenticate": 'Basic realm="pytest-agentcost"'}  # curl and git wait to be asked
    client.send_bytes(wire.response_bytes(Exchange("GET", "", status=status.value, headers=challenge)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
