"""Every use of pytest's private names."""

from collections.abc import Mapping
from typing import Any

import pytest
from _pytest.runner import runtestprotocol


def written_config(config: Any) -> Mapping[str, Any]:
    """The config file's keys as written. `getini` takes one type for a key, and ours are a number, None or a table."""
    written = config._inicfg if hasattr(config, "_inicfg") else config.inicfg
    return {key: getattr(value, "value", value) for key, value in written.items()}


def put_first_among_function_fixtures(item: Any, fixture: str) -> None:
    names, definitions = [name for name in item.fixturenames if name != fixture], item._fixtureinfo.name2fixturedefs
    wider = [name for name in names if definitions.get(name) and definitions[name][-1].scope != "function"]
    item.fixturenames = [*wider, fixture, *(name for name in names if name not in wider)]


def fixtures_of(item: Any) -> list[pytest.FixtureDef[Any]]:
    return [fixture for overriding in item._fixtureinfo.name2fixturedefs.values() for fixture in overriding]


def requested_by(item: Any) -> set[str]:
    """The names of a running test's fixtures, even those that it asked for itself."""
    return set(item._request.fixturenames)


def made_from(fixture: pytest.FixtureDef[Any], item: Any) -> set[str]:
    """The names of a fixture and of all that it depends on."""
    names, waiting = {fixture.argname}, list(fixture.argnames)
    while waiting:
        if (name := waiting.pop()) not in names:
            names.add(name)
            waiting += [needed for each in item._fixtureinfo.name2fixturedefs.get(name, ()) for needed in each.argnames]
    return names


def run_unlogged(item: Any, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
    """A whole run with its own fixtures, whose reports nobody is told of."""
    item._report_sections.clear()
    if vars(item).pop("_instance", None) is not None:  # a test class's
        item._obj = None
    return runtestprotocol(item, log=False, nextitem=nextitem)


def make_current(item: pytest.Item) -> None:
    """An xdist worker checks that each report, such as a subtest's, is of the test that it was last given."""
    for plugin in item.config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "WorkerInteractor":
            vars(plugin)["item_index"] = item.session.items.index(item)


def kept_errors(item: pytest.Item) -> list[pytest.ExceptionInfo[BaseException]]:
    """A unittest case keeps its failures here instead of raising them. Clearing the list drops them."""
    return getattr(item, "_excinfo", None) or []


def give_none(fixture: Any, request: pytest.FixtureRequest) -> None:
    """In place of setting the fixture up."""
    fixture.cached_result = (None, fixture.cache_key(request), None)


def tear_down(fixture: Any, request: pytest.FixtureRequest) -> None:
    """The next test that needs it sets it up afresh."""
    fixture.finish(request)
