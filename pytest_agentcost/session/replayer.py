"""Answers a run's requests from its cassette, and logs today's version of each for measuring."""

import time
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from ..cassette.redaction import Redactor
from ..cassette.secrets import Secrets
from ..core import jsonrpc, jsontext
from ..core.errors import Violation
from ..core.exchange import LEFT_OPEN, Exchange, digest_of
from ..core.formatting import counted
from ..core.messages import Prompt, Reply
from ..core.pool import Pool
from ..intercept.handler import Answer, Request
from ..measure.call import Call, has_moved
from ..measure.log import CallLog
from ..measure.unfinished import ends_midway
from ..providers import registry, request_headers
from ..providers.adapter import Route
from ..providers.embeddings import Batch
from ..settings import Settings
from . import scopes
from .matching import Matcher
from .mcp_traffic import McpTraffic
from .other_traffic import OtherTraffic, address
from .pacing import Pacing
from .refusal import Refusal
from .timing import Timing
from .todays_usage import TodaysUsage
from .vectors import Vectors
from .volatility import Volatility

_RETRIED = {0, 408, 409, 429, 500, 502, 503, 504, 529}
_FIRST_ERROR_STATUS = 400
_QUOTED_CHARACTERS = 60


class Replayer:
    def __init__(
        self,
        log: CallLog,
        settings: Settings,
        record_command: str,
        volatility: Volatility,
        *,
        is_ours: bool = True,
        obstacle: Violation | None = None,
        only_unchanged: bool = False,
    ) -> None:
        """`is_ours` unless another recorder made the recording. An `obstacle` says why there is none."""
        self.obstacle = obstacle
        self.refused: list[Request] = []  # because of the obstacle
        self.recording = log.recording
        self._log = log
        self._only_unchanged = only_unchanged
        # Another path is drift from the baseline too, which recording alone would leave red.
        self._rerecord_command = record_command.replace("-cassettes", "-cassettes --agentcost-update", 1)
        self._redactor = Redactor(Secrets(settings.redact, size_from=0))  # today's requests are never stored
        self._pool = Pool(self._redactor.value)
        self._is_ours = is_ours
        self._volatility = volatility
        self._pacing = Pacing(log.recording, volatility)
        self._usage = TodaysUsage(log)
        recording = log.recording
        calls = {call.exchange: call for call in recording.calls}
        for exchange in recording.failed:
            if route := recording.route(exchange):
                calls[exchange] = Call(exchange, route, Reply(), recording.reader)
        playable = _without_retries(recording.exchanges)
        model_calls = [calls[exchange] for exchange in playable if exchange in calls]
        self._matcher = Matcher(recording, model_calls)
        self.timing = Timing(log, model_calls)
        self._vectors = Vectors(list(recording.embeddings.values()))
        other = [exchange for exchange in playable if exchange not in calls and exchange not in recording.embeddings]
        self._other = OtherTraffic(other, log, self._redactor, record_command, is_ours=is_ours)
        self._mcp = McpTraffic(other, log, self.timing, record_command)

    def answer(self, request: Request) -> Answer | None:
        """None for a request that should reach a server which the test itself runs."""
        if self.obstacle:
            self.refused.append(request)
            raise Refusal(*self.obstacle)
        digest, route = digest_of(request.body), registry.route(request.method, request.url)
        headers = request_headers.kept(request.headers(), is_model_call=route is not None)
        call = self._matcher.identical(digest, route, headers, request.url) if route else None
        if call and not has_moved(request.url, call):
            return self.timing.timed(self._play(call, None), call.exchange)
        today = self._masked(request, digest)
        today.request_headers = self._redactor.request_headers(headers)
        if route and self._log.recording.route(today) and not self._is_unreadable(today):
            return self._answer_changed_call(today, route)
        if self._log.recording.embeddings and (batch := self._log.recording.batch(today)):
            return self._answer_embedding(today, batch)
        return self._answer_other(today, request.url)

    def _answer_other(self, today: Exchange, unmasked_url: str) -> Answer | None:
        if self._mcp.servers.reaches(today):
            return None
        if answer := self._mcp.answer(today, unmasked_url):
            return answer
        if recorded := self._other.answer_to(today):
            self._note_played(recorded, None)
            return self.timing.timed(Answer(_without_waiting(recorded)), recorded)
        return None

    def speaks_mcp(self, request: Request) -> bool:
        return self._mcp.concerns(request.url) or (
            b'"jsonrpc"' in request.body and jsonrpc.is_message(jsontext.parse(request.body))
        )

    def prompt_of(self, request: Request) -> Prompt | None:
        route = registry.route(request.method, request.url)
        return self._log.recording.reader.prompt(route, jsontext.parse(request.body)) if route else None

    def finish(self) -> list[str]:
        """For the verdict. Gives notes."""
        self.timing.end()
        return self._mcp.finish()

    def _masked(self, request: Request, digest: str) -> Exchange:
        """As a recording of it would be, so that masking is never a difference."""
        secrets = self._redactor.secrets
        secrets.learn_environment(request.secrets)
        secrets.learn_request(request.url, request.headers())
        return Exchange(request.method, self._redactor.url(request.url), self._pool.read(request.body), digest)

    def _note_played(self, recorded: Exchange, today: Call | None) -> None:
        self._log.replayed[recorded] = today
        self._log.scopes[recorded] = scopes.here(self._log)

    def _answer_embedding(self, today: Exchange, batch: Batch) -> Answer:
        if self._only_unchanged and not self._vectors.has_all(today, batch):
            raise self._unrecorded("an embedding call has changed")
        call, reply = self._vectors.match(today, batch)
        today.scopes = scopes.here(self._log)
        if call.recorded:
            self._log.embedded.append(call)
            self._log.scopes.setdefault(call.recorded.exchange, today.scopes)
        else:
            self._note_played(call.exchange, None)
        return Answer(reply)

    def _play(self, recorded: Call, today: Call | None) -> Answer:
        self._matcher.take(recorded)
        self._note_played(recorded.exchange, today)
        exchange = _without_waiting(recorded.exchange)
        # Other recorders' replies stay as they are, since tests snapshot them.
        restate = self._usage.restating(today or recorded) if self._is_ours and exchange.ok else None
        if not self._was_left_open(recorded):
            return Answer(exchange, restate=restate)
        change = f"the reply streamed by {recorded.model} is now read past where the recording left it"
        return Answer(replace(exchange, error=LEFT_OPEN), 0.0, partial(self._log.beyond_replay.append, change), restate)

    def _was_left_open(self, recorded: Call) -> bool:
        exchange = recorded.exchange
        if exchange.error or not (self._is_ours and recorded.reply.cut_off):
            return exchange.error == LEFT_OPEN
        return exchange.volatile is None and ends_midway(recorded)  # release 0.1.0 did not say

    def _is_unreadable(self, today: Exchange) -> bool:
        """Whether the recorded replies from this address were in no format that we read."""
        return any(address(exchange) == address(today) for exchange in self._log.recording.unreadable)

    def _answer_changed_call(self, today: Exchange, route: Route) -> Answer:
        prompt = self._log.recording.reader.prompt(route, today.request)
        if prompt is None:
            problem = f"is not a valid {route.adapter.name} request, so it cannot be measured"
            raise Refusal("unreadable_call", f"model call {self._next_number()} to {route.path} {problem}")
        recorded = self._matcher.closest(prompt, route, today.url)
        if recorded is None:
            self._log.unrecorded.append(Call(today, route, Reply(), self._log.recording.reader))
            raise self._unrecorded(self._extra_call(prompt, today.digest))
        if recorded.prompt and recorded.prompt.stream != prompt.stream and recorded.exchange.ok:
            now, then = ("streamed", "plain") if prompt.stream else ("plain", "streamed")
            raise self._unrecorded(f"model call {self._next_number()} is now {now}, but its recorded reply is {then}")
        call, wait = self._pacing.todays_call(today, route, prompt, recorded, time.time())
        if self._only_unchanged and self._usage.really_differs(call):
            raise self._unrecorded(f"model call {self._next_number()} has changed")
        return self.timing.timed(self._play(recorded, call)._replace(wait=wait), recorded.exchange)

    def _steps_played(self) -> list[Call | None]:
        """In order of arrival: today's call, where it was not the recorded one."""
        steps = {call.exchange for call in self._log.recording.calls}
        return [today for recorded, today in self._log.replayed.items() if recorded in steps]

    def _next_number(self) -> int:
        return len(self._steps_played()) + 1

    def _extra_call(self, prompt: Prompt, digest: str) -> str:
        number = self._next_number()
        # If this very request was recorded, the extra one is whichever took its reply.
        for earlier, call in enumerate(self._steps_played(), 1):
            took_it = call is not None and call.billed.exchange.digest == digest
            if call and took_it and call.prompt and _texts(call.prompt) != _texts(prompt):
                number, prompt = earlier, call.prompt
                break
        ending = "".join(f' ending in "{_shortened(text)}"' for text in _texts(prompt)[-1:])
        recorded = counted(len(self._log.recording.calls), "step")
        call_text = f"call {number} ({prompt.model}{ending})"
        return f"extra model call: {call_text} has no recorded reply; the cassette has {recorded}"

    def _unrecorded(self, problem: str) -> Refusal:
        return Refusal("unrecorded_call", f"{problem}. If that is intended, record again: {self._rerecord_command}")


def _texts(prompt: Prompt) -> list[str]:
    return [block.text for block in prompt.blocks if block.text]


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}…"


def _without_retries(exchanges: list[Exchange]) -> list[Exchange]:
    """Drops each passing failure whose request succeeded later, so that no client sleeps before trying again."""
    if not any(exchange.status in _RETRIED for exchange in exchanges):
        return exchanges
    later: dict[Hashable, list[object]] = {}
    dropped = set()
    for exchange in sorted(exchanges, key=lambda exchange: exchange.started or 0)[::-1]:
        succeeded = later.setdefault((exchange.method, exchange.url), [])
        if exchange.ok:
            succeeded.append(exchange.request)
        elif exchange.request in succeeded and _is_passing_failure(exchange, exchanges):
            dropped.add(exchange)
    return [exchange for exchange in exchanges if exchange not in dropped]


def _is_passing_failure(exchange: Exchange, exchanges: list[Exchange]) -> bool:
    """A cancellation is the client's own doing, and part of its path."""
    return exchange.status in _RETRIED and not (exchange.was_cancelled or _fell_back(exchange, exchanges))


def _fell_back(failed: Exchange, exchanges: list[Exchange]) -> bool:
    """Whether a client that timed out sent something else before it tried again, which is part of its path."""
    if not failed.timed_out:
        return False
    later = (exchange for exchange in exchanges if (exchange.started or 0) > (failed.started or 0))
    following = min(later, key=lambda exchange: exchange.started or 0, default=failed)
    return (following.url, following.request) != (failed.url, failed.request)


def _without_waiting(exchange: Exchange) -> Exchange:
    if exchange.status < _FIRST_ERROR_STATUS:
        return exchange
    headers = {name: value for name, value in exchange.headers.items() if name != "retry-after"}
    return replace(exchange, headers=headers | {"retry-after-ms": "1"})
