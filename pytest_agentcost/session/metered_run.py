"""One budget of a `Meter`, and the calls that it has counted."""

import time
from collections import Counter, deque
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ..core.exchange import Exchange
from ..core.pool import Pool
from ..gate.limits import Limits
from ..intercept.handler import PendingExchange
from ..measure.measuring import measure_recording
from ..measure.run import Run, Step
from ..measure.transcript import Transcript
from ..pricing.prices import CustomPrices, Prices
from ..providers import request_headers
from .spend_guard import SpendGuard

_TOTALS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens", "tool_calls")
_EXCHANGES_KEPT = 16  # by an endless run: enough to size the next step of the conversations under way
_STEPS_KEPT = 1000


class MeteredRun:
    """Reads like a `Run`: `steps`, `input_tokens`, `cost` and the rest."""

    def __init__(self, limits: Limits, prices: CustomPrices) -> None:
        self._prices = Prices(prices)
        self._guard = SpendGuard(limits, self._prices, Transcript())
        self._pool = Pool()
        self._began, self._date = time.perf_counter(), datetime.now(UTC)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.snapshot(), name)

    def snapshot(self) -> Run:
        with self._guard.lock:
            return measure_recording(self._guard.transcript, self._prices)

    def admit(self, method: str, url: str, body: bytes, headers: Mapping[str, str]) -> PendingExchange:
        with self._guard.lock:
            request = self._pool.read(body)
        exchange = Exchange(method, url, request, date=self._date, started=time.perf_counter() - self._began)
        exchange.request_headers = request_headers.kept(headers, is_model_call=True)
        self._guard.admit(exchange)
        return PendingExchange(exchange, self._finished)

    def _finished(self, pending: PendingExchange) -> None:
        exchange = pending.exchange
        exchange.seconds = time.perf_counter() - self._began - (exchange.started or 0)
        exchange.body = pending.body()
        self._guard.settle(exchange)


class EndlessRun(MeteredRun):
    """The calls outside any run. It keeps their totals, but only the latest steps, and lets their text go."""

    def __init__(self, limits: Limits, prices: CustomPrices) -> None:
        super().__init__(limits, prices)
        self._earlier_steps: deque[Step] = deque(maxlen=_STEPS_KEPT)
        self._earlier_totals: Counter[str] = Counter()
        self._earlier_cost: float | None = 0.0

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with self._guard.lock:
            latest = super().__getattr__(name)
            if name == "steps":
                return [*self._earlier_steps, *latest][-_STEPS_KEPT:]
            if name == "cost":
                return _sum_of(self._earlier_cost, latest)
            return latest + self._earlier_totals[name] if name in (*_TOTALS, "embedding_tokens") else latest

    def _finished(self, pending: PendingExchange) -> None:
        super()._finished(pending)
        with self._guard.lock:
            transcript = self._guard.transcript
            unfetched = [call.exchange for call in transcript.calls if call.reply.pending]
            if len(transcript.exchanges) - len(unfetched) >= 2 * _EXCHANGES_KEPT:
                self._forget_all_but({*unfetched, *self._latest_whole_calls()})

    def _latest_whole_calls(self) -> list[Exchange]:
        """A background response's bill is in another exchange than its request, so it is not among these."""
        transcript = self._guard.transcript
        latest = transcript.calls[-_EXCHANGES_KEPT:]
        again = Transcript(call.exchange for call in latest)
        return [call.exchange for call in again.calls if not call.reply.pending]

    def _forget_all_but(self, kept: set[Exchange]) -> None:
        run = self.snapshot()
        for call, step in zip(run.calls, run.steps, strict=True):
            if call.exchange not in kept:
                self._earlier_steps.append(step)
                self._earlier_totals.update({name: getattr(step, name) for name in _TOTALS[:-1]})
                self._earlier_totals["tool_calls"] += len(step.tool_calls)
                self._earlier_cost = _sum_of(self._earlier_cost, step.cost)
        for embedding in run.embeddings:
            self._earlier_totals["embedding_tokens"] += embedding.tokens
            self._earlier_cost = _sum_of(self._earlier_cost, embedding.cost(self._prices))
        self._pool = Pool()
        self._guard.start_afresh(Transcript(exchange for exchange in run.transcript.exchanges if exchange in kept))


def _sum_of(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else round(one + other, 9)
