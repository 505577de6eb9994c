"""Puts re-measured usage into replayed replies, for agents that act on it, say to compact their history."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from ..core.exchange import Exchange
from ..core.messages import Prompt
from ..measure.bill import Bill
from ..measure.caching import CacheShift, RunCaching
from ..measure.call import Call
from ..measure.log import CallLog
from ..measure.measuring import Biller
from ..measure.rerecording import really_differs
from ..measure.sizer import Sizer
from ..providers.gateways import restated_headers
from ..providers.restating import restated


class TodaysUsage:
    """Measures calls in the order in which they arrive, and none until one has changed in size."""

    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._has_changed = False
        self._unbilled: deque[Call] = deque()
        self._unshifted: deque[Bill] = deque()
        self._bills: dict[Call, Bill] = {}

    def restating(self, call: Call) -> Callable[[Exchange], Exchange] | None:
        """Notes its arrival. The rest may load a tokenizer, so it is left to the caller to do at a good time."""
        self._has_changed = self._has_changed or not _is_as_large_as_recorded(call)
        self._unbilled.append(call)
        return partial(self._restated, call) if self._has_changed else None

    def really_differs(self, call: Call) -> bool:
        return really_differs(Biller(self._sizer).bill(call))

    def _restated(self, call: Call, exchange: Exchange) -> Exchange:
        while call not in self._bills:
            bill = self._biller.bill(self._unbilled.popleft())
            self._bills[bill.call] = bill
            self._unshifted.append(bill)
        resized = self._bills[call].resized
        if not (resized and resized.edited and call.reply.usage):
            return exchange
        while self._unshifted:
            bill = self._shift.applied_to(self._unshifted.popleft())
            self._bills[bill.call] = bill
        bill = self._bills[call]
        body = restated(exchange.body, call.route.adapter.name, bill.recorded_usage, bill.usage)
        return replace(exchange, body=body, headers=restated_headers(exchange.headers, bill.usage))

    @cached_property
    def _sizer(self) -> Sizer:
        return Sizer(self._log.recording, self._log.prices.custom)

    @cached_property
    def _biller(self) -> Biller:
        return Biller(self._sizer)

    @cached_property
    def _shift(self) -> CacheShift:
        sizer = self._sizer
        as_recorded = [Bill(call, sizer.usage(call), sizer.usage(call)) for call in sizer.transcript.calls]
        return CacheShift(RunCaching(as_recorded, sizer))


def _is_as_large_as_recorded(call: Call) -> bool:
    """True where only ids or times differ, which spares most replays this work."""
    if call.recorded is None:
        return True
    now, then = call.prompt, call.recorded.prompt
    if not (now and then) or call.tariff != call.recorded.tariff or _outline(now) != _outline(then):
        return False
    changed = [(new, old) for new, old in zip(now.blocks, then.blocks, strict=True) if new.key != old.key]
    return all(new.kind in ("text", "result") and len(new.text) == len(old.text) for new, old in changed)


def _outline(prompt: Prompt) -> object:
    return prompt.continues, prompt.auto_mark, prompt.explicit_only, [block.mark for block in prompt.blocks]
