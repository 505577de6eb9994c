"""What is metered: a test, or the setup or the teardown of a wider fixture."""

import inspect
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from ..cassette.naming import file_name
from ..core.errors import InputError
from ..gate.fixture_keys import FixtureKey
from ..gate.limits import DEFAULTS, DRIFT_LIMITS
from ..gate.summary import RunSummary
from ..reports.result import FIXTURE, TEST
from ..session.mode import Mode
from . import cassettes, internals, naming
from .budget import Marked, marked_on
from .cassettes import FoundCassette
from .project import Project

_FIXTURES_FOLDER = "fixtures"


@dataclass
class Subject:
    item: pytest.Item  # the test, or the first that needed the fixture
    id: str  # in reports
    key: str  # in the baseline
    found: FoundCassette
    kind: str = TEST
    mode: Mode = Mode.REPLAY
    marked: Marked = field(default_factory=Marked)
    entry: RunSummary | None = None
    obstacle: str = ""  # why it cannot be metered


def of_test(item: pytest.Item, request: pytest.FixtureRequest, project: Project) -> Subject:
    subject = Subject(item, item.nodeid, naming.baseline_key(item), FoundCassette(project.cassette_dir))
    try:
        subject.marked = marked_on(item)
        path = naming.cassette_path(item, subject.marked.cassette)
        subject.found = cassettes.look_up(item, request, path, chosen=bool(subject.marked.cassette))
    except InputError as error:
        subject.obstacle = str(error)
    return _completed(subject, project)


def of_fixture(item: pytest.Item, key: FixtureKey, project: Project) -> Subject:
    """Ceilings and the other limits in the config are meant for one test, so only those of drift apply."""
    configured = DEFAULTS | project.settings.budget
    marked = Marked({name: configured[name] for name in DRIFT_LIMITS})
    found = cassettes.at(fixture_cassette(key, project))
    return _completed(Subject(item, str(key), str(key), found, FIXTURE, marked=marked), project)


def fixture_key(fixture: pytest.FixtureDef[Any], request: pytest.FixtureRequest, item: pytest.Item) -> FixtureKey:
    """The same whichever test needs it first."""
    function, root = inspect.unwrap(fixture.func), item.config.rootpath
    path = Path(getattr(inspect.getmodule(function), "__file__", None) or inspect.getfile(function))
    is_the_projects = path.is_relative_to(root) and "site-packages" not in path.relative_to(root).parts
    file = path.relative_to(root).as_posix() if is_the_projects else function.__module__
    classes = [name for name in getattr(function, "__qualname__", "").split(".")[:-1] if name.isidentifier()]
    name = "::".join([*classes, fixture.argname + _parameters(fixture, item)])
    user = "" if isinstance(request.node, pytest.Session) else naming.node_key(request.node)
    return FixtureKey(file, name, "" if user == "::".join([file, *classes]) else user)


def fixture_cassette(key: FixtureKey, project: Project) -> Path:
    *classes, name = key.name.split("::")
    name += f"@{key.user}" * bool(key.user) + ".teardown" * key.is_teardown
    return project.cassette_dir / key.file.removesuffix(".py") / _FIXTURES_FOLDER / file_name(classes, name)


def _parameters(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> str:
    """Its own, and those of the fixtures that it is made from."""
    callspec: Any = getattr(item, "callspec", None)
    names = sorted(internals.made_from(fixture, item) & set(callspec.params)) if callspec else []
    ids = [_id_of(callspec.params[name]) or f"{name}{callspec.indices[name]}" for name in names]
    return f"[{'-'.join(ids)}]" if ids else ""


def _id_of(value: object) -> str:
    return str(value).replace("::", ":") if isinstance(value, str | int | float) else ""


def _completed(subject: Subject, project: Project) -> Subject:
    subject.mode = project.mode(has_cassette=subject.found.exists)
    try:
        subject.entry = project.entry(subject.key)
    except InputError as error:
        subject.obstacle = subject.obstacle or str(error)
    return subject
