"""Puts one test's session together, in the mode that the flags and its cassette call for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

from ..cassette import files
from ..cassette.format import Cassette
from ..core.errors import InputError, Violation
from ..gate.limits import Limits
from ..intercept import deadlines, keys
from ..measure.log import CallLog
from ..measure.transcript import Transcript
from ..pricing.prices import Prices
from ..pricing.rates import RateBook
from ..session import replay_keys
from ..session.mode import Mode
from ..session.recording import Recording
from ..session.replayer import Replayer
from ..session.session import Session
from ..session.upstream import Upstream
from ..session.volatility import Volatility
from .cassettes import FoundCassette
from .project import Project, stop

_Contexts = list[AbstractContextManager[None]]


@dataclass(frozen=True)
class Opened:
    session: Session
    recorded_at: datetime | None
    around_the_test: _Contexts
    recording: Recording | None = None


def open_session(
    project: Project, test: str, found: FoundCassette, limits: Limits, rates: RateBook, record_command: str
) -> Opened:
    """`rates` are the baseline's, for a model that the cassette has none for."""
    mode = project.mode(has_cassette=found.exists)
    if mode is not Mode.REPLAY:
        try:
            return _forwarding(project, mode, test, found, limits)
        except InputError as error:
            return refusing(project, Violation("recording", f"nothing was sent, as it could not be kept: {error}"))
    if found.cassette:
        return _replaying(project, found.cassette, limits, rates, record_command)
    if found.error:
        problem = f"{found.error}. Restore it, or record it again: {record_command}"
    else:
        problem = f"no cassette at {project.shown(found.destination)}. Record it: {record_command}"
    return _replaying(project, Cassette(), limits, {}, "", Violation("cassette", problem))


def refusing(project: Project, obstacle: Violation) -> Opened:
    """The test runs as far as its first request, so that the obstacle is its failure and no error."""
    return _replaying(project, Cassette(), {}, {}, "", obstacle)


def _replaying(
    project: Project,
    cassette: Cassette,
    limits: Limits,
    rates: RateBook,
    record_command: str,
    obstacle: Violation | None = None,
) -> Opened:
    settings = project.settings
    kept = rates | {key: recorded or rates.get(key) for key, recorded in cassette.rates.items()}
    log = CallLog(Prices(settings.prices, kept), Transcript(cassette.exchanges, unmetered=settings.unmetered_urls))
    volatility = Volatility()
    replayer = Replayer(log, settings, record_command, volatility, is_ours=cassette.ours, obstacle=obstacle)
    session = Session(Mode.REPLAY, settings, stop, log, replayer=replayer, expects_no_call=limits.get("max_steps") == 0)
    around: _Contexts = [
        volatility.randomness,
        replay_keys.stood_in(cassette, log.recording),
        replayer.timing.running(),
    ]
    return Opened(session, cassette.recorded_at, around)


def _forwarding(project: Project, mode: Mode, test: str, found: FoundCassette, limits: Limits) -> Opened:
    settings = project.settings
    log = CallLog(Prices(settings.prices), Transcript(unmetered=settings.unmetered_urls))
    volatility = Volatility()
    upstream = Upstream(log, settings, limits, volatility)
    session = Session(mode, settings, stop, log, upstream=upstream)
    if mode is Mode.LIVE:
        return Opened(session, upstream.began_at, [volatility.randomness])
    files.check_writable(project.baseline_path)
    recording = Recording(upstream, test, project.cassette_dir, found.destination)
    around: _Contexts = [
        volatility.randomness,
        keys.watched(recording.note_variable),
        deadlines.watched(upstream.note_deadline),
    ]
    return Opened(session, upstream.began_at, around, recording)
