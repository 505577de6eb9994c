"""Tool results that are still sent long after the model has acted on them."""

from .drafts import Agent, Draft, Recording, each_step, is_written_by_code, with_text
from .edits import Edit, agent_label

_TIMES_SENT = 3
_LONG_RESULT = 800  # characters; a shorter one is often an id or a fact that is needed later
_NOTE = "[cleared]"


def edit(agent: Agent, recordings: list[Recording]) -> Edit:
    advice = (
        f"replace a tool result of over {_LONG_RESULT} characters with a note once it has been sent {_TIMES_SENT} times"
    )
    change = each_step([agent], _cleared)
    return Edit("old_results", advice, agent_label(agent), change, recordings, removes_content=True)


def _cleared(draft: Draft) -> Draft:
    if draft.prompt.continues:  # the server holds the history
        return draft
    blocks = list(draft.blocks)
    later_replies, is_in_reply = 0, False
    for at, block in reversed(list(enumerate(blocks))):
        is_models = block.source in ("assistant", "thinking")
        later_replies += is_models and not is_in_reply
        is_in_reply = is_models
        is_long_result = block.source == "tool" and is_written_by_code(block) and len(block.text) > _LONG_RESULT
        if is_long_result and later_replies >= _TIMES_SENT:
            blocks[at] = with_text(block, _NOTE)
    return draft._replace(blocks=blocks)
