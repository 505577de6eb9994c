"""Results made by hand, for what a rendering does with them."""

from pytest_agentcost.core.errors import Violation
from pytest_agentcost.gate.summary import RunSummary
from pytest_agentcost.reports.result import RunResult


def grown(id, *causes, limits=("max_drift",), **others):
    """By its causes, from 1,000 tokens and ten cents."""
    cost = 0.1 + sum(cause.cost for cause in causes)
    return RunResult(
        id,
        "failed" if limits else "passed",
        input_tokens=1000 + sum(cause.tokens for cause in causes),
        cost=cost,
        steady_cost=cost,
        baseline=RunSummary(1000, 0, 0.1, [], {}, {}, steady_cost=0.1),
        causes=list(causes),
        violations=[Violation(limit, f"over {limit}") for limit in limits],
        **others,
    )
