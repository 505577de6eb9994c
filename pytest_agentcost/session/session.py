"""One metered run: the handler for all of its requests, made of an optional replayer and an optional upstream."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from ..core import jsontext
from ..core.errors import Violation
from ..core.exchange import Exchange, host_of, is_local
from ..intercept.handler import Answer, Handler, Outcome, Request
from ..measure.log import CallLog
from ..measure.measuring import measure
from ..measure.run import Run
from ..providers import registry
from ..settings import Settings
from . import background
from .mode import Mode
from .refusal import Refusal, Stop
from .replayer import Replayer
from .scopes import RunScopes
from .upstream import Upstream

_NOT_RECORDED = ("cassette", "unrecorded_call")
_AFTER_THE_VERDICT = (
    "a model call came after the test's verdict, where no budget could count it; make it in the test or its setup"
)
_ROUND_THE_RELAY = (
    "the child process `{program}` was refused a connection to {host}, where its calls could be neither recorded nor "
    "counted. Have it take its base URL from the environment, as in ANTHROPIC_BASE_URL or OPENAI_BASE_URL. "
    "To let it through unmetered, add the host to agentcost_ignore_hosts"
)


class Session(Handler):
    may_answer = True

    def __init__(
        self,
        mode: Mode,
        settings: Settings,
        stop: Stop,
        log: CallLog,
        *,
        replayer: Replayer | None = None,
        upstream: Upstream | None = None,
        expects_no_call: bool = False,
    ) -> None:
        """The replayer and the upstream both add to `log`."""
        self.mode = mode
        self.log = log
        self.replayer = replayer
        self.upstream = upstream
        self.is_slow = upstream is not None
        self.notes: list[str] = []
        self.scopes = RunScopes(log, upstream.guard.hold if upstream else None)
        self._settings = settings
        self._stop = stop
        self._expects_no_call = expects_no_call
        self._refusals: list[Violation] = []
        self._is_judged = False
        self._lock = upstream.lock if upstream else threading.RLock()
        self._run: Run | None = None

    @property
    def refusals(self) -> list[Violation]:
        return [*self._refusals, *(self.upstream.problems if self.upstream else ())]

    def request(self, request: Request) -> Outcome:
        if self._is_ignored(request):
            return None
        if background.is_background(request.method, request.url):
            return None if self.upstream else Answer(background.offline_answer(request.url))
        try:
            with self._lock:
                return self._answer_or_forward(request)
        except Refusal as refusal:
            violation = refusal.violation
        if self._expects_no_call and violation.limit in _NOT_RECORDED and self._is_metered_call(request):
            violation = Violation("max_steps", "a model call was made, but max_steps=0 expects none")
        self.refuse(violation)

    def connection(self, host: str, port: object, *, is_websocket: bool) -> None:
        if is_websocket:
            self._note(f"left out: a WebSocket to {host}, whose traffic is neither recorded nor counted")
        if not (self.upstream or is_local(host) or self._settings.ignores(host)):
            message = (
                f"a connection to {host}:{port} was refused: a replay stays on this machine. "
                "To allow it, add the host to agentcost_ignore_hosts"
            )
            self.refuse(Violation("network", message))

    def process(self, program: str, host: str | None) -> None:
        if host and not self._settings.ignores(host):
            self.refuse(Violation("network", _ROUND_THE_RELAY.format(program=program, host=host)))
        self._note(
            f"left out: any model calls that the child process `{program}` sends straight to {host or 'a provider'}"
        )

    def run(self) -> Run:
        """The steps so far."""
        with self._lock:
            if self._run is None or (len(self._run.log), self._run.prices) != (len(self.log), self.log.prices):
                self._run = measure(self.log)
            return self._run

    def final_run(self, *, needs_a_cassette: bool = True) -> Run:
        """For the verdict. Requests that are no model calls may still follow, as fixtures clean up."""
        if self.upstream:
            self.upstream.finish_pending(only_model_calls=True)
        if needs_a_cassette and self.replayer and self.replayer.obstacle and not self._refusals:
            self._refusals.append(self.replayer.obstacle)
        for note in self.replayer.finish() if self.replayer else ():
            self._note(note)
        self._is_judged = True
        return self.run()

    def refuse(self, violation: Violation) -> NoReturn:
        """Remembered as well as raised, since tasks and threads lose exceptions."""
        if all(earlier.limit != violation.limit for earlier in self.refusals):
            self._refusals.append(violation)
        self._stop(violation.message)

    def _answer_or_forward(self, request: Request) -> Outcome:
        if self._is_judged and (self._is_metered_call(request) or self._is_metered_embedding(request)):
            raise Refusal("teardown", _AFTER_THE_VERDICT)
        return self._answer(request)

    def _answer(self, request: Request) -> Outcome:
        if self.replayer:
            answer = self.replayer.answer(request)
            return (
                answer._replace(restate=partial(self._locked, answer.restate)) if answer and answer.restate else answer
            )
        return self._forward(request)

    def _forward(self, request: Request) -> Outcome:
        if self.refusals and is_paid(request):  # an agent that swallowed one refusal spends no more
            raise Refusal(*self.refusals[0])
        return self.upstream.forward(request) if self.upstream else None

    def _locked(self, restate: Callable[[Exchange], Exchange], exchange: Exchange) -> Exchange:
        with self._lock:
            return restate(exchange)

    def _is_metered_call(self, request: Request) -> bool:
        is_model_call = registry.route(request.method, request.url) is not None and is_paid(request)
        return is_model_call and not self.log.recording.is_unmetered(request.url)

    def _is_metered_embedding(self, request: Request) -> bool:
        return self.log.recording.batch(Exchange(request.method, request.url, jsontext.parse(request.body))) is not None

    def _is_ignored(self, request: Request) -> bool:
        """Ignoring a host never hides a model call."""
        settings = self._settings
        is_listed = bool(settings.ignore_hosts) and settings.ignores(host_of(request.url))
        return is_listed and not registry.may_be_model_call(request.method, request.url, request.body)

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def is_paid(request: Request) -> bool:
    return request.method == "POST" and registry.may_be_paid(request.method, request.url, jsontext.parse(request.body))
