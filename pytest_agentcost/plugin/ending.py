"""Notes whatever kept a run from reaching every test. Every pytest run has it, so it loads no engine."""

import pytest

from ..core.formatting import counted

_MOST_NAMED = 3


class Ending:
    def __init__(self) -> None:
        self._uncollected: set[str] = set()
        self._crashes: list[str] = []
        self._interruption = ""
        self._finished: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.add(report.nodeid or ".")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._finished.add(report.nodeid)
        elif report.failed and report.when not in ("setup", "call"):  # as xdist reports a lost worker's test
            self._crashes[-1:] = [f"a worker crashed while running {report.nodeid}"]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        if error and error != "keyboard-interrupt":
            self._crashes.append("a worker crashed")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        by_exit = isinstance(excinfo.value, pytest.exit.Exception)
        self._interruption = "the run was ended by pytest.exit" if by_exit else "the run was interrupted"

    def gaps(self, session: pytest.Session) -> list[str]:
        """Each reason why results may be missing."""
        return list(dict.fromkeys(filter(None, [self._collection(), *self._crashes, self._early_end(session)])))

    def _collection(self) -> str:
        names = sorted(self._uncollected)
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        return f"could not collect {', '.join(names[:_MOST_NAMED])}{more}" if names else ""

    def _early_end(self, session: pytest.Session) -> str:
        if session.exitstatus in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
            return f"pytest ended with {pytest.ExitCode(session.exitstatus).name.lower().replace('_', ' ')}"
        left = session.testscollected - len(self._finished)
        rest = f": {left:,} of {counted(session.testscollected, 'test')} did not run" if left > 0 else ""
        if why := session.shouldfail or session.shouldstop:
            return rest and f"the run was stopped ({why}){rest}"
        is_for_collection = self._uncollected and not self._finished  # pytest interrupts itself for that
        return "" if is_for_collection or not self._interruption else self._interruption + rest
