"""Whether a server on this machine is listening."""

import errno
import select
import socket
from contextlib import suppress
from http.client import HTTP_PORT, HTTPS_PORT
from urllib.parse import urlsplit

from ..intercept.handler import Forwarding

_PROBE_SECONDS = 1


def is_up(url: str) -> bool:
    """With sockets that do not block, as this may run in an event loop. On loopback the answer comes at once."""
    parts = urlsplit(url)
    port = parts.port or (HTTPS_PORT if parts.scheme == "https" else HTTP_PORT)
    with suppress(OSError), Forwarding(None):
        for family, kind, _, _, place in socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_STREAM):
            with socket.socket(family, kind) as probe:
                probe.setblocking(False)
                is_under_way = probe.connect_ex(place) in (0, errno.EINPROGRESS, errno.EWOULDBLOCK)
                is_settled = is_under_way and select.select([], [probe], [], _PROBE_SECONDS)[1]
                if is_settled and not probe.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                    return True
    return False
