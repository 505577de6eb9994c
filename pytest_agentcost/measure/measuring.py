"""`measure(log) -> Run`: each call as billed, or re-measured from its bill where its request has changed."""

from ..core.messages import Usage
from ..pricing.prices import Prices
from .bill import Bill
from .cache import Cached
from .caching import CacheShift, RunCaching
from .call import Call
from .log import CallLog
from .run import Run
from .sizer import Sizer
from .sizing import SizedPrompt, with_held_history
from .transcript import Transcript


def measure(log: CallLog, *, scope: str | None = None, portable: bool = False) -> Run:
    """The test's counted calls, or one scope's. `portable` counts as a Python without Claude's tokenizer would."""
    log = log.copy()  # the session goes on adding to it
    transcript, made = log.billed(), log.replayed | dict.fromkeys(log.forwarded)
    sizer = Sizer(transcript, log.prices.custom, portable=portable)
    for call in transcript.calls if log.forwarded else ():
        if call.exchange.counted is None and call.exchange in made and call.exchange not in log.replayed:
            call.exchange.counted = sizer.count_opening(call)  # recorded with it, so that no replay needs a tokenizer
    biller = Biller(sizer)
    bills = [biller.bill(made[call.exchange] or call) for call in transcript.calls if call.exchange in made]
    if any(bill.resized for bill in bills):
        bills = _with_todays_cache(bills, sizer)
    return Run(log, bills, sizer, scope)


def measure_recording(recording: Transcript, prices: Prices) -> Run:
    return measure(CallLog.as_recorded(recording, prices))


def as_recorded(run: Run) -> Run:
    """The recording of the same part of the test, with each call in the scope that it is in today."""
    log = CallLog.as_recorded(run.transcript, run.prices)
    log.scopes = run.log.scopes
    usages = {call: run.sizer.usage(call) for call in run.transcript.calls}
    return Run(log, [Bill(call, usage, usage) for call, usage in usages.items()], run.sizer, run.scope)


class Biller:
    """Takes a run's calls in order, since growth carries on through history that the server holds."""

    def __init__(self, sizer: Sizer) -> None:
        self._sizer = sizer
        self._resized: dict[Call, SizedPrompt] = {}

    def bill(self, call: Call) -> Bill:
        """With the cache figures still as recorded."""
        billed = self._sizer.usage(call.billed)
        resized = self._resize(call) if call.recorded or self._resized else None
        if resized is None:
            return Bill(call, billed, billed)
        self._resized[call.billed] = resized
        return Bill(call, _usage_of(resized, self._sizer.recorded(call.billed), billed), billed, resized)

    def _parent(self, call: Call) -> Call | None:
        transcript = self._sizer.transcript
        return transcript.conversations.named_by(call) or transcript.parent(call)

    def _resize(self, call: Call) -> SizedPrompt | None:
        sizer, prompt, parent = self._sizer, call.prompt, self._parent(call)
        if prompt is None or not (call.recorded or (prompt.continues and parent in self._resized)):
            return None
        blocks = prompt.blocks
        if parent and prompt.continues:
            held = self._resized.get(parent) or sizer.recorded(parent)
            blocks = with_held_history(prompt, held, parent.reply.blocks)
        old = sizer.recorded(call.billed)
        new = sizer.changed(old, prompt, blocks, call.tariff)
        new.volatile = call.exchange.volatile or ()
        new.edited |= call.tariff.key != call.billed.tariff.key
        return new if new.edited or (new.keys, new.marks) != (old.keys, old.marks) else None


def _usage_of(new: SizedPrompt, old: SizedPrompt, billed: Usage) -> Usage:
    ratio = new.profile.scale / old.profile.scale  # another tokenizer counts the same answer differently too
    usage = billed._replace(
        input=new.total, output=round(billed.output * ratio), reasoning=round(billed.reasoning * ratio)
    )
    return Cached(usage.read, usage.write, usage.long_write).applied_to(usage)


def _with_todays_cache(bills: list[Bill], sizer: Sizer) -> list[Bill]:
    caching = RunCaching(bills, sizer)
    if not caching.is_in_play:
        return bills
    shift = CacheShift(caching)
    shifted = {at: shift.applied_to(bills[at]) for at in caching.in_order_of_sending}
    return [shifted[at] for at in range(len(bills))]
