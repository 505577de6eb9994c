"""A ceiling in application code: when a step is refused, try again with shorter pages."""

import anthropic
import pytest
from research_agent import research

from pytest_agentcost import Meter, TokenBudgetExceeded


def research_within_budget(question):
    meter = Meter(max_input_tokens=4_000)
    client = meter.attach(anthropic.Anthropic())
    try:
        with meter.run():
            return research(question, client)
    except TokenBudgetExceeded:
        with meter.run():
            return research(question, client, page_limit=1_000)


@pytest.mark.token_budget(8_000)
def test_retries_with_less(agent_run):
    assert "Paris" in research_within_budget("What is the capital of France?")
    assert len(agent_run.steps) == 5  # two before the refusal, and three after it
