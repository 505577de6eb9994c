"""Takes secrets out of exchanges. Today's requests get the same treatment, so redaction is never drift."""

import base64
import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core import compression, jsontext, streams
from ..core.errors import InputError
from ..core.exchange import Exchange
from ..core.masks import ANY_MASK, MASK
from ..core.pool import is_part, is_part_list
from ..providers.gateways import USAGE_HEADERS
from .secret_values import is_secret_setting, without_scheme
from .secrets import Secrets, mask

# Of the response. For the request's, see providers/request_headers.py.
_KEPT_HEADERS = {
    *("content-type", "content-disposition", "location", "link", "etag", "last-modified", "x-should-retry"),
    *(
        "x-amzn-errortype",
        "x-goog-upload-status",
        "x-goog-upload-url",
        "x-litellm-response-cost",
        "mcp-protocol-version",
        "www-authenticate",
        "x-total-count",
    ),
    *USAGE_HEADERS,
}
_MASKED_HEADERS = ("mcp-session-id",)  # a client only needs it to be there
# Encrypted reasoning and media: nothing is guessed at inside them.
_OPAQUE_FIELDS = {
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "encrypted_index",
    "redactedContent",
}
_BLOB_FIELDS = {"data", "bytes", "embedding", "base64"}
_BLOB = re.compile(r"[\w+/=-]{200}")
# Fields in which a stream delivers text bit by bit.
_STREAMED_FIELDS = {
    "text",
    "content",
    "delta",
    "partial_json",
    "arguments",
    "input",
    "thinking",
    "reasoning",
    "reasoning_content",
}
# Fields that tell one text of a stream from another.
_PLACE_FIELDS = ("index", "output_index", "content_index", "contentBlockIndex")
_PRICED_FIELDS = ("model", "modelVersion")


class Redactor:
    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self._parts: dict[int, tuple[Any, Any]] = {}

    def exchange(self, exchange: Exchange) -> Exchange:
        body = self.body(exchange.body)
        request: Any = exchange.request
        if isinstance(request, dict):
            request = {name: self._top_level(name, value) for name, value in request.items()}
        else:
            request = self.value(request)
        untouched = request == exchange.request
        return replace(
            exchange,
            url=self.url(exchange.url),
            request=exchange.request if untouched else request,
            # A digest of text that held a secret would let someone test guesses at it.
            digest=exchange.digest if untouched else "",
            headers=self._headers(exchange),
            body=body,
            request_headers=self.request_headers(exchange.request_headers),
        )

    def request_headers(self, kept: dict[str, str] | None) -> dict[str, str] | None:
        return kept and {name: self.secrets.masked(value, known_only=True) for name, value in kept.items()}

    def url(self, url: str) -> str:
        scheme, host, rest = re.fullmatch(r"(\w+://)?(?:[^/?#]*@)?([^/?#]*)(.*)", url, re.DOTALL).groups("")  # type: ignore[union-attr]
        return self.secrets.masked_query(scheme + host + rest, keep=len(scheme + host))

    def value(self, value: Any, field: str = "", *, streamed: bool = False) -> Any:
        """Any JSON value; text at the top is a form or some other body."""
        if isinstance(value, str):
            return self._string(value, field, streamed)
        if isinstance(value, dict):
            return self._object(value, streamed)
        if isinstance(value, list) and not set(map(type, value)) <= {int, float}:
            return [self.value(item, field or "item", streamed=streamed) for item in value]
        return value

    def body(self, body: bytes) -> bytes:
        if streams.is_framed(body):
            return self._frames(body)
        if body.startswith(compression.GZIP_MAGIC):  # an archive, as opposed to an encoded body
            with suppress(InputError):
                inner = compression.decompress(body, "gzip")
                cleaned = self._text(inner)
                return body if cleaned == inner else gzip.compress(cleaned, mtime=0)
        if body.lstrip()[:1] in (b"{", b"[") and (whole := jsontext.parse(body)) is not None:
            value = self._documents(whole) if _is_stream_as_list(whole) else self.value(whole)
            return body if value == whole else jsontext.dump(value)
        return self._events(body) if re.match(rb"\s*(data|event|id|retry)?:", body) else self._text(body)

    def _headers(self, exchange: Exchange) -> dict[str, str]:
        kept = _KEPT_HEADERS | {"content-length"} if exchange.method == "HEAD" else _KEPT_HEADERS
        headers = {name: self.secrets.masked_query(value) for name, value in exchange.headers.items() if name in kept}
        return headers | {name: MASK for name in _MASKED_HEADERS if name in exchange.headers}

    def _object(self, value: dict[str, Any], streamed: bool) -> dict[str, Any]:
        known = self.secrets.values
        return {
            self.secrets.mask_for(name) if name in known else name: self.value(
                item, _label(value) if name in ("value", "Value") else name, streamed=streamed
            )
            for name, item in value.items()
        }

    def _string(self, value: str, field: str, streamed: bool) -> str:
        if not value or field in _PRICED_FIELDS:
            return value
        if not field:
            return self.secrets.masked_query(value)
        if field in _OPAQUE_FIELDS or (field in _BLOB_FIELDS and _BLOB.match(value)):
            return self.secrets.masked(value, known_only=True)
        if is_secret_setting(field, value) and not ANY_MASK.fullmatch(without_scheme(value)):
            secret = without_scheme(value)
            self.secrets.learn_from_data(secret)
            return value.removesuffix(secret) + self.secrets.mask_for(secret)
        return self.secrets.masked(value, fragment=streamed and field in _STREAMED_FIELDS)

    def _events(self, body: bytes) -> bytes:
        lines = body.splitlines(keepends=True)
        events = [jsontext.parse(line[5:]) if line.startswith(b"data:") else None for line in lines]
        for at, (event, cleaned) in enumerate(zip(events, self._documents(events), strict=True)):
            if event is None:
                lines[at] = self._text(lines[at])
            elif cleaned != event:
                lines[at] = b"data: " + jsontext.dump(cleaned) + lines[at][len(lines[at].rstrip()) :]
        return b"".join(lines)

    def _text(self, data: bytes) -> bytes:
        text = data.decode(errors="surrogateescape")
        is_form = re.match(r"[\w.-]+=\S*$", text)
        return (self.secrets.masked_query if is_form else self.secrets.masked)(text).encode(errors="surrogateescape")

    def _top_level(self, name: str, value: Any) -> Any:
        if is_part_list(value):
            return [self._part(name, item) for item in value]
        return self._part(name, value) if is_part(value) else self.value(value, name)

    def _part(self, name: str, part: Any) -> Any:
        """Once for each shared message; an untouched one stays the same object."""
        if id(part) not in self._parts:
            cleaned = self.value(part, name)
            self._parts[id(part)] = part, part if cleaned == part else cleaned
        return self._parts[id(part)][1]

    def _frames(self, body: bytes) -> bytes:
        frames = list(streams.read_frames(body))
        outers = [jsontext.parse(frame.payload) for frame in frames]
        inners = [streams.unwrap_chunk(outer) for outer in outers]
        events = [jsontext.parse(inner) if inner else outer for outer, inner in zip(outers, inners, strict=True)]
        written = []
        for frame, inner, event, cleaned in zip(frames, inners, events, self._documents(events), strict=True):
            payload = self._text(frame.payload) if event is None else frame.payload
            if cleaned != event:
                payload = jsontext.dump(
                    {"bytes": base64.b64encode(jsontext.dump(cleaned)).decode()} if inner else cleaned
                )
            written.append(streams.write_frame(frame._replace(payload=payload)))
        return b"".join(written)

    def _documents(self, documents: list[Any]) -> list[Any]:
        """A stream's events, where a secret may be split between any number of them."""
        joined = [_copy(document) for document in documents]
        places: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        for document in joined:
            event_type = str(document.get("type")) if isinstance(document, dict) else ""
            for holder, name, place in _streamed_texts(document, event_type):
                places[name, place].append(holder)
        for (name, _), holders in places.items():
            pieces = [holder[name] for holder in holders]
            # Also apart, below: joining may glue a key to the word before it.
            masked = mask(pieces, self.secrets.spans("".join(pieces)), self.secrets.mask_for)
            for holder, piece in zip(holders, masked, strict=True):
                holder[name] = piece
        return [self.value(document, "item", streamed=True) for document in joined]


def _label(pair: dict[str, Any]) -> str:
    """What names the value in `{"name": "DB_PASSWORD", "value": ...}`."""
    labels = (pair.get(field) for field in ("name", "Name", "key", "Key"))
    return next((label for label in labels if isinstance(label, str) and label), "value")


def _is_stream_as_list(value: Any) -> bool:
    """Gemini streams a JSON array unless it is asked for events."""
    return is_part_list(value) and "candidates" in value[0]


def _copy(value: Any) -> Any:
    return jsontext.parse(jsontext.dump(value))


def _streamed_texts(value: Any, place: str) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each piece of text: the object that holds it, its field, and which of the stream's texts it belongs to."""
    if isinstance(value, dict):
        place += "".join(f" {value[name]}" for name in _PLACE_FIELDS if value.get(name))
        for name, item in value.items():
            if not isinstance(item, str):
                yield from _streamed_texts(item, place)
            elif name in _STREAMED_FIELDS:
                yield value, name, place
    elif isinstance(value, list):
        for item in value:
            yield from _streamed_texts(item, place)
