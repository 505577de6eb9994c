"""What is metered: a test, or the setup or the teardown of a wider fixture."""

import inspect
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from ..cassette.naming import short_digest
from ..core.errors import InputError
from ..gate.entry_keys import cassette_of
from ..gate.fixture_keys import FixtureKey
from ..gate.limits import DEFAULTS, DRIFT_LIMITS
from ..gate.summary import RunSummary
from ..reports.result import FIXTURE, TEST, RunResult
from ..session.mode import Mode
from . import cassettes, internals, naming
from .budget import Marked, marked_on
from .cassettes import FoundCassette
from .held_entries import Held
from .project import Project

EARLIER: pytest.StashKey[RunResult] = pytest.StashKey()  # on a live test that is being run again
JUDGED_AMONG: pytest.StashKey[int] = pytest.StashKey()  # on one that gives its own verdict: the size of its suite
STARTS_OVER: pytest.StashKey[bool] = pytest.StashKey()  # on one that could not be recorded in part
_SETUP_METHOD = re.compile(r"_(?:unittest|xunit)_(\w+?)_fixture_")  # pytest makes a fixture of each, such as setUpClass
_ADDRESS = re.compile(r" at 0x\w+")
_DEEPEST = 5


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
    found = cassettes.at(cassette_of(str(key), project.cassette_dir))
    return _completed(Subject(item, str(key), str(key), found, FIXTURE, marked=marked), project)


def fixture_key(fixture: pytest.FixtureDef[Any], request: pytest.FixtureRequest, item: pytest.Item) -> FixtureKey:
    """The same whichever test needs it first."""
    file, *classes = _home(fixture, item.config.rootpath).split("::")
    method = _SETUP_METHOD.match(fixture.argname)
    name = "::".join([*classes, (method[1] if method else fixture.argname) + _parameters(fixture, item)])
    user = "" if isinstance(request.node, pytest.Session) else naming.node_key(request.node)
    return FixtureKey(file, name, "" if user == "::".join([file, *classes]) else user)


def _home(fixture: pytest.FixtureDef[Any], root: Path) -> str:
    """The module or class that has it, which may have imported it."""
    place = fixture.baseid.replace("..", "__")
    if place.partition("::")[0].endswith(".py"):
        return place
    if place not in ("", "."):
        return f"{place}/conftest.py"
    function = inspect.unwrap(fixture.func)
    path = Path(getattr(inspect.getmodule(function), "__file__", None) or inspect.getfile(function))
    is_the_projects = path.is_relative_to(root) and "site-packages" not in path.relative_to(root).parts
    return path.relative_to(root).as_posix() if is_the_projects else str(function.__module__)


def _parameters(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> str:
    """Its own, and those of the fixtures that it is made from."""
    callspec: Any = getattr(item, "callspec", None)
    names = sorted(internals.made_from(fixture, item) & set(callspec.params)) if callspec else []
    listed = {each.argname for each in internals.fixtures_of(item) if each.params}
    ids = [_id_of(name, callspec.params[name], callspec.indices[name] if name in listed else None) for name in names]
    return f"[{'-'.join(ids)}]" if ids else ""


def _id_of(name: str, value: object, position: int | None) -> str:
    """Only a fixture's own `params` have one order. Each test that gives it values counts them from 0."""
    if isinstance(value, str | int | float):
        return str(value).replace("::", ":")
    if position is not None:
        return f"{name}{position}"
    return f"{name}-{short_digest(_ADDRESS.sub('', _described(value, _DEEPEST)))}"


def _described(value: Any, depth: int) -> str:
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if depth and isinstance(value, list | tuple):
        return repr([_described(item, depth - 1) for item in value])
    fields = value if isinstance(value, dict) else {} if callable(value) else getattr(value, "__dict__", {})
    if not (depth and fields):
        return repr(value)
    return repr([type(value).__name__, *sorted(f"{key}={_described(item, depth - 1)}" for key, item in fields.items())])


def _completed(subject: Subject, project: Project) -> Subject:
    subject.mode = project.mode(has_cassette=subject.found.exists)
    if subject.mode is Mode.CHANGED and (
        subject.found.error or (subject.kind == TEST and STARTS_OVER in subject.item.stash)
    ):
        subject.mode = Mode.RECORD
    try:
        subject.key, subject.entry = _held(subject, project)
    except InputError as error:
        subject.obstacle = subject.obstacle or str(error)
    return subject


def _held(subject: Subject, project: Project) -> Held:
    cassette, source = subject.found.cassette, subject.found.source
    if cassette is None or source is None:
        return project.entries.own(subject.key)
    if not cassette.ours:
        return project.entries.by_name(subject.key)
    return project.entries.by_cassette(subject.key, cassette.test, source, chosen=bool(subject.marked.cassette))
