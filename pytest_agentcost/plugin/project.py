"""What all the metered tests of one pytest process share."""

from pathlib import Path
from typing import NoReturn

import pytest

from ..core.formatting import plain
from ..gate import baseline
from ..session.mode import Mode
from ..session.purse import Purse
from . import options, shared_folder
from .held_entries import HeldEntries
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
        self.entries = HeldEntries(config.rootpath, self.cassette_dir, updating=self.updating)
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

    def shown(self, path: Path) -> str:
        return str(relative(path, self.config.invocation_params.dir))
