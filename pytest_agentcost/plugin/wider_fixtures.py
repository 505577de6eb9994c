"""Class, module and session fixtures of metered tests. Each has its own recordings, of its setup and its teardown."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

import pytest

from ..cassette.naming import short_digest
from ..gate.fixture_keys import FixtureKey
from ..intercept import door
from ..session.fixture_session import leaves_state
from ..session.mode import Mode
from ..session.unowned import PaidCallWatch
from . import fixture_children, internals, naming, next_steps, orphans, placeholders, replaced_fixtures, subjects
from .budget import marked_on
from .marker import is_metered
from .metered import Conclusion, Metered
from .project import Project, stop
from .subjects import Subject

_RECORDED, _NOTHING_TO_KEEP = "recorded", "nothing to keep"


@dataclass
class _Instance:
    """One setup of a fixture, or its teardown."""

    fixture: pytest.FixtureDef[Any]
    request: pytest.FixtureRequest
    item: pytest.Item
    key: FixtureKey
    has_live_state: bool = False  # it has really made something at the provider, and must really remove it

    @property
    def what(self) -> str:
        fixture = f"the {self.fixture.scope}-scoped fixture `{self.key.name.rpartition('::')[2]}`"
        return f"the teardown of {fixture}" if self.key.is_teardown else fixture


class WiderFixtures:
    def __init__(self, project: Project) -> None:
        self.conclusions: list[tuple[Conclusion, pytest.Item]] = []  # each with a test that needs it
        self._project = project
        self._only_for_replay: dict[pytest.FixtureDef[Any], pytest.FixtureRequest] = {}
        self._unused: dict[pytest.FixtureDef[Any], _Instance] = {}  # by any test that has passed
        self._users: dict[pytest.FixtureDef[Any], list[pytest.Item]] | None = None

    @contextmanager
    def setting_up(
        self, fixture: pytest.FixtureDef[Any], request: pytest.FixtureRequest, item: pytest.Item, *, in_test: bool
    ) -> Iterator[None]:
        """`in_test` if a metered test that is running has asked for it."""
        instance = _Instance(fixture, request, item, subjects.fixture_key(fixture, request, item))
        is_watched = is_metered(item) or self._is_shared_with_metered_tests(instance)
        users, may_spend = self._metered_users(instance) or [item] * is_watched, self._project.may_spend
        its_children = fixture_children.prepared(fixture.argname, users, is_watched=is_watched, may_spend=may_spend)
        if not is_watched:
            with its_children:
                yield
            return
        teardown, self._unused[fixture] = ExitStack(), instance
        request.addfinalizer(teardown.close)  # finalizers run in reverse
        try:
            with self._metering(instance, in_test=in_test), its_children:
                yield
        finally:
            ending = replace(instance, key=instance.key._replace(is_teardown=True))
            request.addfinalizer(lambda: teardown.enter_context(self._metering(ending)))

    def note_passed(self, test: pytest.Item) -> None:
        """Its own code has, so its recording fits those of its fixtures."""
        used = [fixture for fixture in self._unused if fixture.argname in internals.requested_by(test)]
        for key in [self._unused.pop(fixture).key for fixture in used] if self._project.may_spend else ():
            for phase in (key, key._replace(is_teardown=True)):
                replaced_fixtures.note_used(self._project.shared, str(phase))

    def release_to(self, unmetered: pytest.Item) -> None:
        """An unmetered test gets its own go at a fixture whose replay is of no use to it."""
        needed = getattr(unmetered, "fixturenames", ())
        for fixture in [fixture for fixture in self._only_for_replay if fixture.argname in needed]:
            internals.tear_down(fixture, self._only_for_replay.pop(fixture))

    def _is_shared_with_metered_tests(self, instance: _Instance) -> bool:
        """If so, it does not matter that an unmetered test came first."""
        subject = subjects.of_fixture(instance.item, instance.key, self._project)
        if subject.mode is Mode.REPLAY:  # a metered test may yet ask for it by name
            return subject.found.exists and not _leaves_state(subject)
        return subject.found.exists or bool(self._metered_users(instance))

    def _metered_users(self, instance: _Instance) -> list[pytest.Item]:
        if self._users is None:
            self._users = {}
            for item in filter(is_metered, instance.item.session.items):
                for fixture in internals.fixtures_of(item):
                    self._users.setdefault(fixture, []).append(item)
        return [item for item in self._users.get(instance.fixture, ()) if instance.request.node in item.listchain()]

    @contextmanager
    def _metering(self, instance: _Instance, *, in_test: bool = False) -> Iterator[None]:
        with self._turn(instance) as subject:
            if subject.mode is Mode.REPLAY and not subject.found.exists:
                # A cassette of release 0.1.0 may hold the calls of a fixture that its test asked for itself.
                with (
                    orphans.advising(instance.item, instance.key, self._project),
                    ExitStack() if in_test else self._refusing_paid_calls(instance),
                ):
                    yield
                return
            if subject.mode is Mode.REPLAY and _leaves_state(subject):
                self._only_for_replay[instance.fixture] = instance.request
            with self._judged(Metered(subject, self._project), instance):
                yield

    @contextmanager
    def _turn(self, instance: _Instance) -> Iterator[Subject]:
        """The first process to come records it, while the others wait. Then they replay that."""
        project, key = self._project, instance.key
        with ExitStack() as stack:
            mark = stack.enter_context(project.shared.locked(short_digest(str(key)))) if project.may_spend else None
            subject, done = subjects.of_fixture(instance.item, key, project), mark.read_text() if mark else ""
            if done or subject.mode in (Mode.REPLAY, Mode.LIVE):
                stack.close()
                subject.mode = self._mode_for(subject, instance, done)
                yield subject
            elif mark:
                old = _contents(subject)
                yield subject
                is_recorded = _contents(subject) != old
                mark.write_text(_RECORDED if is_recorded else _NOTHING_TO_KEEP)
                if is_recorded and old and subject.found.cassette:
                    replaced_fixtures.note_replaced(project.shared, subject.id, subject.found.destination, old)

    def _mode_for(self, subject: Subject, instance: _Instance, done: str) -> Mode:
        """For a process that is not to record it."""
        if subject.mode is Mode.LIVE or instance.has_live_state:
            return Mode.LIVE
        if done == _NOTHING_TO_KEEP and subject.mode is Mode.RECORD:
            return Mode.LIVE
        needs_the_real_thing = self._project.may_spend and _leaves_state(subject) and self._serves_a_recording(instance)
        return Mode.LIVE if needs_the_real_thing else Mode.REPLAY

    def _serves_a_recording(self, instance: _Instance) -> bool:
        paths = (naming.cassette_path(item, marked_on(item).cassette) for item in self._metered_users(instance))
        return any(self._project.mode(has_cassette=path.exists()) is Mode.RECORD for path in paths)

    @contextmanager
    def _judged(self, metered: Metered, instance: _Instance) -> Iterator[None]:
        session, passed = metered.session, False
        with metered.running(instance.what, shares_threads=True):
            try:
                yield
                passed = True
            finally:
                conclusion = metered.conclude(body_passed=passed)
                if conclusion.failure or not session.run().made_no_call:
                    self.conclusions.append((conclusion, instance.item))
        instance.has_live_state |= leaves_state(session.log.forwarded)
        if session.refusals and not instance.key.is_teardown:  # and it swallowed them
            stop(session.refusals[0].message)

    @contextmanager
    def _refusing_paid_calls(self, instance: _Instance) -> Iterator[None]:
        """For one that has no recording, as most never call a model."""
        project, refused = self._project, list[str]()

        def may_lend(frame: FrameType) -> bool:
            self._only_for_replay[instance.fixture] = instance.request
            return True

        def on_paid_call(call: str) -> None:
            self._only_for_replay[instance.fixture] = instance.request
            command = next_steps.command(instance.item, project, next_steps.RECORD_FLAG)
            problem = f"{instance.what} calls a model ({call}), and has no recording of that. Record it: {command}"
            moving = orphans.for_fixture(instance.item, instance.key, project)
            refused.append(f"{problem}. {moving}" if moving else problem)
            stop(refused[0])

        watch = PaidCallWatch(project.settings, on_paid_call)
        with placeholders.lent(may_lend), door.install(watch, project.leftovers.of(instance.what), shares_threads=True):
            yield
        if refused and instance.key.is_teardown:  # of which we are not told whether it raised
            project.leftovers.errors.append(refused[0])
        elif refused:  # and swallowed
            stop(refused[0])


def _leaves_state(subject: Subject) -> bool:
    return subject.found.cassette is not None and leaves_state(subject.found.cassette.exchanges)


def _contents(subject: Subject) -> bytes | None:
    path = subject.found.destination
    return path.read_bytes() if path.is_file() else None
