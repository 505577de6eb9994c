"""HTTP/1.1 as bytes, for the clients that are intercepted under their own parsers."""

import http.client
import io
from contextlib import suppress

from ..core.exchange import Exchange

END_OF_HEAD, LAST_CHUNK = b"\r\n\r\n", b"0\r\n\r\n"
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection")


def response_bytes(exchange: Exchange) -> bytes:
    """One that was broken off lacks its last chunk, so that the client's own parser notices."""
    body = exchange.body
    headers = {name: value for name, value in exchange.headers.items() if name not in _FRAMING_HEADERS}
    if exchange.error:
        headers["transfer-encoding"] = "chunked"
        body = chunked(body) if body else b""
    else:
        stated = exchange.headers.get("content-length") if exchange.method == "HEAD" else None
        headers["content-length"] = stated or str(len(body))
    status = f"HTTP/1.1 {exchange.status} {http.client.responses.get(exchange.status, '')}"
    lines = [status, *(f"{name}: {' '.join(value.split())}" for name, value in headers.items()), "connection: close"]
    return "\r\n".join(lines).encode("latin-1", errors="replace") + END_OF_HEAD + body


def chunked(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def headers_of(head: bytes) -> dict[str, str]:
    """In lower case, from a request's or a response's first line and header lines."""
    headers: dict[str, str] = {}
    for line in head.decode("latin-1").split("\r\n")[1:]:
        name, _, value = line.partition(":")
        name, value = name.lower(), value.strip()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def is_chunked(headers: dict[str, str]) -> bool:
    return "chunked" in headers.get("transfer-encoding", "").lower()


def without_chunking(body: bytes) -> tuple[bytes, bool]:
    """As much of the content as arrived, and whether that is all of it."""
    reader, pieces = io.BytesIO(body), []
    with suppress(ValueError):
        while size := int(reader.readline().partition(b";")[0], 16):
            pieces.append(reader.read(size))
            reader.readline()
        return b"".join(pieces), True
    return b"".join(pieces), False
