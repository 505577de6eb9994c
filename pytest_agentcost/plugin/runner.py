"""The hooks around a metered or watched test. Registered only when one has been collected."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from typing import Any

import pytest

from ..gate import entries
from ..intercept import door
from ..reports import json_report, junit
from ..reports.result import RunResult
from ..session.mode import Mode
from . import internals, naming, other_recorders, subjects
from .agent_run import AgentRun
from .budget import marked_on
from .marker import METERED, is_metered, may_be_watched
from .metered import Conclusion, Metered
from .project import Project
from .repeats import Repeats
from .reporter import Remarks, Reporter
from .watched import WatchedTest
from .wider_fixtures import WiderFixtures

_SESSION_FIXTURE = "_agentcost_session"
_MOST_NOTES = 10


@dataclass
class _Attempt:
    """One go at a metered test; a rerun is another."""

    test: Metered | None = None
    watched: WatchedTest | None = None  # in place of `test`
    installation: door.Installation | None = None
    is_set_up: bool = True  # False if a refusal stopped a fixture
    subtest_failed: bool = False
    conclusion: Conclusion | None = None


class Runner:
    def __init__(self, session: pytest.Session) -> None:
        self._project = Project(session.config)
        self._repeats = Repeats(self._project, session.items)
        if self._project.may_spend:
            session.config.pluginmanager.register(self._repeats, "agentcost-repeats")
        self._wider = WiderFixtures(self._project)
        self._notes: list[str] = []
        self._not_run = 0
        self._item: pytest.Item | None = None  # the test that is running
        self._attempt: _Attempt | None = None  # of the test that is running, if it is metered

    @contextmanager
    def metering(self, request: pytest.FixtureRequest) -> Iterator[AgentRun]:
        """The session fixture's body."""
        attempt = self._attempt
        assert attempt is not None
        test = attempt.test = Metered(subjects.of_test(request.node, request, self._project), self._project)
        agent_run = AgentRun(test)
        try:
            with test.running(request.node.nodeid) as attempt.installation:
                yield agent_run
        finally:
            attempt.test = agent_run._test = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._item = item
        self._attempt = attempt = _Attempt() if is_metered(item) else None
        if attempt is None:
            door.rest()
            self._wider.release_to(item)
            if self._project.settings.meter_vcr_tests and may_be_watched(item):
                self._attempt = _Attempt(watched=WatchedTest(item, self._project))
            return (yield)
        item.stash[METERED] = self
        internals.put_first_among_function_fixtures(item, _SESSION_FIXTURE)
        try:
            return (yield)
        except (Exception, BaseExceptionGroup, pytest.fail.Exception):
            if not (attempt.test and attempt.test.session.refusals):
                raise
            attempt.is_set_up = False  # we stopped a fixture, which is a failure of the test and not an error

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_setup")
    def pytest_runtest_setup_if_any_money_is_left(self, item: pytest.Item) -> None:
        project = self._project
        if project.may_spend and is_metered(item) and (why := project.purse.why_closed):
            has_cassette = naming.cassette_path(item, marked_on(item).cassette).exists()
            if project.mode(has_cassette=has_cassette) in (Mode.RECORD, Mode.LIVE):
                self._not_run += 1
                raise pytest.skip.Exception(f"not run: {why}")

    @pytest.hookimpl(wrapper=True, specname="pytest_fixture_setup")
    def pytest_fixture_setup_watch(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        attempt = self._attempt
        if self._item is None or fixturedef.scope == "function":
            return (yield)
        in_test = attempt is not None and attempt.test is not None
        with (
            attempt.watched.recorders.paused() if attempt and attempt.watched else nullcontext(),  # it is no one test's
            self._wider.setting_up(fixturedef, request, self._item, in_test=in_test),
        ):
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest) -> object:
        if METERED in request.node.stash and other_recorders.opens_a_cassette(fixturedef):
            internals.give_none(fixturedef, request)
            return True
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        attempt = self._attempt
        if attempt is None or not (attempt.installation or attempt.watched):
            return (yield)
        error: BaseException | None = None
        try:
            if attempt.is_set_up:
                with attempt.installation.owning_tasks() if attempt.installation else nullcontext():
                    yield
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as raised:
            error = raised
        _conclude(item, attempt, error)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        try:
            return (yield)
        finally:
            if self._attempt and self._attempt.watched:
                self._notes += self._attempt.watched.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report, attempt = (yield), self._attempt
        if attempt is None:
            return report
        if call.when == "call" and attempt.conclusion:
            self._attach(report, item, attempt.conclusion)
            if attempt.conclusion.is_whole:
                self._wider.note_passed(item)
            if report.passed and not item.get_closest_marker("xfail"):
                self._repeats.note(item, attempt.conclusion.result)
        elif report.failed and call.when == "call":
            attempt.subtest_failed = True
        elif report.failed and call.when == "setup" and not attempt.watched:
            vars(report)["agentcost"] = {"run": None, "accepted": None}
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        repeated: list[dict[str, Any]] = []
        try:
            result = yield
            if not (session.shouldfail or session.shouldstop):
                repeated = self._repeats.run_suspects()
            return result
        finally:
            if self._attempt and self._attempt.watched:  # after an interrupt
                self._attempt.watched.close()
            self._attempt = None
            Reporter.send_remarks(session.config, self._remarks(repeated))

    def _remarks(self, repeated: list[dict[str, Any]]) -> Remarks:
        project = self._project
        notes = [*self._notes[:_MOST_NOTES], *project.leftovers.wait(), *project.entries.settle()]
        fixtures = [
            self._attachment(each) | {"failure": each.failure, "needed_by": test.nodeid}
            for each, test in self._wider.conclusions
        ]
        spending = {**asdict(project.purse.paid), "not_run": self._not_run}
        why_closed = project.purse.why_closed if project.may_spend else ""
        return Remarks(project.leftovers.errors, notes, fixtures, repeated, spending, why_closed)

    def pytest_unconfigure(self) -> None:
        door.close()

    def _attach(self, report: pytest.TestReport, item: pytest.Item, conclusion: Conclusion) -> None:
        vars(report)["agentcost"] = self._attachment(conclusion) | {"is_ours": bool(conclusion.failure)}
        if item.config.getoption("xmlpath", None):
            _set_junit_properties(item, conclusion.result)

    def _attachment(self, conclusion: Conclusion) -> dict[str, Any]:
        """As JSON data, which is all that can cross from an xdist worker to the controller."""
        accepted = conclusion.accepted and {
            "test": conclusion.key,
            "entry": entries.to_data(conclusion.accepted),
            "replace": self._project.updating,
        }
        return {"run": json_report.to_data(conclusion.result), "accepted": accepted}


def _conclude(item: pytest.Item, attempt: _Attempt, error: BaseException | None) -> None:
    """Raises our failure, or else the test's own error."""
    kept, test = internals.kept_errors(item), attempt.test or attempt.watched
    outcome = error or next((info.value for info in kept), None)
    was_called_off = isinstance(outcome, pytest.skip.Exception | pytest.xfail.Exception)
    if test and (not was_called_off or (attempt.test and attempt.test.session.refusals)):
        body_passed = attempt.is_set_up and outcome is None and not attempt.subtest_failed
        attempt.conclusion = test.conclude(body_passed=body_passed)
        if attempt.conclusion and attempt.conclusion.failure:
            kept.clear()
            raise pytest.fail.Exception(attempt.conclusion.failure, pytrace=False) from None
    if error:
        raise error


def _set_junit_properties(item: pytest.Item, result: RunResult) -> None:
    """A rerun replaces ours."""
    others = [pair for pair in item.user_properties if not str(pair[0]).startswith(junit.PREFIX)]
    item.user_properties[:] = [*others, *junit.properties(result).items()]
