"""Lets a run's requests out, within its ceilings, and logs what comes back."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from ..cassette.journal import Journal
from ..cassette.redaction import Redactor
from ..cassette.secrets import Secrets
from ..core.errors import InputError, TokenBudgetExceeded, Violation
from ..core.exchange import LEFT_OPEN, Exchange, digest_of, host_of
from ..core.pool import Pool
from ..gate.limits import Limits
from ..intercept import keys
from ..intercept.handler import PendingExchange, Request
from ..measure.call import Call
from ..measure.log import CallLog
from ..measure.transcript import Transcript
from ..measure.unfinished import ends_midway
from ..providers import registry, request_headers
from ..settings import Settings
from . import scopes
from .purse import Purse
from .refusal import Refusal
from .spend_guard import SpendGuard
from .time_windows import utc_offset_for
from .volatility import Volatility

_BAD_CREDENTIALS = (401, 403)
_OF_THE_ANSWER = ("status", "headers", "body", "error", "started", "seconds", "estimate", "warm", "outlasted_deadline")


class Upstream:
    def __init__(self, log: CallLog, settings: Settings, limits: Limits, volatility: Volatility, purse: Purse) -> None:
        self.began_at = datetime.now(UTC).replace(microsecond=0)
        self.journal: Journal | None = None  # with none, nothing is written
        self.is_keeping = True  # until it is, what comes back is only held, in case it turns out to be wanted
        self.on_reply: Callable[[Exchange, Call | None], None] = lambda exchange, call: None
        self.secrets = Secrets(settings.redact)
        self.problems: list[Violation] = []  # found when a reply arrived, where nothing can be refused
        self.lock = threading.RLock()  # replies arrive on any thread
        self.log = log
        self.guard = SpendGuard(limits, log.prices, Transcript(unmetered=settings.unmetered_urls), purse)
        self._pool = Pool()
        self._volatility = volatility
        self._redactor = Redactor(self.secrets)
        self._secrets_known = -1
        self._pending: list[PendingExchange] = []
        self._unmasked: list[Exchange] = []
        self._sent_at: dict[Exchange, float] = {}  # by the wall clock
        self._began = time.perf_counter()

    def forward(self, request: Request) -> PendingExchange:
        if name := keys.missing_key_in([request.url, *request.headers().values()]):
            raise Refusal("credentials", f"{name} is not set, so there is no key to send to {host_of(request.url)}")
        exchange = self._exchange_for(request)
        try:
            self.guard.admit(exchange)
        except TokenBudgetExceeded as exceeded:
            raise Refusal(exceeded.limit, str(exceeded), exceeded.scope) from None
        exchange.started = self._now()
        self._pending.append(PendingExchange(exchange, self._finished, is_slow_to_finish=True))
        return self._pending[-1]

    def adopt(self, request: Request, recorded: Exchange) -> Exchange:
        """Logs a replayed answer as if it had just come. The recorded times hold until something is really sent."""
        exchange = self._exchange_for(request)
        for name in _OF_THE_ANSWER:
            setattr(exchange, name, getattr(recorded, name))
        if self.is_keeping or recorded.started is None:
            exchange.started, exchange.seconds = (
                self._now(),
                0.0 if recorded.ok and not recorded.error else recorded.seconds,
            )
        else:
            self._began -= max(0.0, recorded.ended - self._now())
        self.guard.add_replayed(exchange)
        self._keep(exchange)
        return exchange

    def _exchange_for(self, request: Request) -> Exchange:
        headers = request.headers()
        self.secrets.learn_environment(request.secrets)
        self.secrets.learn_request(request.url, headers)
        digest = digest_of(request.body) if request.body else ""
        exchange = Exchange(request.method, request.url, self._pool.read(request.body), digest, date=self.began_at)
        is_model_call = registry.may_be_model_call(request.method, request.url, request.body)
        exchange.request_headers = request_headers.kept(headers, is_model_call=is_model_call)
        exchange.scopes = scopes.here(self.log)
        exchange.utc_offset = None if is_model_call else utc_offset_for(exchange)
        self._sent_at[exchange] = time.time()
        return exchange

    def _now(self) -> float:
        return round(time.perf_counter() - self._began, 4)

    def finish_pending(self, *, only_model_calls: bool) -> None:
        """A stream that the client left open is kept as far as it was read."""
        for pending in list(self._pending):
            if not only_model_calls or self.guard.transcript.route(pending.exchange):
                was_read = (pending.exchange.status or pending.chunks) and not pending.exchange.outlasted_deadline
                pending.finish("" if was_read else "CancelledError")

    def note_deadline(self) -> None:
        for pending in list(self._pending):
            if not pending.exchange.is_subscription:
                pending.exchange.outlasted_deadline = True

    def _finished(self, pending: PendingExchange) -> None:
        exchange = pending.exchange
        exchange.seconds = round(self._now() - (exchange.started or 0), 4)
        with self.lock:
            self._pending.remove(pending)
            try:
                exchange.body = pending.body()
                call = self.guard.settle(exchange)
                if call and call.exchange is exchange and not (exchange.error or pending.read_to_end):
                    exchange.error = LEFT_OPEN if ends_midway(call) else ""
                self.on_reply(exchange, call)
                self._keep(exchange)
            except (InputError, OSError, RecursionError) as error:
                message = f"the reply from {self._redactor.url(exchange.url)} could not be kept: {error}"
                self.problems += [Violation("recording", message)] * self.is_keeping
            if exchange.status in _BAD_CREDENTIALS and exchange in self.guard.transcript.failed:
                message = f"{exchange.host} answered a model call with {exchange.status}: check the API key"
                self.problems.append(Violation("credentials", message))

    def _keep(self, exchange: Exchange) -> None:
        self._unmasked.append(exchange)
        if not self.is_keeping:
            return
        self.log.forwarded.append(self._masked(exchange))
        if self._secrets_known != len(self.secrets.values):
            # A secret that has just come to light may be in what was kept before.
            self._redactor = Redactor(self.secrets)
            self.log.forwarded[:] = map(self._masked, self._unmasked)
            self._secrets_known = len(self.secrets.values)
            if self.journal:
                self.journal.restart(self.log.forwarded)
        elif self.journal:
            self.journal.append(self.log.forwarded[-1])

    def _masked(self, exchange: Exchange) -> Exchange:
        masked, recording = self._redactor.exchange(exchange), self.log.recording
        if route := recording.route(masked):
            sent_at = self._sent_at[exchange]
            masked.volatile = self._volatility.values_in(recording.reader.prompt(route, masked.request), sent_at)
            if masked.ok:  # where the server holds the history, only the reply names the tool of the next result
                recording.reader.reply(route, masked)
        return masked
