"""YAML in and out, straight from libyaml's events.

This is several times faster than PyYAML's object layer, builds nothing but plain data whatever the tags say,
and can stop at a limit before a hostile file has been expanded.
"""

import base64
import io
import json
import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

from ..core.errors import InputError
from . import formatters, python_tags

# Its own view of the event and error classes: after pytester has purged sys.modules, a fresh `yaml` has other ones.
libyaml: Any = import_module("yaml._yaml")

MAX_DEPTH = 200
MAX_ALIASED = 2**30  # in characters, with each node counted as 100
_TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH} levels"
_NODE_WEIGHT = 100  # about what a small Python object takes
_ALIAS_FROM = 400  # characters; a shorter text is easier to read again than to look up
_WORDS: dict[str, Any] = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:(?P<whole>0|[1-9][0-9]{0,99})|[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?|\.(?:inf|nan))")
_TYPED_TAG = re.compile(r":(python/)?(int|long|float|bool|null|none)$")
_NUMBER_STARTS = frozenset("0123456789-+.")
# Quoted so that any YAML reader, of either version, takes them for text.
_LOOKS_TYPED = re.compile(r"[-+.0-9~=<]|(?i:null|true|false|yes|no|on|off|y|n|)$")
_ODD_BREAKS = "\x85\u2028\u2029"
# libyaml keeps a quoted text on one line, and we break it afterwards. This marks both its ends, and is in no text.
_QUOTED_MARK = secrets.token_hex(8)
_INDENTATION = re.compile(rb"(?: |[-?:] )*")
_NO_KEY = object()
_MAPPING_START = [libyaml.MappingStartEvent(None, None, True, flow_style=flow) for flow in (False, True)]
_SEQUENCE_START = [libyaml.SequenceStartEvent(None, None, True, flow_style=flow) for flow in (False, True)]
_MAPPING_END, _SEQUENCE_END = libyaml.MappingEndEvent(), libyaml.SequenceEndEvent()


class Flow(list[Any]):
    """A list to be written on one line."""


class FlowMap(dict[Any, Any]):
    """A mapping to be written on one line."""


class Block(str):
    """A text to be written as a literal block."""


class Quoted(str):
    """A text to be written in double quotes, a line for each of its own."""


def load(data: bytes) -> Any:
    try:
        return _build(libyaml.CParser(data).get_event)
    except (libyaml.ReaderError, libyaml.ScannerError, libyaml.ParserError) as error:
        if "nesting depth" in str(error):  # libyaml's own limit, met while it looked ahead
            raise InputError(_TOO_DEEP) from None
        mark = getattr(error, "problem_mark", None)
        problem = f"{getattr(error, 'problem', '')} at line {mark.line + 1}" if mark else str(error).partition("\n")[0]
        raise InputError(f"not valid YAML, perhaps cut short: {problem}") from None


def _build(next_event: Callable[[], Any]) -> Any:
    documents: list[Any] = []
    container: Any = documents
    key: Any = _NO_KEY
    stack: list[tuple[Any, Any, Any, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    weight = aliased = 0
    scalar, mapping, sequence = libyaml.ScalarEvent, libyaml.MappingStartEvent, libyaml.SequenceStartEvent
    while (event := next_event()) is not None:
        kind = type(event)
        if kind is scalar:
            value = event.value
            weight += len(value) + _NODE_WEIGHT
            if event.tag or (event.implicit[0] and (value in _WORDS or value[0] in _NUMBER_STARTS)):
                value = _typed(value, event.tag)
            if event.anchor:
                anchors[event.anchor] = value, len(event.value) + _NODE_WEIGHT
        elif kind is mapping or kind is sequence:
            stack.append((container, key, event, weight))
            if len(stack) > MAX_DEPTH:
                raise InputError(_TOO_DEEP)
            container, key, weight = {} if kind is mapping else [], _NO_KEY, weight + _NODE_WEIGHT
            continue
        elif kind is libyaml.MappingEndEvent or kind is libyaml.SequenceEndEvent:
            value = container
            container, key, start, weight_before = stack.pop()
            if start.tag and start.tag.startswith(python_tags.OBJECT):
                value = python_tags.plain(start.tag, value)
            if start.anchor:
                anchors[start.anchor] = value, weight - weight_before
        elif kind is libyaml.AliasEvent:
            if event.anchor not in anchors:
                raise InputError(
                    f"line {event.start_mark.line + 1} refers to *{event.anchor}, which is not defined before it"
                )
            value, size = anchors[event.anchor]
            weight, aliased = weight + size, aliased + size
            if aliased > MAX_ALIASED:
                raise InputError(f"aliases expand past the limit of {MAX_ALIASED >> 20} MB")
        else:
            continue
        if type(container) is list:
            container.append(value)
        elif key is _NO_KEY:
            if type(value) in (dict, list) or value in container:
                raise InputError(f"line {event.start_mark.line + 1} repeats or misuses the key {str(value)[:80]!r}")
            key = value
        else:
            container[key], key = value, _NO_KEY
    if len(documents) != 1:
        raise InputError("the file holds several YAML documents" if documents else "the file is empty")
    return documents[0]


def _typed(text: str, tag: str | None) -> Any:
    if tag and tag.endswith(("binary", "python/bytes")):
        return base64.b64decode(text)
    if tag and not _TYPED_TAG.search(tag):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return int(text) if number["whole"] else float(text.replace(".inf", "inf").replace(".nan", "nan"))
    return text


class Writer:
    """Writes the pieces of one document. With `aliases`, a long text that it has written before becomes an alias."""

    def __init__(self, *, aliases: bool = False) -> None:
        self._anchors: dict[str, str] | None = {} if aliases else None

    def dump(self, value: object) -> bytes:
        out = io.BytesIO()
        emit = libyaml.CEmitter(out, allow_unicode=True, width=-1).emit
        emit(libyaml.StreamStartEvent(encoding="utf-8"))
        emit(libyaml.DocumentStartEvent(explicit=False))
        self._emit(value, emit)
        emit(libyaml.DocumentEndEvent(explicit=False))
        emit(libyaml.StreamEndEvent())
        return _wrapped(out.getvalue().removesuffix(b"\n...\n").removesuffix(b"\n") + b"\n")

    def _emit(self, value: object, emit: Callable[[Any], None]) -> None:
        if isinstance(value, str):
            emit(self._long_text(value) if len(value) >= _ALIAS_FROM else _short_text(value))
        elif isinstance(value, dict):
            emit(_MAPPING_START[isinstance(value, FlowMap) and _fits_one_line(value)])
            for key, item in value.items():
                self._emit(key, emit)
                self._emit(item, emit)
            emit(_MAPPING_END)
        elif isinstance(value, list):
            emit(_SEQUENCE_START[isinstance(value, Flow)])
            for item in value:
                self._emit(item, emit)
            emit(_SEQUENCE_END)
        elif isinstance(value, bytes):
            encoded = base64.encodebytes(value).decode()
            emit(libyaml.ScalarEvent(None, "tag:yaml.org,2002:binary", (False, False), encoded, style="|"))
        else:
            emit(libyaml.ScalarEvent(None, None, (True, False), _spelling(value)))

    def _long_text(self, text: str) -> object:
        if self._anchors is None:
            return _text(text)
        if text in self._anchors:
            return libyaml.AliasEvent(self._anchors[text])
        self._anchors[text] = f"text{len(self._anchors) + 1}"
        return _text(text, self._anchors[text])


def on_one_line(text: str) -> bytes:
    """As a key or a value, for putting into a file that is otherwise left as it is."""
    written = Writer().dump([text]).removeprefix(b"- ").removesuffix(b"\n")
    return json.dumps(text, ensure_ascii=not text.isprintable()).encode() if b"\n" in written else written


def _text(text: str, anchor: str | None = None) -> object:
    style = _style(text)
    if style == '"':
        text = _QUOTED_MARK + text + _QUOTED_MARK
    return libyaml.ScalarEvent(anchor, None, (True, True), str(text), style=style)


_short_text = lru_cache(maxsize=512, typed=True)(_text)


def _style(text: str) -> str:
    if isinstance(text, Quoted) or _has_odd_break(text):
        return '"'
    if isinstance(text, Block):
        return "|"
    if "\n" in text:
        return "|" if formatters.survives_as_block(text) else '"'
    if ("#" in text or "{{" in text) and formatters.survives_as_block(text):  # a block is never wrapped
        return "|"
    return "'" if _LOOKS_TYPED.match(text) else ""


def _has_odd_break(text: str) -> bool:
    return not text.isascii() and any(map(text.__contains__, _ODD_BREAKS))


def _fits_one_line(value: object) -> bool:
    """Inside braces, yamlfix takes the quotes from a text that starts with `:` or `?`, and libyaml needs them."""
    if isinstance(value, dict | list):
        return all(map(_fits_one_line, [*value, *value.values()] if isinstance(value, dict) else value))
    return not (isinstance(value, str) and value.startswith((":", "?")))


def _wrapped(written: bytes) -> bytes:
    pieces = written.split(_QUOTED_MARK.encode())
    indentation = 0
    for at in range(1, len(pieces), 2):
        before = pieces[at - 1]
        if at == 1 or b"\n" in before:
            indentation = _INDENTATION.match(before.rpartition(b"\n")[2]).end() + 2  # type: ignore[union-attr]
        pieces[at] = _as_lines(pieces[at], indentation)
    return b"".join(pieces)


def _as_lines(quoted: bytes, indentation: int) -> bytes:
    """A backslash at the end of a line joins it to the next. Breaking before each `\\n` keeps leading spaces safe."""
    escapes_only = quoted.replace(b"\\\\", b"\0")  # so that the text `\n` is not taken for a line break
    return escapes_only.replace(b"\\n", b"\\\n" + b" " * indentation + b"\\n").replace(b"\0", b"\\\\")


def is_writable(value: object, depth: int = 10) -> bool:
    """Whether the value would come back from YAML as it went in."""
    if isinstance(value, str):
        return value.isascii() or not re.search("[\ud800-\udfff]", value)
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return depth < MAX_DEPTH and all(is_writable(item, depth + 1) for item in items)
    return True


def _spelling(value: object) -> str:
    if isinstance(value, float):
        text = repr(value).replace("inf", ".inf").replace("nan", ".nan")
        return text if "." in text else text.replace("e", ".0e")
    return "null" if value is None else str(value).lower()
