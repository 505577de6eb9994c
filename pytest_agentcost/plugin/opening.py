"""Puts the session of one test or fixture together, in the mode that the flags and its cassette call for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

from ..cassette import files
from ..cassette.format import Cassette
from ..core.errors import InputError, Violation
from ..intercept import deadlines, keys
from ..measure.log import CallLog
from ..measure.transcript import Transcript
from ..pricing.prices import Prices
from ..reports.result import FIXTURE
from ..session import replay_keys
from ..session.fixture_session import FixtureSession
from ..session.mode import Mode
from ..session.recording import Recording
from ..session.replayer import Replayer
from ..session.session import Session
from ..session.upstream import Upstream
from ..session.volatility import Volatility
from . import next_steps
from .project import Project, stop
from .subjects import Subject

_Contexts = list[AbstractContextManager[None]]


@dataclass(frozen=True)
class Opened:
    session: Session
    recorded_at: datetime | None
    around_the_test: _Contexts
    recording: Recording | None = None


def open_session(subject: Subject, project: Project) -> Opened:
    found = subject.found
    if subject.obstacle:
        return _refusing(subject, project, Violation("input", subject.obstacle))
    if subject.mode is not Mode.REPLAY:
        try:
            return _forwarding(subject, project)
        except InputError as error:
            problem = f"nothing was sent, as it could not be kept: {error}"
            return _refusing(subject, project, Violation("recording", problem))
    if found.cassette:
        return _replaying(subject, project, found.cassette)
    command = next_steps.command(subject.item, project, next_steps.RECORD_FLAG)
    if found.error:
        problem = f"{found.error}. Restore it, or record it again: {command}"
    else:
        problem = f"no cassette at {project.shown(found.destination)}. Record it: {command}"
    return _refusing(subject, project, Violation("cassette", problem))


def _refusing(subject: Subject, project: Project, obstacle: Violation) -> Opened:
    """The test runs as far as its first request, so that the obstacle is its failure and no error."""
    return _replaying(subject, project, Cassette(), obstacle)


def _replaying(subject: Subject, project: Project, cassette: Cassette, obstacle: Violation | None = None) -> Opened:
    settings, rates = project.settings, subject.entry.rates if subject.entry else {}
    kept = rates | {key: recorded or rates.get(key) for key, recorded in cassette.rates.items()}
    log = CallLog(Prices(settings.prices, kept), Transcript(cassette.exchanges, unmetered=settings.unmetered_urls))
    volatility, command = Volatility(), next_steps.command(subject.item, project, next_steps.RECORD_FLAG)
    replayer = Replayer(log, settings, command, volatility, is_ours=cassette.ours, obstacle=obstacle)
    expects_no_call = subject.marked.limits.get("max_steps") == 0
    session = _kind_of(subject)(Mode.REPLAY, settings, stop, log, replayer=replayer, expects_no_call=expects_no_call)
    around: _Contexts = [
        volatility.randomness,
        replay_keys.stood_in(cassette, log.recording),
        replayer.timing.running(),
    ]
    return Opened(session, cassette.recorded_at, around)


def _forwarding(subject: Subject, project: Project) -> Opened:
    settings = project.settings
    log = CallLog(Prices(settings.prices), Transcript(unmetered=settings.unmetered_urls))
    volatility = Volatility()
    upstream = Upstream(log, settings, subject.marked.limits, volatility)
    upstream.is_keeping = subject.kind != FIXTURE  # most fixtures never come to a provider
    session = _kind_of(subject)(subject.mode, settings, stop, log, upstream=upstream)
    if subject.mode is Mode.LIVE:
        return Opened(session, upstream.began_at, [volatility.randomness])
    files.check_writable(project.baseline_path)
    recording = Recording(upstream, subject.key, project.cassette_dir, subject.found.destination)
    watching = [keys.watched(recording.note_variable), deadlines.watched(upstream.note_deadline)]
    return Opened(session, upstream.began_at, [volatility.randomness, *watching], recording)


def _kind_of(subject: Subject) -> type[Session]:
    return FixtureSession if subject.kind == FIXTURE else Session
