"""Tells `agentcost prune` which tests exist, whether or not they would be skipped or deselected."""

import json
import os
from pathlib import Path

import pytest

from ..cassette import naming
from . import options
from .budget import marked_on
from .marker import is_metered, may_be_watched
from .naming import baseline_key, cassette_path


class Inventory:
    def __init__(self, config: pytest.Config, path: str) -> None:
        self._config = config
        self._path = Path(path)
        self._items: list[pytest.Item] = []
        self._collected: list[str] = []
        self._not_collected: list[str] = []

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        (self._collected if report.passed else self._not_collected).append(report.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        inventory = {
            "root": str(self._config.rootpath),
            "cassette_dir": str(options.cassette_dir(self._config)),
            "tests": [baseline_key(item) for item in self._items],
            "measured": [baseline_key(item) for item in self._items if is_metered(item) or may_be_watched(item)],
            "cassettes": self._cassettes(),
            # Given single tests to collect, pytest has not seen their files whole.
            "whole_files": [] if any("::" in argument for argument in self._config.args) else self._collected,
            "not_collected": self._not_collected,
        }
        self._path.write_text(json.dumps(inventory), encoding="utf-8")

    def _cassettes(self) -> dict[str, str]:
        paths = {cassette_path(item, marked_on(item).cassette): item for item in self._items if is_metered(item)}
        return {
            os.path.realpath(place): baseline_key(item)
            for path, item in paths.items()
            for place in (path, naming.beside(path))
        }
