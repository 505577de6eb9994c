"""A test's key in the baseline, and its cassette's path."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import pytest

from ..cassette import naming
from . import options

_LONG_PARAMETER = 100  # from here on, pytest names a text parameter by its position


def stable_name(item: pytest.Item) -> str:
    """The test's name, with a digest for each long text parameter, so that reordering them swaps nothing."""
    name, bracket, ids = item.name.partition("[")
    for parameter, value in getattr(getattr(item, "callspec", None), "params", {}).items():
        if isinstance(value, str | bytes) and len(value) > _LONG_PARAMETER:
            ids = re.sub(
                rf"(?<![^-]){re.escape(parameter)}\d+(?=[-\]])",
                f"{parameter}-{naming.short_digest(repr(value))}",
                ids,
                count=1,
            )
    return name + bracket + ids


def baseline_key(item: pytest.Item) -> str:
    """The test's key in the baseline: its node id, less whatever differs from run to run."""
    return "::".join([_test_file(item).as_posix(), *classes_of(item), stable_name(item)])


def node_key(node: Any) -> str:
    """For a package, a module or a class. A test outside any class stands for its own."""
    own = [stable_name(node)] if isinstance(node, pytest.Item) else []
    return "::".join([_test_file(node).as_posix(), *classes_of(node), *own])


def cassette_path(item: pytest.Item, chosen: str | None) -> Path:
    if chosen:
        return item.config.rootpath / chosen
    folder = options.cassette_dir(item.config) / naming.folder_name(_test_file(item))
    return folder / naming.file_name(classes_of(item), stable_name(item))


def classes_of(item: pytest.Item) -> list[str]:
    return [node.name for node in item.listchain() if isinstance(node, pytest.Class)]


def _test_file(item: pytest.Item) -> Path:
    return relative(item.path, item.config.rootpath)


@lru_cache(maxsize=64)
def relative(path: Path, start: Path) -> Path:
    return Path(os.path.relpath(path, start))
