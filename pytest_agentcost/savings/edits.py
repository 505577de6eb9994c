"""An edit that may save money, and the words for what it is made to."""

from collections.abc import Sequence
from typing import NamedTuple

from .drafts import Agent, Change, Recording

_MOST_NAMES = 4


class Edit(NamedTuple):
    kind: str
    advice: str
    change: Change
    recordings: list[Recording]  # all that it would reach, those that it makes dearer too
    removes_content: bool = False  # the model would know less, so it may answer otherwise


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:_MOST_NAMES])
    return f"{shown} and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else shown


def agent_label(agent: Agent) -> str:
    if agent.tools:
        return f"the agent with {listed(agent.tools)}"
    return f'the agent told "{agent.opening}…"' if agent.opening else "the calls with no tools or instructions"
