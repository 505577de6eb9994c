"""Puts the session of one test or fixture together, in the mode that the flags and its cassette call for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from ..cassette import files
from ..cassette.format import Cassette
from ..core.errors import InputError, Violation
from ..core.formatting import dollars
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
from ..session.splicing import SplicingFixtureSession, SplicingSession
from ..session.upstream import Upstream
from ..session.volatility import Volatility
from . import next_steps
from .project import Project, stop
from .subjects import Subject

_Contexts = list[AbstractContextManager[None]]


@dataclass(frozen=True)
class Opened:
    session: Session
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
    if subject.entry and subject.entry.cost:
        problem += f" (about {dollars(subject.entry.cost)})"
    return _refusing(subject, project, Violation("cassette", problem))


def _refusing(subject: Subject, project: Project, obstacle: Violation) -> Opened:
    """The test runs as far as its first request, so that the obstacle is its failure and no error."""
    return _replaying(subject, project, Cassette(), obstacle)


def _replaying(subject: Subject, project: Project, cassette: Cassette, obstacle: Violation | None = None) -> Opened:
    volatility = Volatility()
    log, replayer = _replayer(subject, project, cassette, volatility, obstacle)
    expects_no_call = subject.marked.limits.get("max_steps") == 0
    kind = FixtureSession if subject.kind == FIXTURE else Session
    session = kind(Mode.REPLAY, project.settings, stop, log, replayer=replayer, expects_no_call=expects_no_call)
    stood_in = replay_keys.stood_in(cassette, log.recording, may_go_live=False)
    return Opened(session, [volatility.randomness, stood_in, replayer.timing.running()])


def _forwarding(subject: Subject, project: Project) -> Opened:
    settings, volatility, is_fixture = project.settings, Volatility(), subject.kind == FIXTURE
    log = CallLog(Prices(settings.prices), Transcript(unmetered=settings.unmetered_urls))
    upstream = Upstream(log, settings, subject.marked.limits, volatility, project.purse)
    if (entry := subject.entry) and entry.steps:
        project.purse.largest_output = max(project.purse.largest_output, entry.output_tokens // len(entry.steps))
    upstream.is_keeping = not is_fixture  # most fixtures never come to a provider
    around: _Contexts = [volatility.randomness]
    if subject.mode is Mode.CHANGED and (cassette := subject.found.cassette):
        replay_log, replayer = _replayer(subject, project, cassette, volatility)
        replay_log.run = log.run
        splicing = SplicingFixtureSession if is_fixture else SplicingSession
        session: Session = splicing(subject.mode, settings, stop, replay_log, replayer=replayer, upstream=upstream)
        around += [replay_keys.stood_in(cassette, replay_log.recording, may_go_live=True), replayer.timing.running()]
    else:
        session = (FixtureSession if is_fixture else Session)(subject.mode, settings, stop, log, upstream=upstream)
    if subject.mode is Mode.LIVE:
        return Opened(session, around)
    files.check_writable(project.baseline_path)
    recording = Recording(upstream, subject.key, project.cassette_dir, subject.found.destination)
    around += [keys.watched(recording.note_variable), deadlines.watched(upstream.note_deadline)]
    return Opened(session, around, recording)


def _replayer(
    subject: Subject, project: Project, cassette: Cassette, volatility: Volatility, obstacle: Violation | None = None
) -> tuple[CallLog, Replayer]:
    settings, rates = project.settings, subject.entry.rates if subject.entry else {}
    kept = rates | {key: recorded or rates.get(key) for key, recorded in cassette.rates.items()}
    log = CallLog(Prices(settings.prices, kept), Transcript(cassette.exchanges, unmetered=settings.unmetered_urls))
    command = next_steps.command(subject.item, project, next_steps.RECORD_FLAG)
    only_unchanged = subject.mode is Mode.CHANGED
    return log, Replayer(
        log, settings, command, volatility, is_ours=cassette.ours, obstacle=obstacle, only_unchanged=only_unchanged
    )
