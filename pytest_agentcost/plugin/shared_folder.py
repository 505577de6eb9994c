"""A temporary folder in which the processes of one recording or live run agree on things."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

NAME = "agentcost-shared-folder"


class SharedFolder:
    def __init__(self, config: pytest.Config) -> None:
        given = getattr(config, "workerinput", {}).get(NAME)
        if given is None:
            temporary = tempfile.TemporaryDirectory(prefix="agentcost-")
            config.add_cleanup(temporary.cleanup)
        self._path = Path(given or temporary.name)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[NAME] = str(self._path)

    def append(self, name: str, line: str) -> None:
        with self.locked(name) as path, path.open("a") as file:
            print(line, file=file)

    def lines(self, name: str) -> list[str]:
        with self.locked(name) as path:
            return path.read_text().splitlines()

    @contextmanager
    def locked(self, name: str) -> Iterator[Path]:
        """A file that no other process uses meanwhile. It is empty at first."""
        from filelock import FileLock

        self._path.mkdir(parents=True, exist_ok=True)  # a worker may be on another machine
        with FileLock(self._path / f"{name}.lock"):
            (path := self._path / name).touch()
            yield path


def of(config: pytest.Config) -> SharedFolder:
    """Only a run that may spend has one."""
    folder = config.pluginmanager.get_plugin(NAME)
    assert isinstance(folder, SharedFolder)
    return folder
