"""Cache breakpoints that are missing, or that cost more than they save."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..core.messages import FIVE_MINUTES, Block, Prompt
from ..measure.advice import cacheable_prefix
from ..measure.cache import clearly_more
from ..measure.volatile_places import shared_length
from .drafts import Agent, Draft, Recording, with_mark
from .edits import Edit, agent_label


class _Placement(NamedTuple):
    on_prefix: bool
    on_last_message: bool
    advice: str


_QUOTED = 40  # characters
_PREFIX = "a cache breakpoint at the end of the tools and instructions"
# Of two that save the same, the earlier is advised.
_PLACEMENTS = [
    _Placement(True, False, f"put {_PREFIX}, and none on the messages"),
    _Placement(False, True, "put one cache breakpoint {last}"),
    _Placement(True, True, f"put {_PREFIX}, and one {{last}}"),
    _Placement(False, False, "switch caching off, as too little of what it writes is read"),
]


def edits(agent: Agent, recordings: list[Recording], steadying: Edit | None) -> Iterator[Edit]:
    """With no breakpoint and a prefix that changes, neither edit pays alone, so they are offered together too."""
    if agent.cache == "automatic":
        return
    is_cached = _has_breakpoints(recordings, agent)
    keeps_last = any(_reuses_messages(each, agent) for each in recordings)
    last = _last_place(recordings, agent)
    for placement in _PLACEMENTS:
        if keeps_last and not placement.on_last_message:
            continue
        change, advice = partial(_all_placed, placement, agent), placement.advice.format(last=last)
        edit = Edit("breakpoints", advice, agent_label(agent), change, recordings, choice=agent)
        yield edit
        if steadying and not is_cached:
            yield _after(steadying, edit)


def _after(first: Edit, then: Edit) -> Edit:
    advice = f"{then.advice}; then {first.advice}"  # a value is moved to after the new breakpoints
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


def _last_place(recordings: list[Recording], agent: Agent) -> str:
    for recording in recordings:
        for draft, unkept in zip(recording.drafts, _unkept_lengths(recording.drafts), strict=True):
            if unkept and draft.agent == agent:
                text = textwrap.shorten(draft.blocks[-unkept].text, _QUOTED, placeholder="…")
                return f'just before the closing text that the next request leaves out ("{text}")'
    return "on the last message of each request"


def _unkept_lengths(drafts: list[Draft]) -> list[int]:
    """How many blocks end each request and are not kept in the history, as with a reminder."""
    lengths = [0] * len(drafts)
    for at, draft in enumerate(drafts):
        if draft.parent is not None:
            lengths[draft.parent] = length = _unkept(drafts[draft.parent].blocks, draft.blocks)
            # Until a later step shows otherwise, it ends as the one before did.
            lengths[at] = length if length and _is_added_text(draft.blocks[-length:]) else 0
    return lengths


def _unkept(blocks: list[Block], following: list[Block]) -> int:
    """In the following request, the model's reply stands in their place."""
    at = next((at for at, (was, now) in enumerate(zip(blocks, following, strict=False)) if was.source != now.source), 0)
    is_replaced = at and following[at].source in ("assistant", "thinking") and _is_added_text(blocks[at:])
    return len(blocks) - at if is_replaced else 0


def _is_added_text(blocks: list[Block]) -> bool:
    return all(block.kind == "text" and block.source in ("user", "instructions") for block in blocks)


def _all_placed(placement: _Placement, agent: Agent, drafts: list[Draft]) -> list[Draft]:
    return [
        _placed(placement, draft, unkept) if draft.agent == agent else draft
        for draft, unkept in zip(drafts, _unkept_lengths(drafts), strict=True)
    ]


def _placed(placement: _Placement, draft: Draft, unkept: int) -> Draft:
    """Breakpoints that the prefix has already stay where they are, and lifetimes stay as they were chosen."""
    marks = draft.recorded.marks
    lifetime = marks[-1][1] if marks else FIVE_MINUTES
    kept = shared_length(draft.blocks) if placement.on_prefix else 0
    blocks = [block if at < kept else with_mark(block, 0) for at, block in enumerate(draft.blocks)]
    if end := cacheable_prefix(blocks[:kept]):
        blocks[end - 1] = with_mark(blocks[end - 1], blocks[end - 1].mark or lifetime)
    last_mark = lifetime if placement.on_last_message else 0
    if last_mark and 0 < unkept < len(blocks):
        blocks[-unkept - 1], last_mark = with_mark(blocks[-unkept - 1], last_mark), 0
        draft = draft._replace(unkept=unkept)
    return draft._replace(prompt=_with_last_mark(draft, last_mark), blocks=blocks)


def _with_last_mark(draft: Draft, lifetime: int) -> Prompt:
    if draft.agent.cache == "paid":
        return replace(draft.prompt, explicit_only=not lifetime)
    return replace(draft.prompt, auto_mark=lifetime)
