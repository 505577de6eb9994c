"""Each recipe in docs/frameworks.md: recorded, replayed with no key, and failed by a fatter tool result."""

import pytest

from ..harness import KEY
from ..manual import code_blocks
from ..standin import loop

RECIPES = dict(code_blocks("docs/frameworks.md", "python"))
TOOL = '''
def scrape(url: str) -> str:
    """Fetch a page."""
    return prose(knob("page_words", 600), url)
'''


@pytest.mark.parametrize("framework", RECIPES)
def test_recipe(project, framework):
    project.provider.script = loop(2)
    project.write(TOOL + RECIPES[framework])
    recorded = project.record(subprocess=True).passes().run
    assert [step["input_tokens"] for step in recorded["steps"]] == [bill.input for bill in project.provider.bills]
    assert len(recorded["steps"]) == 2
    assert recorded["cost"] > 0
    assert KEY.encode() not in b"".join(project.files().values())
    project.provider.stop()

    replayed = project.run(subprocess=True).passes().run
    assert (replayed["steps"], replayed["notes"]) == (recorded["steps"], [])
    fatter = project.run(subprocess=True, page_words=3000).fails()
    assert fatter.causes == ["result of `scrape`, first sent in step 2, grew"]


@pytest.mark.parametrize("framework", ["LangGraph", "LiteLLM", "boto3", "An agent behind FastAPI"])
def test_a_refusal_is_the_failure_however_the_framework_wraps_it(project, framework):
    project.provider.script = loop(2)
    project.write(TOOL + RECIPES[framework].replace("token_budget", "token_budget(max_steps=1)"))
    project.record(subprocess=True).fails("step 2 was refused before it was sent")
    assert len(project.provider.bills) == 1
