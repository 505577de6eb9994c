"""One test that is measured while its own recorder stays in charge. Only growth and configured limits fail it."""

from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from ..core.errors import InputError, Violation
from ..gate.comparison import with_steady_cost
from ..gate.judge import Budget, Verdict, judge
from ..gate.summary import RunSummary
from ..intercept.recorders import Recorders
from ..measure.measuring import measure, measure_recording
from ..measure.run import Run
from ..pricing.prices import Prices
from ..providers import registry
from ..reports import text
from ..reports.result import RunResult, result_of
from ..session.volatility import Volatility
from ..session.watching import watched_log
from . import naming, next_steps
from .budget import marked_on
from .metered import Conclusion
from .moved_cases import moved_case
from .project import Project

_NOT_PINNED = (
    "compared with its own recording, which hides growth if that was made on a dearer model or a longer prompt. "
    "Pin today's figures: pytest --agentcost-update"
)
_NOTHING_SEEN = "not compared: it has a baseline entry, but its recorder played no model call"
_NO_REQUEST = "counted as billed, so growth is not seen: the cassette does not hold the request"
# What odd data in another recorder's cassette can raise.
_UNREADABLE = (InputError, ValueError, TypeError, LookupError, AttributeError)


class WatchedTest:
    def __init__(self, item: pytest.Item, project: Project) -> None:
        self.recorders = Recorders()
        self._item, self._project = item, project
        self._marked = marked_on(item)
        self._volatility = Volatility()
        self._is_judged = False
        self._watching = ExitStack()
        self._watching.enter_context(self.recorders)
        self._watching.enter_context(self._volatility.randomness)

    def close(self) -> list[str]:
        """Notes on what came after the verdict."""
        self._watching.close()
        with suppress(*_UNREADABLE):
            if self._is_judged and any(
                registry.route(play.sent["method"], play.url) for play in self.recorders.plays()
            ):
                return [f"left out: a model call in the teardown of {self._item.nodeid}"]
        return []

    def conclude(self, *, body_passed: bool) -> Conclusion | None:
        """None for a test that is left alone."""
        try:
            entry = self._project.entries.by_name(naming.baseline_key(self._item)).entry
        except InputError as error:
            return Conclusion(RunResult(self._item.nodeid, violations=[Violation("input", str(error))]), str(error))
        try:
            run = self._run(entry)
            # Some of its requests were never recorded, so the recording is nothing to compare with.
            has_no_measure = entry is None and not run.is_its_recording and self.recorders.reused_a_reply()
        except _UNREADABLE as error:
            return self._only_noting([f"left out: its cassette could not be read ({type(error).__name__}: {error})"])
        finally:
            self.recorders.forget()
            self._is_judged = True
        if entry and entry.lacks_steady_cost:
            entry = with_steady_cost(entry, measure_recording(run.log.recording, run.prices))
        budget = Budget(
            self._marked.limits, self._project.updating or has_no_measure, is_guest=True, needs_a_call=False
        )
        verdict = judge(
            run, budget, entry, refusals=moved_case(self._item, run, self.recorders.first_path), finished=body_passed
        )
        if not run.is_empty:
            return self._conclusion(verdict, body_passed=body_passed)
        notes = verdict.notes if run.unreadable else [_NOTHING_SEEN] if entry and body_passed else []
        return self._only_noting(notes) if notes else None

    def _run(self, entry: RunSummary | None) -> Run:
        settings = self._project.settings
        prices = Prices(settings.prices, entry.rates if entry else {})
        return measure(watched_log(self.recorders, prices, settings.unmetered_urls, self._volatility))

    def _only_noting(self, notes: list[str]) -> Conclusion:
        return Conclusion(RunResult(self._item.nodeid, notes=notes))

    def _conclusion(self, verdict: Verdict, *, body_passed: bool) -> Conclusion:
        project, failure = self._project, None
        if not body_passed:  # it keeps its own error
            verdict.violations.clear()
        if verdict.violations:
            advice = next_steps.for_watched(self._item, project, self._marked, verdict.violations)
            failure = text.failure(self._result(verdict, detailed=True), advice, verbose=project.verbose)
        accepted = verdict.comparison.to_accept if project.updating and body_passed and not failure else None
        return Conclusion(
            self._result(verdict, detailed=project.detailed), failure, accepted, naming.baseline_key(self._item)
        )

    def _result(self, verdict: Verdict, *, detailed: bool) -> RunResult:
        run, updating = verdict.run, self._project.updating
        notes = [
            _NO_REQUEST if any(call.exchange.request is None for call in run.calls) else None,
            None if verdict.comparison.entry or updating else _NOT_PINNED,
        ]
        result = result_of(
            self._item.nodeid,
            verdict,
            detailed=detailed,
            notes=filter(None, notes),
            recorded_at=next(filter(None, (call.exchange.date for call in run.calls)), None),
            runs_per_month=self._marked.runs_per_month,
            accepting=updating,
            redact=self._project.settings.redact,
        )
        limit = None if updating else self._project.settings.max_suite_drift
        return replace(result, cost_to_record=None, series=[], max_suite_drift=limit)  # its own recorder records it
