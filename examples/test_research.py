import pytest
from research_agent import research


@pytest.mark.token_budget(10_000, max_last_step_share=0.6)
def test_research(agent_run):
    assert "Paris" in research("What is the capital of France?")
    assert agent_run.steps[0].tool_calls == ["scrape"]
