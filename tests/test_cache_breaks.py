"""max_cache_breaks"""

import pytest

from .project.agent import SCHEMA

CLOCK = "step 2 changes the instructions (system prompt) at character"


@pytest.mark.parametrize("knobs", [{"cache": "advancing", "uuid": True}, {"api": "responses", "held": True}])
def test_a_loop_that_only_appends_has_none(project, knobs):
    project.knobs = knobs
    project.budget("max_cache_breaks=0", "research('one')\nresearch('another')")
    project.record().passes()
    project.run(page_words=610, adjective="keen").passes()


def test_replay_names_the_step_and_what_changed(project):
    project.configure("agentcost_max_cache_breaks = 0")
    project.record().passes()
    project.run(clock=True).fails(f"2 cache breaks is over max_cache_breaks=0: {CLOCK}", "It is ")
    project.run(keep_turns=1).fails("1 cache break is over max_cache_breaks=0: step 3 drops part of the assistant")
    project.budget("max_cache_breaks=1")
    project.run(keep_turns=1).passes()


def test_live_and_in_assert_within(project):
    project.write("def test_it(agent_run):\n    research()\n    agent_run.assert_within(max_cache_breaks=1)")
    project.live(clock=True).fails(f"2 cache breaks is over max_cache_breaks=1: {CLOCK}")


def test_a_scope_counts_a_break_from_the_step_before_it(project):
    project.write("""
        def test_it(agent_run):
            talk = Conversation("capital of France?")
            with talk.client(asynchronous=False) as client:
                talk.take(client.messages.create(**talk.request()))
                with agent_run.scope("next", max_cache_breaks=0):
                    client.messages.create(**talk.request() | knob("next", {}))
    """)
    project.record().passes()
    tools = [{"name": name, "description": "Fetch a page.", "input_schema": SCHEMA} for name in ("scrape", "more")]
    project.run(next={"tools": tools}).fails("step 1 changes the tools: it adds `more`")
    project.run(next={"tool_choice": {"type": "any"}}).fails("step 1 changes the tool choice from auto to forced")
    project.run(next={"model": "claude-haiku-4-5"}).fails(
        "scope `next`: 1 cache break is over max_cache_breaks=0: step 1 changes the model from claude-sonnet-4-6 to"
    )
