"""Test ids as their authors wrote them."""

import re

from ..core.formatting import plain

_ESCAPE = re.compile(r"\\\\|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U000[0-9a-f]{5}")


def readable(id: str) -> str:
    """pytest escapes each letter of a parameter that is not ASCII. A command needs them left so."""
    name, bracket, parameters = id.partition("[")
    return plain(name + bracket + _ESCAPE.sub(_letter, parameters))


def _letter(escape: re.Match[str]) -> str:
    letter = chr(int(escape[0][2:] or "0", 16))
    return letter if letter.isprintable() and not letter.isascii() else escape[0]
