"""One metered test, from opening its cassette to its verdict."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import pytest

from ..errors import InputError
from ..gate import limits as limit_table
from ..gate.comparison import Comparison
from ..gate.figures import Figures
from ..gate.limits import Violation
from ..measure.prices import Prices
from ..measure.run import Run
from ..measure.transcript import Transcript
from ..reports import model, text
from ..storage import files
from ..storage.journal import Journal
from ..traffic import escapes, httpx_hooks, keys, vcr_bridge
from ..traffic.player import Player
from ..traffic.recorder import Recorder
from ..traffic.session import Session
from ..words import plain
from . import shelf
from .budget import Budget, baseline_key, budget_of, cassette_path, classes_of, where_set
from .project import Project

_DRIFT = ("max_drift", "max_step_drift")
# These say nothing true of a run that we cut short.
_NEED_A_WHOLE_RUN = (
    "no_model_call",
    "max_step_drift",
    "must_finish",
    "max_last_step_share",
    "min_cache_read_share",
    "cache_must_pay",
)


def stop(message: str) -> NoReturn:
    pytest.fail(plain(message), pytrace=False)


class MeteredTest:
    def __init__(self, item: pytest.Item, project: Project) -> None:
        self.item = item
        self.project = project
        self.key = baseline_key(item)
        self.session: Session | None = None
        self.notes: list[str] = []
        self.set_up = True  # False if a refusal stopped a fixture
        self.subtest_failed = False
        self.result: model.RunData | None = None
        self.accepted: dict[str, Any] | None = None  # for the baseline, if the test passes
        self._budget = Budget({}, {}, None, None)
        self._shelf = shelf.Shelf(project.cassette_dir)
        self._entry: Figures | None = None
        self._needs_pinning = False
        self._body_failed = False
        self._saved_exchanges = 0

    @contextmanager
    def opened(self, request: pytest.FixtureRequest) -> Iterator["MeteredTest"]:
        session = self.session = self._open(request)
        with ExitStack() as stack:
            if isinstance(session, Player):
                keys.replace(stack, _keys_needed(session))
            vcr_bridge.install(stack, session.handle, live=isinstance(session, Recorder))
            httpx_hooks.install(stack, session.handle)
            escapes.install(stack, session, offline=isinstance(session, Player))
            yield self
        if isinstance(session, Recorder):
            self._close_recording(session)
        late = [
            problem
            for problem in session.problems
            if self.result and problem._asdict() not in self.result["violations"]
        ]
        self.session = None  # pytest keeps every item to the end, and a session holds a whole cassette
        self._shelf = shelf.Shelf(self._shelf.destination)
        if late:
            stop(late[0].message)

    def comparison(self) -> Comparison:
        if self.session is None:
            raise RuntimeError("agent_run was read after its test had ended")
        return Comparison(self.session.run(), self._entry)

    def failure_text(self, subject: Comparison, violations: list[Violation], next_steps: list[str]) -> str:
        return text.failure(
            self._describe(subject, violations, detailed=True), next_steps, verbose=self.project.verbose
        )

    def judge(self, *, body_passed: bool) -> str | None:
        """The failure message, if we are the reason that the test fails."""
        session, project = self.session, self.project
        assert session is not None
        if isinstance(session, Recorder):
            session.land_open_flights(only_model_calls=True)
        elif isinstance(session, Player) and session.obstacle and not session.problems:
            session.problems.append(session.obstacle)
        session.judged, self._body_failed = True, not body_passed
        subject = self.comparison()
        whole = body_passed and not session.problems
        limits = {
            name: value for name, value in self._budget.limits.items() if not (project.updating and name in _DRIFT)
        }
        broken = [
            found for found in limit_table.violations(subject, limits) if whole or found.limit not in _NEED_A_WHOLE_RUN
        ]
        unreadable = self._unreadable(session, subject.run)
        violations = [
            *session.problems,
            *unreadable,
            *(found for found in broken if subject.run.steps or not unreadable),
        ]
        if not body_passed and not session.problems:
            violations = []  # it has its own error
        next_steps = self._next_steps(violations)

        if isinstance(session, Recorder) and session.journal:
            if whole and (subject.run.steps or unreadable):
                violations += self._save(session)
                next_steps += [f"The recording was kept: {project.shown(self._shelf.destination)}"] * bool(
                    self._saved_exchanges
                )
            elif session.journal.entries:
                next_steps.append(
                    "No cassette was written or replaced. "
                    f"What was paid for is kept in {project.shown(session.journal.path)}"
                )
        if whole and not violations and (project.updating or (self._saved_exchanges and self._entry is None)):
            self.accepted = {"test": self.key, "figures": subject.to_accept.as_data(), "replace": project.updating}

        self.result = self._describe(subject, violations, detailed=project.detailed)
        if project.updating:
            self.result["under_baseline"] = False
        if not violations and (next_steps or broken):
            self.item.add_report_section(
                "call",
                "agentcost",
                "\n".join(plain(line) for line in (*(found.message for found in broken), *next_steps)),
            )
        return self.failure_text(subject, violations, next_steps) if violations else None

    def _open(self, request: pytest.FixtureRequest) -> Session:
        project, obstacle = self.project, None
        try:
            self._budget = budget_of(self.item)
            self._shelf = shelf.look_up(
                self.item, request, cassette_path(self.item, self._budget.cassette), chosen=bool(self._budget.cassette)
            )
            self._entry = project.entry(self.key)
        except InputError as error:
            obstacle = Violation("input", str(error))
        found = self._shelf
        if not obstacle and (project.recording or project.live or (project.recording_missing and not found.found_at)):
            if self._entry is None and found.cassette:  # re-recording answers to the recording that it replaces
                old = Run(
                    Transcript(found.cassette.exchanges, unmetered=project.settings.unmetered_urls),
                    Prices(project.settings.prices, found.cassette.rates),
                )
                self._entry, self._needs_pinning = (Comparison(old).to_accept, True) if old.steps else (None, False)
            journal = None if project.live else partial(Journal, project.cassette_dir, found.destination.stem)
            return Recorder(project.settings, stop, self._budget.limits, self.key, journal)

        command = self._command("--record-cassettes")
        player = Player(project.settings, stop, command)
        if found.cassette:
            player.insert(found.cassette, self._entry.rates if self._entry else {})
        elif found.error:
            obstacle = obstacle or Violation("cassette", f"{found.error}. Restore it, or record it again: {command}")
        else:
            obstacle = obstacle or Violation(
                "cassette", f"no cassette at {project.shown(found.destination)}. Record it: {command}"
            )
        player.obstacle = obstacle
        return player

    def _save(self, recorder: Recorder) -> list[Violation]:
        try:
            if self._needs_pinning and self._entry:
                self.project.pin(self.key, self._entry)
            with files.naming(self._shelf.destination):
                files.write_whole(self._shelf.destination, recorder.dump())
        except InputError as error:
            return [Violation("recording", f"the recording could not be saved: {error}")]
        self._needs_pinning, self._saved_exchanges = False, len(recorder.journal.entries if recorder.journal else ())
        return []

    def _close_recording(self, recorder: Recorder) -> None:
        recorder.land_open_flights(only_model_calls=False)
        if recorder.journal is None:
            return
        # Fixtures may have made more requests while tearing down.
        if (
            self._saved_exchanges
            and len(recorder.journal.entries) > self._saved_exchanges
            and (failed := self._save(recorder))
        ):
            stop(failed[0].message)
        if self._saved_exchanges:
            recorder.journal.discard()

    def _unreadable(self, session: Session, run: Run) -> list[Violation]:
        unreadable = [exchange for exchange in run.transcript.unreadable if exchange in session.other_traffic()]
        if not unreadable:
            return []
        url = unreadable[0].url.partition("?")[0]
        message = (
            f"POST {url} looks like a paid model call, in a format that cannot be counted. "
            "To leave it out knowingly, add its path to agentcost_unmetered_urls"
        )
        return [Violation("unreadable_call", message)]

    def _describe(self, subject: Comparison, violations: list[Violation], *, detailed: bool) -> model.RunData:
        session = self.session
        assert session is not None
        data = model.describe(self.item.nodeid, subject, detailed=detailed)
        if session.problems or self._body_failed:  # cut short, so it would look like a saving
            data["causes"] = [cause for cause in data["causes"] if (cause["tokens"] or 0) > 0]
            data |= {"baseline": data["baseline"] if data["causes"] else None, "under_baseline": False}
        recorded_at = (
            session.cassette.recorded_at
            if isinstance(session, Player)
            else session.head.recorded_at
            if isinstance(session, Recorder)
            else None
        )
        return data | {
            "violations": [violation._asdict() for violation in violations],
            "notes": list(
                dict.fromkeys(
                    [
                        *self.notes,
                        *session.notes,
                        *subject.notes,
                        *subject.run.transcript.notes(session.other_traffic()),
                    ]
                )
            ),
            "recorded_at": recorded_at and recorded_at.isoformat(timespec="seconds"),
            "runs_per_month": self._budget.runs_per_month,
        }

    def _next_steps(self, violations: list[Violation]) -> list[str]:
        names = [violation.limit for violation in violations]
        places = dict.fromkeys(
            where_set(self.item, self._budget, name)
            for name in names
            if name in self._budget.limits and name not in _DRIFT
        )
        actions = [f"change the limit at {', '.join(places)}"] if places else []
        if set(names) & set(_DRIFT):
            rerecord = "--record-cassettes " * self.project.live
            actions.append(f"accept the new figures: {self._command(rerecord + '--agentcost-update')}")
        if "no_model_call" in names:
            return [
                (
                    "Calls made through a mock transport, a subprocess, "
                    "a wider-scoped fixture or a cassette of the test's own are not seen."
                )
            ]
        return [f"If this is intended, {' and '.join(actions)}"] if actions else []

    def _command(self, flags: str) -> str:
        test = "::".join([self.project.shown(self.item.path), *classes_of(self.item), self.item.name])
        return f"pytest {flags} {shlex.quote(test)}"


def _keys_needed(player: Player) -> list[str]:
    """As few as will do, since an agent may choose its provider by which keys it finds."""
    recording, calls = player.cassette, player.transcript.calls
    if recording.key_variables and any(name in keys.PROVIDER_KEYS for name in recording.key_variables):
        return [
            *recording.key_variables,
            *(["AWS_SECRET_ACCESS_KEY"] * ("AWS_ACCESS_KEY_ID" in recording.key_variables)),
        ]
    if not calls:
        return list(keys.PROVIDER_KEYS)
    urls = {call.exchange.url for call in calls}
    by_host = [name for name, word in keys.PROVIDER_KEYS.items() if any(word in url for url in urls)]
    return [*recording.key_variables, *by_host, *(name for call in calls for name in call.route.adapter.key_variables)]
