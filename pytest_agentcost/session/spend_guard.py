"""Counts live calls as they happen, and refuses one that would pass a ceiling before it is sent."""

import threading
from dataclasses import dataclass, field
from datetime import datetime

from ..core.errors import TokenBudgetExceeded
from ..core.exchange import Exchange
from ..core.messages import ONE_HOUR, Prompt, Usage
from ..core.scopes import counts_in
from ..counting.spans import common_prefix
from ..gate.limits import CEILINGS, Limits
from ..measure.bill import Bill
from ..measure.call import Call, tariff_for
from ..measure.embedding import Embedding
from ..measure.sizer import Sizer
from ..measure.sizing import SizedPrompt
from ..measure.transcript import Transcript
from ..pricing.prices import Prices, Tariff
from ..pricing.rates import cost_of
from .accounts import Account, Spend
from .purse import Purse

MAX_SPEND = "max_spend"
_UNKNOWN_OUTPUT = 4096  # tokens
_RECENT_CALLS = 8  # how far back to look for the model that a requested name stood for
_MOST_FRAMING = 100  # tokens that any provider adds to a request as a whole


@dataclass(eq=False)
class _Reservation:
    """What a call whose bill has not come is taken to cost."""

    prompt: Prompt
    tariff: Tariff
    date: datetime | None
    parent: Call | None
    embedding: Embedding | None = None  # in place of a prompt
    accounts: list[Account] = field(default_factory=list)
    need: Spend = Spend()  # noqa: RUF009
    is_counted: bool = False  # until then, `need` is only an upper bound
    is_step: bool = True  # until it has an answer of sorts
    is_in_background: bool = False


class SpendGuard:
    def __init__(self, limits: Limits, prices: Prices, transcript: Transcript, purse: Purse | None = None) -> None:
        self.transcript = transcript
        self.paid = 0.0
        self._purse = purse
        self.lock = threading.RLock()
        self._prices = prices
        self._accounts: dict[str | None, Account] = {}
        self.sizer = Sizer(transcript, prices.custom)
        self._reserved: dict[Exchange, _Reservation] = {}
        self._replayed: set[Exchange] = set()
        self._largest_output = 0
        self.hold(None, limits)

    def hold(self, scope: str | None, limits: Limits) -> None:
        """Holds a scope, or with none the whole run, to the ceilings among these limits."""
        if ceilings := {name: limits[name] for name in CEILINGS if limits.get(name) is not None}:
            with self.lock:
                self._accounts.setdefault(scope, Account(scope)).ceilings = ceilings

    def admit(self, exchange: Exchange) -> None:
        """Reserves the call's share until its bill comes, or raises `TokenBudgetExceeded`."""
        with self.lock:
            accounts = self._accounts_for(exchange)
            purse = self._purse if self._purse and self._purse.ceiling is not None else None
            if not (accounts or purse) or not (this := self._reservation(exchange)):
                return
            this.accounts, this.need = accounts, self._upper_bound(this)
            if purse or self._breach(this):
                self._count([*self._reserved.values(), this])  # near a ceiling, it is worth loading a tokenizer
                if breach := self._breach(this):
                    raise breach
            if purse:
                self._reserve_in(purse, exchange, this)
            self._reserved[exchange] = this

    def settle(self, exchange: Exchange) -> Call | None:
        """The call that the exchange makes or completes, if any."""
        with self.lock:
            call = self.transcript.add(exchange)
            sent = call.exchange if call else exchange
            reservation = self._reserved.pop(sent, None)
            if (paid := self._book(exchange, call)) is not None:
                self._pay(sent, *paid)
            elif call or not (exchange.status or exchange.was_never_sent):
                self._hold_on(sent, reservation, is_in_background=call is not None)
            elif self._purse and reservation:
                self._purse.release(sent)
            return call

    def add_replayed(self, exchange: Exchange) -> None:
        """It counts towards the ceilings of its run, but nothing was paid."""
        with self.lock:
            self._replayed.add(exchange)
            self._book(exchange, self.transcript.add(exchange), is_priced=self._has_max_cost)

    def count_as(self, call: Call, usage: Usage) -> None:
        """Towards the ceilings of its run, in place of what it was billed."""
        billed = self.sizer.usage(call)
        counted, paid = (Bill(call, each, billed).cost(self._prices) or 0 for each in (usage, billed))
        for account in self._accounts_for(call.exchange):
            account.charge(0, counted - paid)

    def _accounts_for(self, exchange: Exchange) -> list[Account]:
        return [account for scope, account in self._accounts.items() if counts_in(exchange.scopes, scope)]

    def _reserve_in(self, purse: Purse, exchange: Exchange, this: _Reservation) -> None:
        """A lone first call shows how long replies are. Calls that start beside it cannot wait for that."""
        expected = purse.largest_output or (_UNKNOWN_OUTPUT if self._reserved else 0)
        output = 0 if this.embedding else min(expected, this.prompt.output_cap or expected)
        is_cold = this.parent is not None and this.parent.exchange in self._replayed
        need = self._estimate(this, is_cold=True) if is_cold else this.need
        if why := purse.reserve(exchange, need.cost + self._priced(Usage(output=output), this).cost):
            raise TokenBudgetExceeded(f"a call was refused before it was sent: {why}", MAX_SPEND)

    def _book(
        self, exchange: Exchange, call: Call | None, *, is_priced: bool = True
    ) -> tuple[float | None, str] | None:
        """The cost and the model, if a bill has come."""
        accounts, is_priced = self._accounts_for(call.exchange if call else exchange), is_priced and self._needs_prices
        for account in accounts:
            account.steps += call is not None and call.exchange is exchange
        if embedding := self.transcript.embeddings.get(exchange):
            tokens, cost, model = 0, embedding.cost(self._prices) if is_priced else 0.0, embedding.batch.model
        elif call and not call.reply.pending and (accounts or is_priced):
            usage = self.sizer.usage(call)
            bill = Bill(call, usage, usage)
            tokens, cost, model = bill.whole_usage.input, bill.cost(self._prices) if is_priced else 0.0, call.model
            self._note_output(usage.output)
        else:
            return None
        for account in accounts:
            account.charge(tokens, cost, model)
        return cost, model

    def _note_output(self, tokens: int) -> None:
        self._largest_output = max(self._largest_output, tokens)
        if self._purse:
            self._purse.largest_output = max(self._purse.largest_output, tokens)

    def _pay(self, sent: Exchange, cost: float | None, model: str = "") -> None:
        self.paid += cost or 0
        if self._purse:
            self._purse.pay(sent, cost, model)

    def _hold_on(self, sent: Exchange, reservation: _Reservation | None, *, is_in_background: bool) -> None:
        """The provider is still at work, or went on working after the client gave up."""
        if reservation:
            reservation.is_step, reservation.is_in_background = False, is_in_background
            self._reserved[sent] = reservation
        if self._purse and not is_in_background and (unanswered := reservation or self._reservation(sent)):
            self._pay(sent, self._estimate(unanswered).cost)

    def start_afresh(self, transcript: Transcript) -> None:
        """Lets go of the calls that `transcript` lacks. What they spent still counts."""
        with self.lock:
            self._count(list(self._reserved.values()))
            self.transcript, self.sizer = transcript, Sizer(transcript, self._prices.custom)
            for exchange, reservation in list(self._reserved.items()):
                reservation.parent = None
                if not (reservation.is_step or reservation.is_in_background or reservation.embedding):
                    for account in self._reserved.pop(exchange).accounts:
                        account.charge(*reservation.need)

    @property
    def _needs_prices(self) -> bool:
        return self._purse is not None or self._has_max_cost

    @property
    def _has_max_cost(self) -> bool:
        return any("max_cost" in account.ceilings for account in self._accounts.values())

    def _reservation(self, exchange: Exchange) -> _Reservation | None:
        if batch := self.transcript.batch(exchange):
            embedding = Embedding(exchange, batch)
            return _Reservation(Prompt("", []), embedding.tariff, exchange.date, None, embedding, is_step=False)
        if not (route := self.transcript.route(exchange)):
            return None
        prompt = self.transcript.reader.prompt(route, exchange.request) or Prompt("", [])
        recent = self.transcript.calls[-_RECENT_CALLS:]
        served = next((call.model for call in recent if call.requested_model == prompt.model), prompt.model)
        tariff = tariff_for(route, served or "unknown", prompt.model, exchange.url, prompt.pricing)
        return _Reservation(prompt, tariff, exchange.date, self.transcript.conversations.follows(prompt))

    def _breach(self, this: _Reservation) -> TokenBudgetExceeded | None:
        for account in this.accounts:
            others = [other for other in self._reserved.values() if account in other.accounts]
            held = Spend().plus(*(other.need for other in others), *map(self._unseen_output, others))
            steps = sum(other.is_step for other in others)
            if breach := account.breach(this.need, held, steps, is_step=this.embedding is None):
                return breach
        return None

    def _unseen_output(self, reservation: _Reservation) -> Spend:
        """A background response may never be fetched, so it holds its cap, or as much as any reply has had."""
        if not reservation.is_in_background:
            return Spend()
        output = reservation.prompt.output_cap or self._largest_output
        return self._priced(Usage(output=output), reservation)

    def _count(self, reservations: list[_Reservation]) -> None:
        for reservation in reservations:
            if not reservation.is_counted:
                reservation.need, reservation.is_counted = self._estimate(reservation), True

    def _upper_bound(self, this: _Reservation) -> Spend:
        """No token is shorter than a byte."""
        if this.embedding:
            sizes = (len(each.token_ids or each.text.encode(errors="replace")) for each in this.embedding.batch.inputs)
            return self._priced(Usage(sum(sizes)), this)._replace(tokens=0)
        parent, counter = this.parent, self.sizer.counter(self.sizer.profile(this.tariff))
        before = {block.key for block in parent.prompt.blocks} if parent and parent.prompt else set()
        new = [counter.rendered(block) for block in this.prompt.blocks if block.key not in before]
        tokens = _MOST_FRAMING + sum(len(text.encode(errors="replace")) + 2 * fixed for text, fixed in new)
        if parent:
            usage = self.sizer.usage(parent)
            tokens += (usage.input + usage.output) * (1 if parent.tariff.names == this.tariff.names else 2)
        return self._priced(Usage(tokens, write=tokens, long_write=tokens), this)

    def _estimate(self, this: _Reservation, *, is_cold: bool = False) -> Spend:
        if this.embedding:
            return self._priced(Usage(this.embedding.count(this.embedding.batch.inputs)), this)._replace(tokens=0)
        sized = self.sizer.forecast(this.prompt, this.tariff, this.parent)
        read = self._likely_read(sized, this.parent) if this.parent and not is_cold else 0
        marked = round(sized.marked_size)
        write = max(0, marked - read) if marked >= sized.profile.floor else 0
        long_write = write if any(lifetime >= ONE_HOUR for _, lifetime in sized.marks) else 0
        return self._priced(Usage(sized.total, 0, read, write, long_write), this)

    def _likely_read(self, sized: SizedPrompt, parent: Call) -> int:
        usage, floor = self.sizer.usage(parent), sized.profile.floor
        if sized.marks:
            cached = usage.read + usage.write
        else:
            # A cache that reports no writes gets the benefit of the doubt until it has had a chance to hit.
            earlier = self.transcript.parent(parent)
            has_failed = not usage.read and earlier is not None and self.sizer.usage(earlier).input >= floor
            cached = usage.input if sized.profile.cache == "automatic" and not has_failed else 0
        shared = common_prefix(self.sizer.recorded(parent).keys, sized.keys)
        return min(round(sized.ends[shared]), cached) if cached >= floor else 0

    def _priced(self, usage: Usage, this: _Reservation) -> Spend:
        rates = self._prices.rates(this.tariff, this.date) if self._needs_prices else None
        return Spend(usage.input, cost_of(usage, rates) if rates else 0.0)
