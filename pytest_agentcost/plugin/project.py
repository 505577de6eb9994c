"""What all the metered tests of one pytest process share."""

from functools import cached_property
from pathlib import Path
from typing import NoReturn

import pytest

from ..core.errors import InputError
from ..core.formatting import plain
from ..gate import baseline
from ..gate.summary import RunSummary
from ..session.mode import Mode
from ..session.purse import Purse
from . import options, shared_folder
from .leftovers import Leftovers
from .naming import relative
from .shared_folder import SharedFolder


def stop(message: str) -> NoReturn:
    pytest.fail(plain(message), pytrace=False)


class Project:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.settings = options.settings(config)
        self.cassette_dir = options.cassette_dir(config)
        self.baseline_path = self.cassette_dir / baseline.FILE_NAME
        self.leftovers = Leftovers(self.settings, stop)
        self.updating: bool = config.getoption("agentcost_update")
        self.detailed = bool(config.getoption("agentcost_report"))
        self.samples: int = config.getoption("agentcost_samples")
        ceiling = config.getoption("agentcost_max_spend")
        self.purse = Purse(self.settings.max_spend if ceiling is None else ceiling, lambda: self.shared.locked("purse"))
        self.verbose = config.get_verbosity() > 0
        self.may_spend = options.may_spend(config.option)

    def mode(self, *, has_cassette: bool) -> Mode:
        return options.mode(self.config.option, has_cassette=has_cassette)

    @property
    def shared(self) -> SharedFolder:
        return shared_folder.of(self.config)

    def entry(self, test: str) -> RunSummary | None:
        if isinstance(self._entries, InputError):
            raise InputError(str(self._entries))
        return self._entries.get(test)

    def pin(self, test: str, summary: RunSummary) -> None:
        """Writes an entry at once, because the recording that it came from is about to be replaced."""
        baseline.edit(self.baseline_path, add={test: summary})
        if isinstance(self._entries, dict):
            self._entries[test] = summary

    def shown(self, path: Path) -> str:
        return str(relative(path, self.config.invocation_params.dir))

    @cached_property
    def _entries(self) -> dict[str, RunSummary] | InputError:
        try:
            return baseline.load(self.baseline_path)
        except InputError as error:
            return error
