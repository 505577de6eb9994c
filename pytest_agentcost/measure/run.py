"""A measured run: its steps and totals. What needs the requests to be read is worked out only when asked for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ..core.exchange import Exchange
from ..core.scopes import Scopes, counts_in
from ..pricing.prices import Prices
from .bill import Bill, total
from .cache import Cached
from .caching import RunCaching
from .embedding import Embedding
from .log import CallLog
from .sizer import Sizer
from .sizing import SizedPrompt


@dataclass(frozen=True, slots=True)
class Step:
    api: str
    model: str
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    reasoning_tokens: int
    cost: float | None
    estimated: bool
    stop_reason: str | None
    tool_calls: list[str]
    scope: str | None = None  # the innermost

    @classmethod
    def of(cls, bill: Bill, prices: Prices, scopes: Scopes) -> "Step":
        call, usage, cost = bill.call, bill.whole_usage, bill.cost(prices)
        return cls(
            api=call.route.adapter.name,
            model=call.model,
            input_tokens=usage.input,
            cache_read_tokens=usage.read,
            cache_write_tokens=usage.write,
            output_tokens=usage.output,
            reasoning_tokens=usage.reasoning,
            cost=None if cost is None else round(cost, 9),
            estimated=bill.estimated,
            stop_reason=call.reply.stop_reason,
            tool_calls=call.reply.tool_calls,
            scope=scopes[-1].name if scopes else None,
        )


class Run:
    """Made by `measure`. `calls`, `bills`, `sized_prompts` and `steps` each hold one item for each step."""

    def __init__(self, log: CallLog, all_bills: list[Bill], sizer: Sizer, scope: str | None = None) -> None:
        """It holds the calls that count in `scope`, or with none in the test."""
        self.log = log
        self.scope = scope
        self.all_bills = all_bills
        self.bills = bills = [bill for bill in all_bills if self.holds(bill.call.billed.exchange)]
        self.sizer = sizer
        self.prices = log.prices
        self.transcript = sizer.transcript
        self.caching = RunCaching(bills, sizer)
        self.calls = [bill.call for bill in bills]
        self.steps = [Step.of(bill, self.prices, log.scopes_of(bill.call.billed.exchange)) for bill in bills]
        self.embeddings = [call for call in self._all_embeddings() if self.holds(call.exchange)]

        self.input_tokens = self._sum("input_tokens")
        self.cache_read_tokens = self._sum("cache_read_tokens")
        self.cache_write_tokens = self._sum("cache_write_tokens")
        self.output_tokens = self._sum("output_tokens")
        self.reasoning_tokens = self._sum("reasoning_tokens")
        self.tool_calls = sum(len(step.tool_calls) for step in self.steps)
        self.embedding_tokens = sum(call.tokens for call in self.embeddings)
        self.cost = total([*(step.cost for step in self.steps), *(call.cost(self.prices) for call in self.embeddings)])
        self.estimated = any(step.estimated for step in self.steps)

    def holds(self, exchange: Exchange) -> bool:
        return counts_in(self.log.scopes_of(exchange), self.scope)

    def part(self, scope: str) -> "Run":
        return Run(self.log, self.all_bills, self.sizer, scope)

    @cached_property
    def scopes(self) -> dict[str, "Run"]:
        """Those in which a call was made, in order."""
        return {scope.name: self.part(scope.name) for scope in {scope: None for each in self._scopes for scope in each}}

    @property
    def is_counted(self) -> bool:
        """Whether it is part of the test's totals."""
        own = (scopes for scopes in self._scopes if counts_in(scopes, self.scope))
        return all(counts_in(scopes, None) for scopes in own)

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.embeddings)

    @property
    def made_no_call(self) -> bool:
        """Not even in an uncounted scope."""
        return not self._scopes

    @property
    def last_step_share(self) -> float:
        return self.steps[-1].input_tokens / self.input_tokens if self.input_tokens else 0.0

    @property
    def resend_ratio(self) -> float:
        return self.input_tokens / self.steps[-1].input_tokens if self.last_step_share else 0.0

    @property
    def cache_read_share(self) -> float:
        return self.cache_read_tokens / self.input_tokens if self.input_tokens else 0.0

    @property
    def prefix_tokens(self) -> int:
        """Instructions plus tool definitions, in the step where they are largest."""
        return max((step.get("instructions", 0) + step.get("tools", 0) for step in self.step_sources), default=0)

    @property
    def cost_by_source(self) -> dict[str, float] | None:
        """What each source's input cost over all the steps that sent it."""
        totals: dict[str, float] = defaultdict(float)
        for step, sized in enumerate(self.sized_prompts):
            if (costs := self.block_costs(step)) is None:
                return None
            for block, cost in zip(sized.blocks, costs, strict=False):
                totals[block.account] += cost
            totals["provider" if "provider" in self.step_sources[step] else "user"] += costs[-1]
        return {source: round(totals[source], 9) for source in self.tokens_by_source}

    def block_costs(self, step: int) -> list[float] | None:
        """Dollars for each block of a step, then for the rest."""
        ends = [*accumulate(self.sized_prompts[step].sizes, initial=0.0), self.steps[step].input_tokens]
        return self.bills[step].input_costs(self.prices, ends)

    @property
    def is_its_recording(self) -> bool:
        """Whether it made every call that has a bill, and each as it was billed."""
        recorded = sum(self.holds(call.exchange) for call in self.transcript.calls)
        is_whole = len(self.bills) == recorded and self.embeddings == self.recorded_embeddings
        return is_whole and not any(bill.resized for bill in self.bills)

    @property
    def recorded_embeddings(self) -> list[Embedding]:
        return [call for exchange, call in self.transcript.embeddings.items() if self.holds(exchange)]

    @property
    def unpriced_models(self) -> list[str]:
        unpriced = [bill for bill, step in zip(self.bills, self.steps, strict=True) if step.cost is None]
        tariffs = [
            (tariff, bill.call.exchange.date) for bill in unpriced for tariff in (bill.tariff, *dict(bill.side_calls))
        ]
        unlisted = {tariff.names[0] for tariff, date in tariffs if self.prices.rates(tariff, date) is None}
        models = unlisted or {f"the images made by {bill.tariff.names[0]} (generated_images)" for bill in unpriced}
        return sorted(models | {call.tariff.names[0] for call in self.embeddings if call.cost(self.prices) is None})

    @property
    def counter(self) -> str | None:
        """What the estimated figures were counted with."""
        edited = any(bill.resized and bill.estimated for bill in self.bills)
        return ", ".join(sorted(self.sizer.counters_used)) or ("characters" if edited else None)

    @property
    def model_seconds(self) -> float | None:
        """Recorded time during which a model call was open."""
        return self._timing and self._timing[0]

    @property
    def between_seconds(self) -> float | None:
        """Recorded time between model calls: tools, and the agent's own work."""
        return self._timing and self._timing[1]

    @property
    def sized_prompts(self) -> list[SizedPrompt]:
        return self.caching.today

    @cached_property
    def other_traffic(self) -> list[Exchange]:
        """The run's exchanges that were no model calls."""
        made = {*self.log.replayed, *self.log.forwarded}
        return [exchange for exchange in self.transcript.other if exchange in made and self.holds(exchange)]

    @property
    def unreadable(self) -> list[Exchange]:
        """Paid generation, among the other traffic, that no adapter reads."""
        return [exchange for exchange in self.transcript.unreadable if exchange in self.other_traffic]

    @cached_property
    def step_sources(self) -> list[dict[str, int]]:
        """Each step's input by source, adding up to its `input_tokens`."""
        return [
            dict(Counter(sized.by_source) + Counter(provider=step.input_tokens - sized.total))
            for sized, step in zip(self.sized_prompts, self.steps, strict=True)
        ]

    @cached_property
    def tokens_by_source(self) -> dict[str, int]:
        totals: Counter[str] = Counter()
        for sources in self.step_sources:
            totals.update(sources)
        return dict(totals.most_common())

    def cost_with(self, caching: Sequence[Cached] | None, prices: Prices | None = None) -> float | None:
        """The run's cost with other cache figures; None for no cache at all.

        Embeddings with no price are left out, so that the rest can still be compared. Their tokens are compared apart.
        """
        prices = prices or self.prices
        embedded = sum(call.cost(prices) or 0.0 for call in self.embeddings)
        pairs = zip(self.bills, caching or [Cached()] * len(self.bills), strict=True)
        return total([embedded, *(bill.cost(prices, cached.applied_to(bill.usage)) for bill, cached in pairs)])

    def _all_embeddings(self) -> list[Embedding]:
        log, recorded = self.log, self.transcript.embeddings
        made = {*log.replayed, *log.forwarded} if recorded else ()
        return [*(call for exchange, call in recorded.items() if exchange in made), *log.embedded]

    @cached_property
    def _scopes(self) -> list[Scopes]:
        """Each set of scopes that a call was made in."""
        steps = [bill.call.billed.exchange for bill in self.all_bills]
        return list(
            dict.fromkeys(map(self.log.scopes_of, [*steps, *(call.exchange for call in self._all_embeddings())]))
        )

    def _sum(self, figure: str) -> int:
        return sum(getattr(step, figure) for step in self.steps)

    @cached_property
    def _timing(self) -> tuple[float, float] | None:
        spans = sorted(
            (call.exchange.started, call.exchange.seconds) for call in self.calls if call.exchange.started is not None
        )
        if not spans:
            return None
        waiting, end = 0.0, spans[0][0]
        for start, seconds in spans:
            waiting += max(0.0, start + seconds - max(start, end))
            end = max(end, start + seconds)
        return round(waiting, 4), round(max(0.0, end - spans[0][0] - waiting), 4)
