"""Notices when cases that are named by position (`case0`, `case1`) have moved, and so got each other's cassettes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pytest

from ..cassette import format as cassette_format
from ..cassette.naming import file_name
from ..core import volatile
from ..core.errors import InputError, Violation
from ..core.messages import Prompt
from ..measure.run import Run
from ..measure.transcript import Transcript
from .marker import SIBLINGS
from .naming import classes_of, stable_name

MOVED_CASE = "moved_case"
_TELLING_LENGTH = 6  # characters; a shorter text may be in a request by chance
_DEEPEST, _FURTHEST_MOVE = 4, 8
_NUMBERED = re.compile(r"(?<=[\[-])([A-Za-z_]+)(\d+)(?=[-\]])")
_COUNTING_WORDS = ("case", "test", "example", "sample", "scenario", "row", "item")


def moved_case(item: pytest.Item, run: Run, cassette: Path | None) -> list[Violation]:
    first = next(iter(run.calls), None)
    if not (first and first.recorded and _positions(item, item.name)):
        return []
    today, recorded = _content(first.prompt), _content(first.recorded.prompt)
    if not (today and recorded) or today == recorded:
        return []
    if owner := _recorded_for(item, today, recorded):
        what = f"the cassette of {item.name} was recorded for what is now {owner.name}"
    elif cassette and (holder := _holder_of(today, item, cassette)):
        what = f"the recording for what is now {item.name} is the cassette of {holder}"
    else:
        return []
    return [Violation(MOVED_CASE, f"the cases have moved: {what}")]


def opens_with(cassette: Path, prompt: Prompt) -> bool:
    """Volatile values aside."""
    return _opening(cassette, cassette.stat().st_mtime_ns) == hash(_content(prompt))


def _positions(item: pytest.Item, name: str) -> list[re.Match[str]]:
    """pytest numbers a value that has no name of its own after its parameter. Some suites' own ids only count, too."""
    words = [*_parameters(item), *_COUNTING_WORDS]
    return [found for found in _NUMBERED.finditer(name) if found[1] in words or found[1].lower().strip("_") in words]


def _recorded_for(item: pytest.Item, today: str, recorded: str) -> pytest.Item | None:
    """The case whose parameters the recorded request quotes, in place of this one's."""
    if not any(text in today and text not in recorded for text in _parameter_texts(item)):
        return None
    for other in item.stash.get(SIBLINGS, ()):
        if any(text in recorded and text not in today for text in _parameter_texts(other)):
            return other
    return None


def _holder_of(today: str, item: pytest.Item, cassette: Path) -> str | None:
    """The nearby name whose cassette opens with this request. That case may be gone, or not collected."""
    is_ours = item.name not in cassette.name or cassette.name == file_name(classes_of(item), stable_name(item))
    own = stable_name(item) if is_ours else item.name
    for name in _nearby_names(item, own):
        path = cassette.parent / (file_name(classes_of(item), name) if is_ours else cassette.name.replace(own, name))
        with suppress(OSError, InputError):
            if _opening(path, path.stat().st_mtime_ns) == hash(today):
                return name
    return None


def _nearby_names(item: pytest.Item, name: str) -> Iterator[str]:
    for position in _positions(item, name):
        now = int(position[2])
        for was in range(max(0, now - _FURTHEST_MOVE), now + _FURTHEST_MOVE + 1):
            if was != now:
                yield f"{name[: position.start(2)]}{was}{name[position.end(2) :]}"


@lru_cache(maxsize=4096)
def _opening(cassette: Path, _modified: int) -> int:
    calls = Transcript(cassette_format.load(cassette).exchanges).calls
    return hash(_content(calls[0].prompt) if calls else "")


def _content(prompt: Prompt | None) -> str:
    return "\n".join([prompt.model, *(_neutral(block.text) for block in prompt.blocks)]) if prompt else ""


_neutral = lru_cache(maxsize=256)(volatile.neutral)  # cases share their instructions


def _parameters(item: pytest.Item) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def _parameter_texts(item: pytest.Item) -> set[str]:
    return {_neutral(text) for text in _texts(_parameters(item), _DEEPEST) if len(text) >= _TELLING_LENGTH}


def _texts(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth:
        for part in _parts(value):
            yield from _texts(part, depth - 1)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if is_dataclass(value):
        return [getattr(value, name, None) for name in value.__dataclass_fields__]
    return [] if callable(value) else list(getattr(value, "__dict__", {}).values())
