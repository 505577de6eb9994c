"""Runs a test again: to tell a live regression from chance, or to record whole what could not be spliced."""

import json
from typing import Any

import pytest

from ..gate import chance
from ..gate.chance import Answer, Series, Suite
from ..gate.judge import NO_MODEL_CALL
from ..reports import json_report
from ..reports.result import RunResult
from ..session.mode import Mode
from ..session.spend_guard import MAX_SPEND
from ..session.splicing import START_OVER
from . import internals
from .marker import is_metered
from .project import Project
from .subjects import EARLIER, JUDGED_AMONG

_FIRST_RUNS = "first-runs"


class Repeats:
    """In a small suite a test is run again at once, and fails as any other. A large one is first run to its end, since
    the other tests tell how much runs vary. Its extra runs are not shown, and the controller gives the verdicts.
    """

    def __init__(self, project: Project, items: list[pytest.Item]) -> None:
        self._project = project
        self._mode = project.mode(has_cassette=True)
        self._size = sum(map(is_metered, items))
        self._waiting: dict[pytest.Item, RunResult] = {}
        self._unseen: list[pytest.TestReport] | None = None  # while a run is made that is not shown

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if self._unseen is not None:
            self._unseen += internals.run_unlogged(item, nextitem)
            return True
        if not self._repeats_at_once(item):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self._settled(item, nextitem):
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def note(self, item: pytest.Item, result: RunResult) -> None:
        """Of a run that has passed."""
        if self._mode is Mode.LIVE and self._unseen is None and not self._repeats_at_once(item):
            self._waiting[item] = result
            self._project.shared.append(_FIRST_RUNS, json.dumps([item.nodeid, json_report.series_data(result.series)]))

    def run_suspects(self) -> list[dict[str, Any]]:
        """The attachment of each one's last run."""
        attachments: dict[pytest.Item, dict[str, Any]] = {}
        suite = self._suite() if self._waiting else Suite({})
        while suspects := [item for item, result in self._waiting.items() if self._is_suspect(result, suite)]:
            for item, following in zip(suspects, [*suspects[1:], None], strict=True):
                if attached := self._run_unseen(item, following):
                    attachments[item] = attached
        return list(attachments.values())

    def _repeats_at_once(self, item: pytest.Item) -> bool:
        has_reruns = item.get_closest_marker("flaky") or item.config.getoption("reruns", 0)  # that plugin's turn
        is_small = self._mode is Mode.LIVE and self._size < chance.FEWEST_PEERS
        return is_metered(item) and not has_reruns and (is_small or self._mode is Mode.CHANGED)

    def _settled(self, item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
        item.stash[JUDGED_AMONG] = self._size
        reports = internals.run_unlogged(item, nextitem)
        while (result := _result_in(reports)) and self._wants_another(item, result, reports):
            again = internals.run_unlogged(item, nextitem)
            if self._mode is Mode.LIVE and not self._tells_anything(again, result):
                break
            reports = again
        return reports

    def _wants_another(self, item: pytest.Item, result: RunResult, reports: list[pytest.TestReport]) -> bool:
        if self._mode is Mode.CHANGED:
            return _broke(result, START_OVER)
        item.stash[EARLIER] = result
        has_passed = all(report.passed and not hasattr(report, "wasxfail") for report in reports)
        return has_passed and self._is_suspect(result, Suite({}, self._size))

    def _tells_anything(self, again: list[pytest.TestReport], earlier: RunResult) -> bool:
        """Not if it was skipped, ran out of money, or was no true repeat. The runs before it then decide."""
        result = _result_in(again)
        if any(report.failed for report in again):
            return not (_broke(result, MAX_SPEND, NO_MODEL_CALL) or (result is None and self._project.purse.why_closed))
        return result is not None and _runs(result) > _runs(earlier)

    def _is_suspect(self, result: RunResult, suite: Suite) -> bool:
        found = suite.assess(result.series, self._project.samples, is_excused=suite.growth() is not None)
        return found is not None and found.answer is Answer.RUN_AGAIN and not self._project.purse.why_closed

    def _suite(self) -> Suite:
        lines = map(json.loads, self._project.shared.lines(_FIRST_RUNS))
        tests: dict[str, list[Series]] = {test: json_report.series_from(data) for test, data in lines}
        return Suite(tests)

    def _run_unseen(self, item: pytest.Item, nextitem: pytest.Item | None) -> dict[str, Any] | None:
        earlier = item.stash[EARLIER] = self._waiting.pop(item)
        reports = self._unseen = []
        try:
            internals.make_current(item)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        finally:
            self._unseen = None
        result = _result_in(reports)
        failure = next((report.longreprtext for report in reports if report.failed), None)
        if not self._tells_anything(reports, earlier):
            return None
        if result and not failure:
            self._waiting[item] = result
        return {"run": json_report.to_data(result or earlier), "accepted": None, "failure": failure}


def _result_in(reports: list[pytest.TestReport]) -> RunResult | None:
    runs = (vars(report).get("agentcost", {}).get("run") for report in reports)
    return next((json_report.from_data(run) for run in runs if run), None)


def _broke(result: RunResult | None, *limits: str) -> bool:
    return result is not None and any(violation.limit in limits for violation in result.violations)


def _runs(result: RunResult) -> int:
    return max((len(series.runs) for series in result.series), default=0)
