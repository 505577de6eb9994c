"""Has `--agentcost-update` rebuild a baseline with merge conflicts before any test reads it, and says what it chose."""

from collections.abc import Generator
from contextlib import suppress

import pytest

from ..core.errors import InputError
from ..core.formatting import counted, dollars, plain, tokens
from ..gate import baseline, entries, merging
from ..gate.summary import RunSummary
from . import options


class Rebuilding:
    def __init__(self, config: pytest.Config) -> None:
        self._path = options.cassette_dir(config) / baseline.FILE_NAME
        self._outcome = ""
        self._disputed: merging.Candidates = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """xdist's workers get their first test inside this hook."""
        try:
            if not session.config.option.collectonly and (disputed := merging.rebuild(self._path)) is not None:
                self._outcome, self._disputed = f"rebuilt {self._path} from both sides of its merge conflicts", disputed
        except InputError as error:
            self._outcome = f"error: could not rebuild {error}. Resolve its merge conflicts by hand"
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.passed and (accepted := vars(report).get("agentcost", {}).get("accepted")):
            self._disputed.pop(accepted["test"], None)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._outcome:
            terminalreporter.section("agentcost baseline")
            for line in (self._outcome, *self._choices()):
                terminalreporter.line(plain(line))

    def _choices(self) -> list[str]:
        kept = self._disputed
        with suppress(InputError):  # a fixture's new entry comes with no test report
            now = baseline.load(self._path)
            kept = {key: sides for key, sides in kept.items() if now.get(key) == sides[0]}
        if not kept:
            return []
        return [
            f"the sides disagree on {counted(len(kept), 'test')} that this run did not accept, so the cheaper is kept:",
            *(f"  {key}: {', not '.join(map(_figures, sides))}" for key, sides in kept.items()),
            "to accept today's figures, run them with --agentcost-update",
        ]


def _figures(entry: RunSummary) -> str:
    return f"{tokens(entry.input_tokens)} tokens at {dollars(entries.compared_cost(entry))}"
