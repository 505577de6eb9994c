import pytest
from support_team import ARTICLES, Index, answer, is_polite


@pytest.fixture(scope="session")
def index():
    """Has a recording and a line in the report of its own."""
    return Index(ARTICLES)


@pytest.mark.token_budget(5_000, must_finish=True)
def test_refund(agent_run, index):
    reply = answer("My kettle came last week. Can I send it back?", index, span=agent_run.scope)
    with agent_run.scope("judge", counted=False, max_cost=0.01):
        assert is_polite(reply)
    assert agent_run.scopes["librarian"].input_tokens < 2_000
