import pytest
from fixing_agent import Workspace, fix


@pytest.mark.token_budget(max_cost=0.01, max_steps=6, must_finish=True)
def test_fixes_the_bug():
    workspace = Workspace()
    fix(workspace)
    assert workspace.run_tests() == "1 passed"
