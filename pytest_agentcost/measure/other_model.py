"""A recorded run, as another model would have been billed for the same requests and answers."""

from dataclasses import dataclass
from functools import cached_property

from ..pricing.prices import Tariff
from .call import Call
from .log import CallLog
from .measuring import measure
from .run import Run


@dataclass(eq=False)
class _Redirected(Call):
    """At the model's list price: the recorded host and tier may not offer it."""

    name: str = ""

    @cached_property
    def requested_model(self) -> str:
        return self.name

    @property
    def swaps_model(self) -> bool:
        return True

    @cached_property
    def tariff(self) -> Tariff:
        return Tariff((self.name,), "")


def as_model(run: Run, name: str) -> Run:
    """From a cold cache, since what was warm when it was recorded was so for one model only."""
    log = CallLog.as_recorded(run.transcript, run.prices)
    for call in run.transcript.calls:
        if name not in (call.model, call.requested_model):
            log.replayed[call.exchange] = _Redirected(call.exchange, call.route, call.reply, call.reader, call, name)
    return from_cold(measure(log))


def from_cold(run: Run) -> Run:
    cold = run.caching.cold(run.caching.likely_hit_rate)
    bills = [bill._replace(usage=cached.applied_to(bill.usage)) for bill, cached in zip(run.bills, cold, strict=True)]
    return Run(run.log, bills, run.sizer)
