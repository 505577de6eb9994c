"""What a result takes from pytest: why its test failed by itself, and how to run it again."""

import os
import re

import pytest

from ..cassette.secrets import masking
from . import options

_LONGEST_REASON = 300
_XDIST_GROUP = re.compile(r"@[^\]:/]*$")  # which `--dist loadgroup` adds to an id


def selector(config: pytest.Config, id: str, needed_by: str | None) -> str | None:
    """From where pytest was started. None if the id will do, and empty if nothing will."""
    file, separator, name = _XDIST_GROUP.sub("", needed_by or id).partition("::")
    if not (path := config.rootpath / file).is_file():  # as for a test outside the rootdir
        return ""
    here = config.invocation_params.dir
    if here != config.rootpath:
        file = os.path.relpath(path, here) if path.drive == here.drive else str(path)
    given = file + separator + name
    return None if given == id else given


def text_of(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else report.longreprtext


class Reasons:
    """A report may be posted where the log is not, so they are masked as a cassette is."""

    def __init__(self, config: pytest.Config) -> None:
        self._masked = masking(options.settings(config).redact)

    def of(self, failure: str) -> str:
        lines = failure.strip().splitlines() or ["no message"]
        marked = (line.removeprefix("E").strip() for line in lines if line.startswith("E  "))  # in a traceback
        reason = self._masked(next(marked, lines[0]))
        return reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}…"
