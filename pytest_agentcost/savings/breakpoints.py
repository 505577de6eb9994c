"""Cache breakpoints that are missing, or that cost more than they save."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..core.messages import FIVE_MINUTES, Prompt
from ..measure.advice import cacheable_prefix
from ..measure.cache import clearly_more
from ..measure.volatile_places import shared_length
from .drafts import Agent, Draft, Recording, each_step, with_mark
from .edits import Edit, agent_label


class _Placement(NamedTuple):
    on_prefix: bool
    on_last_message: bool
    advice: str


_PREFIX = "a cache breakpoint at the end of the tools and instructions"
# Of two that save the same, the earlier is advised.
_PLACEMENTS = [
    _Placement(True, False, f"put {_PREFIX}, and none on the messages"),
    _Placement(False, True, "put one cache breakpoint on the last message of each request"),
    _Placement(True, True, f"put {_PREFIX}, and one on the last message of each request"),
    _Placement(False, False, "switch caching off, as too little of what it writes is read"),
]


def edits(agent: Agent, recordings: list[Recording], steadying: Edit | None) -> Iterator[Edit]:
    """With no breakpoint and a prefix that changes, neither edit pays alone, so they are offered together too."""
    if agent.cache == "automatic":
        return
    is_cached = _has_breakpoints(recordings, agent)
    keeps_last = any(_reuses_messages(each, agent) for each in recordings)
    for placement in _PLACEMENTS:
        if keeps_last and not placement.on_last_message:
            continue
        change = each_step([agent], partial(_placed, placement))
        edit = Edit("breakpoints", placement.advice, agent_label(agent), change, recordings, choice=agent)
        yield edit
        if steadying and not is_cached:
            yield _after(steadying, edit)


def _after(first: Edit, then: Edit) -> Edit:
    advice = f"{first.advice}; then {then.advice}"
    return replace(then, advice=advice, change=lambda drafts: then.change(first.change(drafts)))


def _has_breakpoints(recordings: list[Recording], agent: Agent) -> bool:
    return any(draft.recorded.marks for each in recordings for draft in each.drafts if draft.agent == agent)


def _reuses_messages(recording: Recording, agent: Agent) -> bool:
    """Whether a bill shows that messages were cached by an earlier run. The steady state takes them to be new."""
    return any(
        clearly_more(bill.usage.read, draft.recorded.ends[draft.recorded.shared_length])
        for draft, bill in zip(recording.drafts, recording.run.bills, strict=True)
        if draft.agent == agent and draft.parent is None
    )


def _placed(placement: _Placement, draft: Draft) -> Draft:
    """Breakpoints that the prefix has already stay where they are, and lifetimes stay as they were chosen."""
    marks = draft.recorded.marks
    lifetime = marks[-1][1] if marks else FIVE_MINUTES
    kept = shared_length(draft.blocks) if placement.on_prefix else 0
    blocks = [block if at < kept else with_mark(block, 0) for at, block in enumerate(draft.blocks)]
    if end := cacheable_prefix(blocks[:kept]):
        blocks[end - 1] = with_mark(blocks[end - 1], blocks[end - 1].mark or lifetime)
    return draft._replace(prompt=_with_last_mark(draft, lifetime if placement.on_last_message else 0), blocks=blocks)


def _with_last_mark(draft: Draft, lifetime: int) -> Prompt:
    if draft.agent.cache == "paid":
        return replace(draft.prompt, explicit_only=not lifetime)
    return replace(draft.prompt, auto_mark=lifetime)
