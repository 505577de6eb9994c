"""The session of `--record-changed-cassettes`: replays what has not changed, and sends the rest."""

import re
from typing import Any

from ..core import masks
from ..core.errors import Violation
from ..core.exchange import Exchange, host_of
from ..intercept import keys
from ..intercept.handler import Answer, Outcome, Request
from ..measure.cache import Cached, CacheModel, clearly_more
from ..measure.call import Call
from ..measure.misfit import misfit
from ..measure.run import Run
from ..providers import endpoints
from . import background
from .fixture_session import FixtureSession
from .refusal import Refusal
from .replayer import Replayer
from .session import Session, is_paid
from .upstream import Upstream

START_OVER = "start_over"  # a violation that says to record the whole test
_IS_GONE = re.compile(
    rb"(?i)not.?found|expired|does not exist|no longer|no such|signature|could not be (verified|decrypted)"
)
_GONE_STATUSES, _OUTAGES = (400, 404, 410), (429, 500, 502, 503, 504, 529)


class SplicingSession(Session):
    """Until something has changed, its log is the replayer's, and it is judged as any replay."""

    replayer: Replayer
    upstream: Upstream

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._replay_log = self.log
        self._replayed: set[Exchange] = set()  # as the upstream has them
        self.upstream.is_keeping = False
        self.upstream.on_reply = self._check_reply

    def request(self, request: Request) -> Outcome:
        if background.is_background(request.method, request.url):
            return Answer(background.offline_answer(request.url))
        if self._is_ignored(request) and (name := keys.missing_key_in([request.url, *request.headers().values()])):
            self.refuse(Violation("credentials", f"{name} is not set, so there is no key for {host_of(request.url)}"))
        return super().request(request)

    def final_run(self, *, needs_a_cassette: bool = True) -> Run:
        run = super().final_run(needs_a_cassette=needs_a_cassette)
        if problem := next(iter(self._replay_log.beyond_replay), None) or misfit(run):
            self._refusals.append(_start_over(problem))
        return run

    def _answer(self, request: Request) -> Outcome:
        if self.replayer.speaks_mcp(request):  # a session cannot move from the cassette to its server
            return self.upstream.forward(request)
        noted = len(self._replay_log.beyond_replay)
        try:
            answer = self.replayer.answer(request)
        except Refusal:
            return self._forward_changed(request)
        if len(self._replay_log.beyond_replay) > noted:
            del self._replay_log.beyond_replay[noted:]
            return self._forward_changed(request)
        if answer and answer.exchange.status in _OUTAGES and is_paid(request):
            return self._forward_changed(request)
        if answer is None:
            return self.upstream.forward(request)
        self._replayed.add(self.upstream.adopt(request, answer.exchange))
        return answer._replace(restate=None)

    def _forward_changed(self, request: Request) -> Outcome:
        if self._replayed and (problem := self._why_not_spliced(request)):
            raise Refusal(*_start_over(problem))
        pending = self._forward(request)
        self.upstream.is_keeping, self.log = True, self.upstream.log
        return pending

    def _why_not_spliced(self, request: Request) -> str | None:
        credentials = " ".join([request.url, *request.headers().values()])
        if (masks.MASK in credentials or masks.PLACEHOLDER in credentials) and not keys.missing_key_in([credentials]):
            return "its credentials came from a replayed sign-in"
        transcript, prompt = self.upstream.guard.transcript, self.replayer.prompt_of(request)
        if prompt and prompt.continues and prompt.continues not in {call.reply.id for call in transcript.calls}:
            return "the server's copy of its conversation holds the recorded steps already"
        return None

    def _check_reply(self, exchange: Exchange, call: Call | None) -> None:
        is_providers = endpoints.is_providers(exchange.url) or exchange in self.upstream.guard.transcript.failed
        says_so = not exchange.body or _IS_GONE.search(exchange.body)  # its client may not have read why
        if self._replayed and is_providers and exchange.status in _GONE_STATUSES and says_so:
            self.upstream.problems.append(
                _start_over("the provider no longer holds what the replayed steps left there")
            )
        elif call and call.reply.usage and self._replayed and (warm := self._as_if_warm(call)):
            exchange.warm = warm
            self.upstream.guard.count_as(call, Cached(*warm).applied_to(call.reply.usage))

    def _as_if_warm(self, call: Call) -> tuple[int, int, int] | None:
        """The cache figures of a first live call, had the replayed calls before it been sent."""
        transcript, sizer = self.upstream.guard.transcript, self.upstream.guard.sizer
        parent, billed = transcript.parent(call), call.reply.usage
        if billed is None or (parent and parent.exchange not in self._replayed):
            return None
        usages = [sizer.usage(earlier) for earlier in transcript.calls if earlier.exchange in self._replayed]
        if not any(usage.read + usage.write for usage in usages):
            return None
        model = CacheModel()
        expected = {each: model.send(sizer.recorded(each)) for each in transcript.calls}[call]
        if not clearly_more(expected.read, billed.read):
            return None
        write = max(0, billed.read + billed.write - expected.read) if billed.write else 0
        return min(expected.read, billed.input - write), write, min(billed.long_write, write)


class SplicingFixtureSession(FixtureSession, SplicingSession):
    pass


def _start_over(problem: str) -> Violation:
    return Violation(START_OVER, f"it can only be recorded whole, with --record-cassettes: {problem}")
