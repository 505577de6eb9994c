"""Packs the vectors in an embedding reply, which nobody reviews, with no loss of any digit."""

import base64
import re
import struct
import zlib
from contextlib import suppress

from ..core import compression, jsontext
from ..core.errors import InputError

_VECTOR = re.compile(rb"\[[-+.,\deE\s]{500,}\]")
_PLACE = re.compile(rb"<vector (\d+)>")
_FLOAT_BYTES = 4


def taken_out(body: bytes) -> tuple[bytes, list[str]]:
    """The body with a numbered mark for each distinct vector, and those vectors."""
    if body.lstrip()[:1] not in (b"{", b"[") or _PLACE.search(body):
        return body, []
    numbers: dict[bytes, int] = {}
    rest = _VECTOR.sub(lambda found: b"<vector %d>" % numbers.setdefault(found[0], len(numbers) + 1), body)
    return rest, list(map(_packed, numbers))


def put_back(body: bytes, vectors: list[str]) -> bytes:
    size = 0

    def vector_at(place: re.Match[bytes]) -> bytes:
        nonlocal size
        vector = _unpacked(vectors[int(place[1]) - 1])
        if (size := size + len(vector)) > compression.MAX_BYTES:
            raise InputError(f"a body's vectors expand past the limit of {compression.MAX_BYTES >> 20} MB")
        return vector

    return _PLACE.sub(vector_at, body)


def _packed(text: bytes) -> str:
    values = jsontext.parse(text)
    with suppress(TypeError, OverflowError):
        layout = f"<{len(values)}f"
        floats = struct.pack(layout, *values)
        if set(map(type, values)) == {float} and list(struct.unpack(layout, floats)) == values:
            return f"float32:{base64.b64encode(floats).decode()}"
    return f"deflate:{base64.b64encode(zlib.compress(text)).decode()}"


def _unpacked(vector: str) -> bytes:
    kind, _, encoded = vector.partition(":")
    data = base64.b64decode(encoded)
    if kind == "deflate":
        return compression.decompress(data, "deflate")
    return jsontext.dump(struct.unpack(f"<{len(data) // _FLOAT_BYTES}f", data[: len(data) - len(data) % _FLOAT_BYTES]))
