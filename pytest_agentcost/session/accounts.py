"""What a run or a scope has spent live, beside its ceilings."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.errors import TokenBudgetExceeded
from ..core.formatting import dollars, scope_label
from ..gate.limits import CEILINGS, Limits

_EMBEDDING = "an embedding call was refused before it was sent:"


class Spend(NamedTuple):
    tokens: int = 0  # of steps' input
    cost: float = 0.0

    def plus(self, *others: "Spend") -> "Spend":
        return Spend(self.tokens + sum(s.tokens for s in others), self.cost + sum(s.cost for s in others))


@dataclass(eq=False)
class Account:
    scope: str | None
    ceilings: Limits = field(default_factory=dict)
    spent: Spend = Spend()  # noqa: RUF009
    steps: int = 0
    unpriced: str = ""  # a model that it has paid an unknown amount for

    def charge(self, tokens: int, cost: float | None, model: str = "") -> None:
        self.spent = self.spent.plus(Spend(tokens, cost or 0))
        if cost is None:
            self.unpriced = model

    def breach(self, need: Spend, held: Spend, steps_under_way: int, *, is_step: bool) -> TokenBudgetExceeded | None:
        """Why a call that needs so much may not be sent, while other calls hold their shares."""
        step, before = self.steps + steps_under_way + is_step, self.spent.plus(held)
        after = before.plus(need)
        totals = dict(zip(CEILINGS, (after.tokens, need.tokens, after.cost, step), strict=True))
        for name, ceiling in self.ceilings.items():
            if (is_step or name == "max_cost") and (why := self._why_not(name, ceiling, totals[name], before, need)):
                message = _refusal(step, before, need, why) if is_step else f"{_EMBEDDING} {why}"
                whose = f"{scope_label(self.scope)}: " if self.scope else ""
                exceeded = TokenBudgetExceeded(whose + message, name, step, before.tokens, need.tokens)
                exceeded.scope = self.scope
                return exceeded
        return None

    def _why_not(self, name: str, ceiling: float, total: float, before: Spend, need: Spend) -> str | None:
        if total > ceiling:
            money = f" ({dollars(before.cost)} spent, at least {dollars(need.cost)} more)" if name == "max_cost" else ""
            return f"would pass {name}={ceiling:,}{money}"
        if name == "max_cost" and self.unpriced:
            return f"{name}={ceiling} cannot be kept with no known price for {self.unpriced}"
        return None


def _refusal(step: int, before: Spend, need: Spend, why: str) -> str:
    return (
        f"step {step} was refused before it was sent: {before.tokens:,} input tokens sent so far, "
        f"this step is an estimated {need.tokens:,}, and {why}"
    )
