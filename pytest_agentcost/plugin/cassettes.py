"""One test's cassette: where it is, what it holds, and where a new recording goes."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from ..cassette import format as cassette_format
from ..cassette import naming
from ..cassette.format import Cassette
from ..core.errors import InputError
from . import other_recorders

_HEAD_BYTES = 100


@dataclass(frozen=True)
class FoundCassette:
    destination: Path  # never another recorder's file
    cassette: Cassette | None = None
    source: Path | None = None  # where it was read
    error: str = ""  # why one that exists cannot be read

    @property
    def exists(self) -> bool:
        return bool(self.cassette or self.error)


def look_up(item: pytest.Item, request: pytest.FixtureRequest, path: Path, *, chosen: bool) -> FoundCassette:
    """`chosen` if the marker named the path, so that no other place will do."""
    beside = naming.beside(path)
    if beside.exists():
        return _load([beside], beside)
    if not path.exists():
        return _load([] if chosen else other_recorders.cassettes_of(item, request), path)
    found = _load([path], path)
    is_ours = found.cassette.ours if found.cassette else not _may_be_foreign(path)
    if is_ours:
        return found
    if chosen or not item.get_closest_marker("vcr"):
        return replace(found, destination=beside)
    return _load(list(dict.fromkeys([path, *other_recorders.cassettes_of(item, request)])), beside)


def at(path: Path) -> FoundCassette:
    return _load([path] if path.exists() else [], path)


def _load(paths: list[Path], destination: Path) -> FoundCassette:
    if not paths:
        return FoundCassette(destination)
    try:
        first, *extras = map(cassette_format.load, paths)
    except InputError as error:
        return FoundCassette(destination, error=str(error))
    first.exchanges += [exchange for extra in extras for exchange in extra.exchanges]
    return FoundCassette(destination, first, paths[0])


def _may_be_foreign(path: Path) -> bool:
    return path.is_file() and b"interactions" in path.read_bytes()[:_HEAD_BYTES]
