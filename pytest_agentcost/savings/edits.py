"""An edit that may save money, and the words for what it is made to."""

from dataclasses import dataclass

from ..core.formatting import listed
from .drafts import Agent, Change, Recording


@dataclass(frozen=True, eq=False)
class Edit:
    kind: str
    advice: str
    place: str  # what it is made to, in words
    change: Change
    recordings: list[Recording]  # all that it would reach, those that it makes dearer too
    removes_content: bool = False  # the model would know less, so it may answer otherwise
    choice: Agent | None = None  # of the edits that share this, only one can be made


def agent_label(agent: Agent) -> str:
    if agent.tools:
        return f"the agent with {listed(agent.tools)}"
    return f'the agent told "{agent.opening}…"' if agent.opening else "the calls with no tools or instructions"
