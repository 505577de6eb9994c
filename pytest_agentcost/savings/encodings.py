"""Text that takes more tokens than what it says."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from ..core import jsontext

_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]++|\\.)*+")|\s+')
# An escaped backslash is matched so that it starts no escape. Those of ASCII characters may be needed.
_ESCAPES = re.compile(r"\\\\|((?:\\u(?!00[0-9])[0-9a-fA-F]{4})+)")
_LONG_RUN = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}={0,2}")
_LEAST_ALPHABET = 40  # different characters in it; hex and gene sequences have fewer
_NOTE = "[omitted]"


class Encoding(NamedTuple):
    kind: str
    advice: str
    rewrite: Callable[[str], str]
    removes_content: bool = False


def _compact(text: str) -> str:
    is_indented_json = "\n " in text or "\n\t" in text
    is_indented_json = is_indented_json and isinstance(jsontext.parse(text), dict | list)
    return _STRING_OR_SPACE.sub(r"\1", text) if is_indented_json else text


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)


def _without_base64(text: str) -> str:
    return _LONG_RUN.sub(lambda run: _NOTE if len(set(run[0])) >= _LEAST_ALPHABET else run[0], text)


ENCODINGS = [
    Encoding("indentation", 'write JSON with no indentation: separators=(",", ":")', _compact),
    Encoding("escapes", "write letters as they are, not as \\u escapes: ensure_ascii=False", _unescaped),
    Encoding("base64", "leave out the base64 text", _without_base64, removes_content=True),
]
