"""A baseline's text cut into one paragraph for each entry, so that entries can be read or moved one at a time."""

import re
from itertools import pairwise
from typing import NamedTuple

from ..cassette import yamltext
from ..core.errors import InputError
from . import entries
from .summary import RunSummary

_TESTS = re.compile(rb"(?m)^tests:.*\n(?:[ \t\r]*\n)*")
_INDENTATION = re.compile(rb"(?m)^( +)[^\s#]")
_TOP_LEVEL = re.compile(rb"\n[^\s#]")
# After any comments: a key on a line of its own, or YAML's `? key` form for a long one.
_KEY = re.compile(rb"(?s)((?: *#[^\n]*\n)*( +))(?:\? .*?\n\2:|[^\n]*:(?=[ \t]*(\r?\n)))")
_LONGEST_SIMPLE_KEY = 1000  # YAML allows 1,024 characters


class Layout(NamedTuple):
    head: bytes
    paragraphs: list[bytes]
    tail: bytes


def split(text: bytes) -> Layout:
    if not (tests := _TESTS.search(text)):
        return Layout(text, [], b"")
    after = _TOP_LEVEL.search(text, tests.end() - 1)
    end = after.start() + 1 if after else len(text)
    if not (indented := _INDENTATION.search(text, tests.end(), end)):
        return Layout(text[:end], [], text[end:])
    opening = re.compile(rb"\n(?: *#.*\n)*%b[^\s:#]" % indented[1])
    starts = [found.start() + 1 for found in opening.finditer(text, tests.end() - 1, end)] or [end]
    return Layout(text[: starts[0]], [text[start:stop] for start, stop in pairwise([*starts, end])], text[end:])


def read(paragraph: bytes) -> tuple[str, RunSummary]:
    ((key, entry),) = yamltext.load(paragraph).items()
    return str(key), entries.from_data(entry)


def with_key(paragraph: bytes, key: str) -> bytes:
    if not (found := _KEY.match(paragraph)):
        raise InputError("an entry is not laid out as a paragraph under its key")
    written = yamltext.on_one_line(key)
    if found[3] is None or len(written) > _LONGEST_SIMPLE_KEY:
        written = b"? " + written + (b"\r\n" if b"\r\n" in paragraph else b"\n") + found[2]
    return found[1] + written + b":" + paragraph[found.end() :]
