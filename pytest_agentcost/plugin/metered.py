"""One metered test or fixture, from opening its cassette to its verdict."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import import_module

from ..core.errors import InputError, Violation
from ..core.formatting import plain
from ..counting import tokenizers
from ..gate import chance, live
from ..gate.comparison import with_steady_cost
from ..gate.judge import NEEDS_RECORDING, Budget, Verdict, judge
from ..gate.limits import Limits
from ..gate.summary import RunSummary
from ..intercept import door
from ..measure.measuring import measure_recording
from ..measure.run import Run
from ..measure.transcript import Transcript
from ..measure.volatile_places import lend_evidence
from ..pricing.prices import Prices
from ..reports import text
from ..reports.result import TEST, RunResult, result_of
from ..session.mode import Mode
from ..session.splicing import START_OVER
from . import next_steps, orphans
from .moved_cases import moved_case
from .opening import open_session
from .project import Project, stop
from .subjects import EARLIER, JUDGED_AMONG, STARTS_OVER, Subject


@dataclass(frozen=True)
class Conclusion:
    result: RunResult
    failure: str | None = None  # if we are the reason that the test fails
    accepted: RunSummary | None = None  # for the baseline, if the test passes
    key: str = ""  # there
    is_whole: bool = False


class Metered:
    """Exists while the test's own fixtures do: pytest keeps every item to the end, and this holds a whole cassette."""

    def __init__(self, subject: Subject, project: Project) -> None:
        self._subject, self._project = subject, project
        self._item, self._marked, self._found, self._entry = subject.item, subject.marked, subject.found, subject.entry
        self._earlier = subject.item.stash.get(EARLIER, None) if subject.kind == TEST else None
        self._judged: list[Violation] | None = None
        self._opened = open_session(subject, project)
        self.session = self._opened.session

    @contextmanager
    def running(self, what: str, *, shares_threads: bool = False) -> Iterator[door.Installation]:
        leftovers = self._project.leftovers.of(what)
        with ExitStack() as stack:
            for context in self._opened.around_the_test:
                stack.enter_context(context)
            installation = stack.enter_context(door.install(self.session, leftovers, shares_threads=shares_threads))
            stack.callback(self.session.scopes.close)
            yield installation
        if late := self._close():
            stop(late[0].message)

    def load_ahead(self) -> None:
        """The price list and the tokenizers, which otherwise wait until a figure needs them."""
        import_module("..pricing.price_list", __package__)
        tokenizers.load_all()

    def failure_within(self, limits: Limits) -> str | None:
        """What `assert_within` says of the calls so far."""
        floor = {"min_drift_tokens": self._marked.limits.get("min_drift_tokens")}
        budget = Budget(
            floor | limits, self._project.updating, holds_to_recording=False, allows_for_chance=self._mode is Mode.LIVE
        )
        verdict = judge(
            self.session.run(), budget, self._baseline(), replaced=self._old_run() if budget.allows_for_chance else None
        )
        verdict.violations[:] = [found for found in verdict.violations if not found.scope]
        return self._failure_text(verdict, []) if verdict.violations else None

    def conclude(self, *, body_passed: bool) -> Conclusion:
        project, subject = self._project, self._subject
        verdict, is_refused = self._verdict(body_passed=body_passed)
        advice = next_steps.for_violations(self._item, project, self._marked, verdict.violations, self._mode)
        if verdict.whole:
            verdict.violations.extend(self._save(verdict.run))
        advice += next_steps.about_recording(project, self._opened.recording)
        is_ours_to_fail = body_passed or is_refused  # a test that failed by itself keeps its own error
        if not is_ours_to_fail:
            advice[:0] = [violation.message for violation in verdict.violations]
            # An answer that no longer fits its request may well be why.
            verdict.violations[:] = [found for found in verdict.violations if found.limit == NEEDS_RECORDING]
        failure = self._failure_text(verdict, advice) if verdict.violations and is_ours_to_fail else None
        if advice and not failure and subject.kind == TEST:
            self._item.add_report_section("call", "agentcost", "\n".join(map(plain, advice)))
        accepted = verdict.to_accept if self._is_accepted(verdict) else None
        return Conclusion(
            self._result(verdict, detailed=project.detailed), failure, accepted, subject.key, verdict.whole
        )

    @property
    def _mode(self) -> Mode:
        """What it has come to, if it was to record only what has changed."""
        if self.session.mode is not Mode.CHANGED:
            return self.session.mode
        return Mode.RECORD if self.session.upstream and self.session.upstream.is_keeping else Mode.REPLAY

    @property
    def _paid(self) -> float:
        own = self.session.upstream.guard.paid if self.session.upstream else 0.0
        return own + (self._earlier.paid if self._earlier else 0.0)

    def _verdict(self, *, body_passed: bool) -> tuple[Verdict, bool]:
        """And whether anything was refused."""
        session, is_test = self.session, self._subject.kind == TEST
        # Recording would not help a test that has passed without a request.
        is_unrecorded = not (self._found.exists or self._subject.obstacle)
        run = session.final_run(needs_a_cassette=is_test and not (body_passed and is_unrecorded))
        self._judged = session.refusals
        refused = orphans.refusals_of(session, self._subject, self._project)
        refusals = [*(moved_case(self._item, run, self._found.source) if is_test else ()), *refused]
        if is_test and any(refusal.limit == START_OVER for refusal in refusals):
            self._item.stash[STARTS_OVER] = True
        replaced = None if self._mode is Mode.REPLAY else self._old_run()
        verdict = judge(
            run, self._budget(), self._baseline(), refusals=refusals, finished=body_passed, replaced=replaced
        )
        if is_test and self._mode is Mode.LIVE and verdict.whole:
            self._weigh_evidence(verdict)
        return verdict, bool(refusals)

    def _weigh_evidence(self, verdict: Verdict) -> None:
        earlier = self._earlier
        is_a_repeat = earlier is None or live.opens_again(earlier.steps, verdict.run.steps)
        verdict.series[:] = chance.joined(earlier.series if earlier else [], verdict.series if is_a_repeat else [])
        if (size := self._item.stash.get(JUDGED_AMONG, None)) and not verdict.violations:
            found = chance.Suite({}, size).assess(verdict.series, self._project.samples)
            if found and found.answer is chance.Answer.GREW:
                verdict.violations.append(live.violation_for(found, self._paid))

    def _budget(self) -> Budget:
        limits = self._marked.limits
        return Budget(
            limits,
            self._project.updating,
            needs_a_call=self._subject.kind == TEST and limits.get("max_steps") != 0,
            allows_for_chance=self._mode is Mode.LIVE,
            scopes=self.session.scopes.limits,
        )

    def _baseline(self) -> RunSummary | None:
        entry = self._entry
        if entry is None:
            return None if self._mode is Mode.REPLAY else self._replaced_recording()
        return with_steady_cost(entry, old) if entry.lacks_steady_cost and (old := self._old_run()) else entry

    def _replaced_recording(self) -> RunSummary | None:
        """With no entry, a live run answers to the recording that it would replace."""
        old = self._old_run()
        return judge(old, Budget(), None).to_accept if old and not old.made_no_call else None

    def _old_run(self) -> Run | None:
        log, cassette, settings = self.session.log, self._found.cassette, self._project.settings
        if self._mode is Mode.REPLAY:
            return measure_recording(log.recording, log.prices)
        if cassette is None:
            return None
        old = Transcript(cassette.exchanges, unmetered=settings.unmetered_urls)
        for today, recorded in zip(self.session.run().calls, old.calls, strict=False):
            lend_evidence(today, recorded)
        return measure_recording(old, Prices(settings.prices, cassette.rates))

    def _save(self, run: Run) -> list[Violation]:
        recording = self._opened.recording
        is_worth_keeping = (
            run.unreadable or not run.made_no_call or (run.log.forwarded and not self._budget().needs_a_call)
        )
        if recording is None or self._mode is Mode.REPLAY or not is_worth_keeping:
            return []
        try:
            if held_to := self._entry or self._replaced_recording():
                self._project.entries.pin(self._subject.key, held_to)
            recording.save(run)
        except InputError as error:
            return [_not_saved(error)]
        return []

    def _is_accepted(self, verdict: Verdict) -> bool:
        recording = self._opened.recording
        is_new = recording is not None and recording.is_saved and verdict.comparison.entry is None
        is_sound = verdict.whole and not verdict.run.made_no_call and not verdict.violations
        return is_sound and (self._project.updating or is_new)

    def _close(self) -> list[Violation]:
        """What went wrong after the verdict."""
        session, recording = self.session, self._opened.recording
        if session.upstream:
            session.upstream.finish_pending(only_model_calls=False)
        try:
            if recording and recording.is_saved:
                recording.close(session.run())
        except InputError as error:
            return [_not_saved(error)]
        return [] if self._judged is None else [found for found in session.refusals if found not in self._judged]

    def _result(self, verdict: Verdict, *, detailed: bool) -> RunResult:
        result = result_of(
            self._subject.id,
            verdict,
            detailed=detailed,
            notes=self.session.notes,
            recorded_at=self._recorded_at,
            runs_per_month=self._marked.runs_per_month,
            accepting=self._project.updating,
            redact=self._project.settings.redact,
        )
        limit = None if self._project.updating else self._project.settings.max_suite_drift
        return replace(result, kind=self._subject.kind, mode=self._mode.value, paid=self._paid, max_suite_drift=limit)

    @property
    def _recorded_at(self) -> datetime | None:
        if self._mode is not Mode.REPLAY and self.session.upstream:
            return self.session.upstream.began_at
        return self._found.cassette.recorded_at if self._found.cassette else None

    def _failure_text(self, verdict: Verdict, advice: list[str]) -> str:
        result = self._result(verdict, detailed=True)
        return text.failure(result, [*advice, *next_steps.about_the_cost(result)], verbose=self._project.verbose)


def _not_saved(error: InputError) -> Violation:
    return Violation("recording", f"the recording could not be saved: {error}")
