"""Keeps failures that only repeat a finding out of the FAILURES section. pytest still counts and lists them."""

from collections.abc import Generator

import pytest


class Folding:
    """pytest writes that section on its way into the summary hook, and the short summary on its way out."""

    def __init__(self, tests: set[str]) -> None:
        self._tests = tests
        self._failed: list[pytest.TestReport] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_hide(self, terminalreporter: "pytest.TerminalReporter") -> Generator[None, None, None]:
        self._failed = terminalreporter.stats.get("failed", [])
        if self._failed:
            terminalreporter.stats["failed"] = [report for report in self._failed if report.nodeid not in self._tests]
        return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_restore(
        self, terminalreporter: "pytest.TerminalReporter"
    ) -> Generator[None, None, None]:
        if self._failed:
            terminalreporter.stats["failed"] = self._failed
        for report in self._failed:
            # In CI, the short summary would print the whole message.
            if report.nodeid in self._tests and (crash := getattr(report.longrepr, "reprcrash", None)):
                crash.message = crash.message.partition("\n")[0]
        return (yield)
