"""An agent that summarises its history at another point than it did when recorded."""

import itertools
import shutil
from pathlib import Path

import pytest

from .project.agent import prose
from .standin.script import Answer, call

NO_FIT = "the recording no longer fits this run"


def reading(pages):
    """A model that reads so many pages, wherever its history is summarised."""
    page, summary = itertools.count(1), itertools.count()

    def script(ask):
        if "Summarise our work" in ask.pieces[-1].text:
            return Answer(prose(80, next(summary)))
        number = next(page)
        return call("scrape", url=f"https://example.test/page/{number}") if number <= pages else Answer("Paris.")

    return script


@pytest.fixture
def compacting(project):
    shutil.copy(Path(__file__).parent / "project/compacting.py", project.path)
    project.budget(
        "max_drift=None, max_step_drift=None", "from compacting import compacting_research\ncompacting_research()"
    )
    project.provider.script = reading(6)
    return project


def shows_no_saving(result):
    assert "needs_recording" in result.limits
    assert (result.run["baseline"], result.run["under_baseline"], result.causes) == (None, False, [])
    assert "accept it" not in result.text


@pytest.mark.parametrize(
    ("style", "kept_turns", "earlier", "later"),
    [
        ("pasted", 0, "summarises its history earlier", "goes on without the summary"),
        ("pasted", 1, "summarises its history earlier", "goes on without the summary"),
        (
            "same request",
            0,
            "asks for a summary of the history",
            "is a step of the agent, but got the recorded summary",
        ),
    ],
)
def test_a_summary_that_has_moved_needs_recording(compacting, style, kept_turns, earlier, later):
    compacting.knobs = {"style": style, "kept_turns": kept_turns}
    compacting.record(over_messages=8).passes()
    compacting.run(over_messages=8, page_words=300, adjective="thorough").passes()
    compacting.run(over_messages=8, cap=2).passes().says("well under")
    shows_no_saving(compacting.run(over_messages=6).fails(NO_FIT, earlier))
    shows_no_saving(compacting.run().fails(NO_FIT, later))


def test_larger_results_that_bring_the_summary_forward_cannot_be_accepted(compacting):
    compacting.knobs = {"over_tokens": 2600}
    compacting.record().passes()
    recorded = compacting.files()
    compacting.reports = True
    shows_no_saving(compacting.run("--agentcost-update", page_words=900).fails(NO_FIT, "earlier"))
    assert compacting.files() == recorded
    compacting.provider.script = reading(6)
    compacting.record("--agentcost-update", page_words=900).passes()
    compacting.run(page_words=900).passes()


def test_a_new_summary_is_not_given_a_steps_reply(compacting):
    compacting.knobs = {"style": "same request"}
    compacting.record().passes()
    shows_no_saving(compacting.run(over_messages=8).fails(NO_FIT, "model call 5 asks for a summary"))


def test_calls_around_a_conversation_are_no_summaries(project):
    project.budget(
        "max_step_drift=None",
        """
        for question in ("capital of France?", "capital of Peru?"):
            plan = ask(f"Plan for: {question}") if knob("plan", True) else ""
            answer = research(question + plan)
            ask(f"Is this right? {answer}")
        """,
    )
    project.record().passes()
    project.run(plan=False).passes()
    project.run(cap=2).passes()
    project.run(keep_turns=1).passes()


@pytest.fixture
def chatting(compacting):
    compacting.budget("max_drift=None, max_step_drift=None", "from compacting import chat\nchat()")
    replies = itertools.count()
    compacting.provider.script = lambda ask: Answer(prose(60, next(replies)))
    return compacting


def test_a_chat_whose_summary_is_its_only_instruction(chatting):
    chatting.knobs = {"over_messages": 4}
    chatting.record().passes()
    chatting.run(question_words=30).passes()
    shows_no_saving(chatting.run(over_messages=2).fails(NO_FIT))
    shows_no_saving(chatting.run(over_messages=6).fails(NO_FIT))


def test_a_chat_may_be_shorter_trimmed_or_reworded(chatting):
    chatting.knobs = {"judged": True, "turns": 4}
    chatting.record().passes()
    chatting.run(turns=2).passes()
    chatting.run(window=1, topic="another").passes()
