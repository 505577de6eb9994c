"""The entry point. Every pytest run loads it, so the engine waits until a metered test is collected."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

from ..core.errors import InputError
from . import old_reports, options, reporter
from .marker import MARKER, METERED, OPT_OUT, is_metered, may_be_watched, note_siblings

if TYPE_CHECKING:
    from .agent_run import AgentRun

_TOO_LATE = (
    "{} came too late to meter this test: put the token_budget marker on it, or name agent_run among its arguments"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    flags = early_config.known_args_namespace
    with old_reports.withdrawn_on_error(early_config, flags), options.keys_for_imports(early_config, flags):
        return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        (
            f"{MARKER}(max_input_tokens=None, **limits, cassette=None): "
            "replay this test's model calls and hold them to limits"
        ),
    )
    config.addinivalue_line("markers", f"{OPT_OUT}: leave this test, class or module unmetered")
    with old_reports.withdrawn_on_error(config, config.option):
        options.check(config)
    if not hasattr(config, "workerinput"):  # under xdist, workers measure and the controller writes
        config.pluginmanager.register(reporter.Reporter(config), reporter.NAME)
        if config.getoption("agentcost_update"):
            from .rebuilding import Rebuilding

            config.pluginmanager.register(Rebuilding(config), "agentcost-rebuilding")
    if options.may_spend(config.option):
        from . import shared_folder

        config.pluginmanager.register(shared_folder.SharedFolder(config), shared_folder.NAME)
    if path := config.getoption("agentcost_inventory"):
        from .inventory import Inventory

        config.pluginmanager.register(Inventory(config, path), "agentcost-inventory")


@pytest.hookimpl(wrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, object, object]:
    with options.keys_for_imports(session.config, session.config.option):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """A marker that cannot work is a collection error, before any test has run."""
    config = collector.config
    is_module = isinstance(collector, pytest.Module)
    config.stash[options.IMPORTING] = collector.path if is_module else None
    report = yield
    config.stash[options.IMPORTING] = None
    items = [item for item in report.result if isinstance(item, pytest.Item)]
    note_siblings([item for item in items if "[" in item.name])
    for item in items:
        if item.get_closest_marker(MARKER):
            from .budget import marked_on

            try:
                marked_on(item)
            except InputError as error:
                return pytest.CollectReport(report.nodeid, "failed", f"{item.nodeid}: {MARKER}: {error}", [])
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    config = session.config
    if config.option.collectonly or config.pluginmanager.has_plugin("agentcost-runner"):
        return
    is_watching = options.meters_vcr_tests(config) and any(map(may_be_watched, session.items))
    if is_watching or any(map(is_metered, session.items)):
        _forget_purged_modules()
        from .runner import Runner

        config.pluginmanager.register(Runner(session), "agentcost-runner")


def _forget_purged_modules() -> None:
    """pytester drops what an inner run imported, but packages still point at it. Two copies must not mix."""
    ours = __name__.partition(".")[0]
    for package in [module for name, module in sys.modules.items() if name.startswith(ours)]:
        for name, value in list(vars(package).items()):
            if type(value) is ModuleType and value.__name__.startswith(ours) and value.__name__ not in sys.modules:
                delattr(package, name)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    if METERED not in item.stash and any(mark.name == MARKER for mark in item.own_markers) and is_metered(item):
        pytest.fail(_TOO_LATE.format("a marker added while the test was being set up"), pytrace=False)


@pytest.fixture
def _agentcost_session(request: pytest.FixtureRequest) -> Iterator[AgentRun]:
    """Put first among a metered test's own fixtures, so that it covers them all."""
    runner: Any = request.node.stash.get(METERED, None)
    if runner is None:
        pytest.fail(_TOO_LATE.format("getfixturevalue('agent_run')"), pytrace=False)
    with runner.metering(request) as agent_run:
        yield agent_run


@pytest.fixture
def agent_run(_agentcost_session: AgentRun) -> AgentRun:
    """The test's model calls so far: `steps`, totals, `scope` and `assert_within`. Using it meters the test."""
    if "blockbuster" in sys.modules:  # which would fail a test that reads a figure inside its event loop
        _agentcost_session._running().load_ahead()
    return _agentcost_session
