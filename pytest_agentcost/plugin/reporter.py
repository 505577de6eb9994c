"""Gathers results from test reports, then writes the baseline, the reports and the summary. Lives on the controller."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from ..core.errors import InputError
from ..core.formatting import counted, dollars, plain
from . import old_reports, options
from .ending import Ending

if TYPE_CHECKING:
    from ..reports.result import RunResult
    from ..reports.status import Problem

NAME = "agentcost-reporter"


@dataclass
class _Received:
    """A test report's attachment, still as the JSON data that it travelled as."""

    outcome: str
    run: dict[str, Any] | None
    accepted: dict[str, Any] | None
    failure: str | None = None  # that pytest has not been told of
    needed_by: str | None = None  # for a fixture, a test
    is_ours: bool = False  # whether a failure that pytest was told of is our verdict


class Remarks(NamedTuple):
    """From a process that ran tests, about the run as a whole."""

    errors: list[str]  # any of these fails it
    notes: list[str]
    fixtures: list[dict[str, Any]]  # attachments
    repeated: list[dict[str, Any]]  # those of live tests that were run again
    spending: dict[str, float]
    why_closed: str  # if no more could be spent


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._received: dict[str, _Received] = {}  # a rerun replaces the attempt before it
        self._own_failures: dict[str, pytest.TestReport] = {}  # each test's first that is not our verdict
        self._errors: list[str] = []
        self._gaps: list[str] = []  # why results may be missing
        self._lines: list[str] = []
        self._spending: Counter[str] = Counter()
        self._why_closed = ""
        self._results: list[RunResult] = []  # once the run has ended
        self._began = time.time()
        self._ending = Ending()
        config.pluginmanager.register(self._ending, "agentcost-ending")

    @staticmethod
    def send_remarks(config: pytest.Config, remarks: Remarks) -> None:
        if reporter := config.pluginmanager.get_plugin(NAME):
            reporter._take_remarks(remarks)
        else:
            getattr(config, "workeroutput", {})[NAME] = tuple(remarks)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        old_reports.withdraw(self._config, self._config.option)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if remarks := getattr(node, "workeroutput", {}).get(NAME):
            self._take_remarks(Remarks(*remarks))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        attached = vars(report).get("agentcost")
        if report.when == "setup":  # of a rerun, perhaps
            self._own_failures.pop(report.nodeid, None)
        if report.failed and not (attached and attached.get("is_ours")):
            self._own_failures.setdefault(report.nodeid, report)
        if attached:
            self._received[report.nodeid] = _Received(_outcome_of(report), **attached)
        elif report.failed and (received := self._received.get(report.nodeid)) and received.outcome == "passed":
            received.outcome = "error"

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside the terminal's, and round the writing of the JUnit file
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        if not self._config.option.collectonly:
            self._finish(session)
        yield
        if failures := self._late_failures():
            from . import late_failures

            late_failures.show(self._config, failures)
            late_failures.remember(self._config, self._tests_behind(failures))
        self._fold_repeats()

    def _fold_repeats(self) -> None:
        if self._config.get_verbosity() <= 0 and any(result.has_failed for result in self._results):
            from ..reports.findings import findings
            from .folding import Folding

            tests = {result.id for finding in findings(self._results) for result in finding.repeats()}
            self._config.pluginmanager.register(Folding(tests), "agentcost-folding")

    def _tests_behind(self, failures: dict[str, str]) -> list[str]:
        from ..reports.suite import SUITE_ID

        ids = [id for id in self._received if id != SUITE_ID] if SUITE_ID in failures else failures
        return [self._received[id].needed_by or id for id in ids]

    def _late_failures(self) -> dict[str, str]:
        return {id: received.failure for id, received in self._received.items() if received.failure}

    def _finish(self, session: pytest.Session) -> None:
        self._judge_together()
        self._gaps = self._ending.gaps(session)
        self._note_closed_purse()
        for write in (self._restore_fixtures, self._write_baseline, self._write_reports, self._mention_aside):
            try:
                write()
            except InputError as error:
                self._errors.append(str(error))
        self._say_what_was_paid()
        if self._errors or self._why_closed or self._late_failures():
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._results or self._lines or self._errors or self._why_closed:
            from ..reports import summary

            terminalreporter.section("agentcost")
            verbose = self._config.get_verbosity() > 0
            overview = summary.terminal(self._results, verbose=verbose) if self._results else []
            for line in (*overview, *map(plain, self._lines)):
                terminalreporter.line(line)
            for problem in self._problems():
                terminalreporter.line(plain(problem), red=True)

    def _problems(self) -> list[Problem]:
        from ..reports.status import ERROR, INCOMPLETE, Problem

        return [*(Problem(INCOMPLETE, gap) for gap in self._gaps), *(Problem(ERROR, error) for error in self._errors)]

    def _other_failures(self) -> list[Problem]:
        """Lest a report's "passed" be taken for that of the whole run."""
        from ..reports.status import NOTE, Problem

        count = len(self._own_failures.keys() - self._received.keys())
        return [Problem(NOTE, f"pytest failed {counted(count, 'other test')}, with no figures here")] if count else []

    def _take_remarks(self, remarks: Remarks) -> None:
        self._errors += remarks.errors
        self._lines += remarks.notes
        self._spending.update(remarks.spending)
        self._why_closed = self._why_closed or remarks.why_closed
        for attached in remarks.repeated:
            self._received[attached["run"]["id"]] = _Received("failed" if attached["failure"] else "passed", **attached)
        for attached in remarks.fixtures:  # each process has its own go at a fixture
            received = _Received("failed" if attached["failure"] else "passed", **attached)
            earlier = self._received.get(id := attached["run"]["id"])
            if earlier is None or (not earlier.failure and (received.failure or received.accepted)):
                self._received[id] = received

    def _judge_together(self) -> None:
        if not self._received:
            return
        from ..reports import json_report, suite, text
        from ..reports.result import RunResult

        results = [
            json_report.from_data(received.run | {"outcome": received.outcome})
            if received.run
            else RunResult(test, outcome=received.outcome)
            for test, received in sorted(self._received.items())
        ]
        self._annotate(results)
        failed = {result.id for result in results if result.has_failed}
        self._results = suite.judged(results)
        for result in self._results:
            if result.has_failed and result.id not in failed:
                failure = text.failure(
                    result, [suite.how_to_accept(result, results)], verbose=self._config.get_verbosity() > 0
                )
                self._received[result.id] = _Received("failed", None, None, failure)

    def _annotate(self, results: list[RunResult]) -> None:
        """With what only pytest knows of them."""
        from . import reported

        reasons = reported.Reasons(self._config)
        for result in results:
            received = self._received[result.id]
            result.selector = reported.selector(self._config, result.id, received.needed_by)
            if report := self._own_failures.get(result.id):
                result.error = reasons.of(reported.text_of(report))
                result.outcome = result.outcome if result.has_failed else "failed"  # as when only a subtest did
            elif received.failure and not result.violations:
                result.error = reasons.of(received.failure)

    def _say_what_was_paid(self) -> None:
        if not options.may_spend(self._config.option) or not self._spending.keys():
            return
        paid = self._spending
        unknown = f", leaving out {paid['unpriced']:,} with no known price" if paid["unpriced"] else ""
        self._lines.append(f"paid {dollars(paid['cost'])} for {counted(paid['calls'], 'call')}{unknown}")

    def _note_closed_purse(self) -> None:
        if self._why_closed:
            not_run = self._spending["not_run"]
            self._gaps.append(self._why_closed + f", so {counted(not_run, 'test')} did not run" * bool(not_run))

    def _restore_fixtures(self) -> None:
        if options.records(self._config.option):
            from . import replaced_fixtures, shared_folder

            for id in replaced_fixtures.restore_unused(
                shared_folder.of(self._config), options.cassette_dir(self._config)
            ):
                self._lines.append(f"{id} keeps its old recording, as no test passed with the new one")
                if id in self._received:
                    self._received[id].accepted = None

    def _write_baseline(self) -> None:
        passed = [received for received in self._received.values() if received.outcome in ("passed", "xpassed")]
        if accepted := [received.accepted for received in passed if received.accepted]:
            from ..gate import baseline, entries

            add, replace = (
                {each["test"]: entries.from_data(each["entry"]) for each in accepted if each["replace"] == replaces}
                for replaces in (False, True)
            )
            path = options.cassette_dir(self._config) / baseline.FILE_NAME
            baseline.edit(path, add=add, replace=replace)
            self._lines.append(f"{'accepted' if replace else 'added'} {counted(len(accepted), 'test')} in {path}")

    def _write_reports(self) -> None:
        for path in options.report_paths(self._config):
            from ..reports import output

            output.save(path, output.render(path, self._results, [*self._problems(), *self._other_failures()]))
            self._lines.append(f"report: {path}")

    def _mention_aside(self) -> None:
        """Going by the files also covers an interrupted test and a lost worker, which send no report."""
        if options.records(self._config.option):
            from ..cassette import journal

            folder = options.cassette_dir(self._config)
            kept = journal.kept_since(folder, self._began)
            self._lines += [f"not made a cassette, but kept: {path}" for path in kept]
            journal.tidy(folder)


def _outcome_of(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return "xpassed" if report.passed else "xfailed"
    return "error" if report.when == "setup" else report.outcome
