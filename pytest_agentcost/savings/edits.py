"""An edit that may save money, and the words for what it is made to."""

from collections.abc import Sequence
from dataclasses import dataclass

from .drafts import Agent, Change, Recording

_MOST_NAMES = 4


@dataclass(frozen=True, eq=False)
class Edit:
    kind: str
    advice: str
    place: str  # what it is made to, in words
    change: Change
    recordings: list[Recording]  # all that it would reach, those that it makes dearer too
    removes_content: bool = False  # the model would know less, so it may answer otherwise
    choice: Agent | None = None  # of the edits that share this, only one can be made


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:_MOST_NAMES])
    return f"{shown} and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else shown


def agent_label(agent: Agent) -> str:
    if agent.tools:
        return f"the agent with {listed(agent.tools)}"
    return f'the agent told "{agent.opening}…"' if agent.opening else "the calls with no tools or instructions"
