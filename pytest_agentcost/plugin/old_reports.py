"""Replaces earlier reports at once, so that a run that is killed or cannot start leaves none that looks current."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest


def withdraw(config: pytest.Config, flags: Any) -> None:
    if flags.agentcost_report and not (flags.collectonly or flags.help):
        from ..reports import output

        output.withdraw(config.invocation_params.dir / Path(path).expanduser() for path in flags.agentcost_report)


@contextmanager
def withdrawn_on_error(config: pytest.Config, flags: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        withdraw(config, flags)
        raise
