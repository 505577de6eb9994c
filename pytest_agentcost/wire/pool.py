"""Keeps one copy of each message, however often a loop re-sends it."""

from collections.abc import Callable
from typing import Any

import xxhash

from . import jsontext


def is_part(value: object) -> bool:
    """Whether a request's top-level value is worth sharing whole."""
    return bool(value) and (isinstance(value, dict) or (isinstance(value, str) and len(value) > 80))


def is_part_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


class Pool:
    """Equal messages come back as the same object, so later stages can go by identity."""

    def __init__(self, clean: Callable[[Any], Any] = lambda value: value) -> None:
        self._clean = clean
        self._parts: dict[int, Any] = {}

    def read(self, body: bytes) -> dict[str, Any] | str | None:
        """A request body as a JSON object, else as text, else as nothing."""
        value = jsontext.parse(body) if body else None
        if isinstance(value, dict):
            return self.share(value)
        try:
            return self._clean(body.decode()) or None
        except UnicodeDecodeError:
            return None

    def share(self, body: dict[str, Any]) -> dict[str, Any]:
        shared = self._clean(
            {key: value for key, value in body.items() if not is_part(value) and not is_part_list(value)}
        )
        for key, value in body.items():
            if key not in shared:
                shared[key] = (
                    [self._part(key, item) for item in value] if is_part_list(value) else self._part(key, value)
                )
        return {key: shared[key] for key in body}

    def _part(self, key: str, value: Any) -> Any:
        digest = xxhash.xxh3_128_intdigest(jsontext.dump(value))
        if digest not in self._parts:
            # Cleaned under its key, which may be what marks it as a credential.
            self._parts[digest] = self._clean({key: value})[key]
        return self._parts[digest]
