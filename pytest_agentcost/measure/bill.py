"""One call's usage, with everything needed to price it."""

from itertools import pairwise
from typing import NamedTuple

from ..core.messages import Usage
from ..pricing.prices import Prices, Tariff
from ..pricing.rates import Rates, cost_of, covers, rates_at
from .call import Call
from .sizing import SizedPrompt


class Bill(NamedTuple):
    call: Call
    usage: Usage  # today's
    recorded_usage: Usage
    resized: SizedPrompt | None = None  # today's request, where it is not the recorded one

    @property
    def tariff(self) -> Tariff:
        return self.call.tariff

    @property
    def estimated(self) -> bool:
        reply = self.call.reply
        remeasured = self.usage != self.recorded_usage or (self.resized is not None and self.resized.edited)
        return remeasured or reply.usage is None or reply.partial_usage

    @property
    def side_calls(self) -> list[tuple[Tariff, Usage]]:
        """Compaction, advisors and declined attempts, which read the same prompt and so grow with it."""
        growth = (self.usage.input - self.recorded_usage.input) // self.call.reply.passes
        return [
            (self._tariff_of(model), usage._replace(input=max(usage.read + usage.write, usage.input + growth)))
            for model, usage in self.call.reply.side_calls
        ]

    @property
    def whole_usage(self) -> Usage:
        """With the side calls' tokens."""
        if not self.call.reply.side_calls:
            return self.usage
        parts = [self.usage, *(usage for _, usage in self.side_calls)]
        return Usage._make([*map(sum, zip(*(part[:-1] for part in parts), strict=True)), self.usage.units])

    def rates(self, prices: Prices) -> Rates | None:
        rates = prices.rates(self.tariff, self.call.exchange.date)
        return rates and rates_at(rates, self.usage.input // self.call.reply.passes)

    def cost(self, prices: Prices, usage: Usage | None = None) -> float | None:
        """In dollars, for this step's usage or for another, such as the same with a cold cache."""
        usage = usage or self.usage
        listed, stated = self._listed(prices, usage), self.call.reply.stated_cost
        if stated is None or any(name.lower() in prices.custom.rates for name in self.tariff.names):
            return listed
        return self._moved_from_stated(stated, listed, prices, usage)

    def input_costs(self, prices: Prices, ends: list[float]) -> list[float] | None:
        """Dollars for the input between each two positions. Input is read, then written, then paid in full."""
        rates, usage = self.rates(prices), self.usage
        if rates is None:
            return None
        plain = rates["input"]
        write = rates.get("cache_write", plain)
        bands = [
            (usage.read, rates.get("cache_read", plain)),
            (usage.long_write, rates.get("cache_write_1h", write)),
            (usage.write - usage.long_write, write),
        ]

        def cost_up_to(position: float) -> float:
            cost = 0.0
            for width, rate in bands:
                cost += min(position, width) * rate
                position = max(0.0, position - width)
            return (cost + position * plain) / 1e6

        totals = [cost_up_to(end) for end in ends] if usage.read + usage.write else [end * plain / 1e6 for end in ends]
        return [after - before for before, after in pairwise(totals)]

    def _moved_from_stated(self, stated: float, listed: float | None, prices: Prices, usage: Usage) -> float | None:
        """The host's own charge is the anchor, as the billed tokens are for counting."""
        recorded = self.recorded_usage
        as_recorded = Bill(self.call.billed, recorded, recorded)._listed(prices, recorded)
        if self.call.swaps_model:
            return None if listed is None else listed + max(0.0, stated - (as_recorded or stated))
        if listed is None or not as_recorded:
            before = recorded.input + recorded.output
            return stated * (usage.input + usage.output) / before if before else stated
        return stated + (listed - as_recorded) * min(1.0, stated / as_recorded)

    def _listed(self, prices: Prices, usage: Usage) -> float | None:
        total = 0.0
        for at, (tariff, part) in enumerate([(self.tariff, usage), *self.side_calls]):
            rates = prices.rates(tariff, self.call.exchange.date)
            if rates is None or not covers(rates, part):
                return None
            total += cost_of(part, rates, 1 if at else self.call.reply.passes)
        return total

    def _tariff_of(self, model: str) -> Tariff:
        is_another = model and model != self.call.billed.model
        return self.tariff._replace(names=(model,), terms=()) if is_another else self.tariff


def total(costs: list[float | None]) -> float | None:
    """Unknown if any part is."""
    known = [cost for cost in costs if cost is not None]
    return round(sum(known), 9) if len(known) == len(costs) else None
