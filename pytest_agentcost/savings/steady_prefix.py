"""Text that changes a little from step to step or from run to run, and so keeps all that follows out of the cache."""

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from ..core import volatile
from ..core.formatting import source_label
from ..core.messages import Block
from ..counting.spans import SMALL, differing
from ..measure import findings
from ..measure.volatile_places import text_of
from .drafts import Agent, Draft, Recording, with_mark, with_text
from .edits import Edit, agent_label

_FEW_WORDS = 0.1  # of a text; one that differs by more is another text, such as after a handoff


class _Fault(NamedTuple):
    place: Hashable  # the same in every step and every run
    kind: str
    advice: str


def edit(agent: Agent, recordings: list[Recording]) -> Edit | None:
    """One edit for all the faults, since mending one saves nothing while another breaks the same prefix."""
    change = partial(_steadied, agent)
    faults: dict[Hashable, _Fault] = {}
    for recording in recordings:
        for fault in _faults(recording.drafts, change(recording.drafts)):
            faults.setdefault(fault.place, fault)
    if not faults:
        return None
    advice = "; and ".join(dict.fromkeys(fault.advice for fault in faults.values()))
    return Edit(next(iter(faults.values())).kind, advice, agent_label(agent), change, recordings)


def _faults(drafts: list[Draft], steadied: list[Draft]) -> Iterator[_Fault]:
    values = sorted({value for draft in drafts for value in draft.volatile}, key=len, reverse=True)
    any_value = re.compile("|".join(map(re.escape, values)) or "(?!)")
    for draft, steady in zip(drafts, steadied, strict=True):
        if draft.volatile != steady.volatile:
            yield from _volatile_values(draft, any_value)
        ordered = _in_the_same_order(steady.blocks, draft.blocks)
        if any(one.key != other.key for one, other in zip(ordered, draft.blocks, strict=True)):
            yield _Fault("order", "prefix_break", "send the tools in the same order in each request")
        for was, now in zip(steady.blocks, ordered, strict=True):
            if was.key != now.key and (other := _apart_from(any_value, was, now)):
                advice = f"keep each request's start the same; it changes in the {findings.difference(other, now)}"
                yield _Fault((now.account, now.kind, now.name), "prefix_break", advice)


def _volatile_values(draft: Draft, any_value: re.Pattern[str]) -> Iterator[_Fault]:
    to = "the end of the request" + ", after the last cache breakpoint" * (draft.agent.cache != "automatic")
    shared = draft.blocks[: draft.recorded.shared_length]
    found = dict.fromkeys((block.account, value) for block in shared for value in any_value.findall(text_of(block)))
    for number, (account, value) in enumerate(found):
        advice = f'move "{value}", which differs in each run, from the {source_label(account)} to {to}'
        yield _Fault((account, number), "volatile_value", advice)


def _apart_from(any_value: re.Pattern[str], was: Block, now: Block) -> Block | None:
    """The earlier block with the later one's volatile values, or None if those in a prefix were all that differed."""
    if not now.in_prefix:
        return was
    later = iter(any_value.findall(now.text))
    text = any_value.sub(lambda found: next(later, found[0]), was.text)
    return None if was.text != text == now.text and was.data == now.data else with_text(was, text)


def _steadied(agent: Agent, drafts: list[Draft]) -> list[Draft]:
    steadied = list(drafts)
    opening: Draft | None = None
    for at, draft in enumerate(drafts):
        if draft.agent != agent:
            continue
        blocks = draft.blocks
        if draft.parent is not None:
            blocks = _as_before(steadied[draft.parent].blocks, blocks, is_one_conversation=True)
        elif opening:
            blocks = _as_before(opening.blocks[: opening.recorded.prefix_length], blocks, is_one_conversation=False)
        steadied[at] = draft._replace(blocks=blocks, volatile=())
        if draft.parent is None:
            opening = steadied[at]
    return steadied


def _as_before(before: list[Block], blocks: list[Block], *, is_one_conversation: bool) -> list[Block]:
    """Each block in its earlier version, up to the first that is really another."""
    restored = _in_the_same_order(before, blocks)
    for at, (was, now) in enumerate(zip(before, restored, strict=False)):
        if was.key != now.key:
            if not _is_a_version(was, now, is_one_conversation):
                break
            restored[at] = with_mark(was, now.mark)
    return restored


def _in_the_same_order(before: list[Block], blocks: list[Block]) -> list[Block]:
    """Breakpoints keep their positions."""
    order = {block.name: at for at, block in enumerate(before) if block.kind == "definition"}
    places = [at for at, block in enumerate(blocks) if block.kind == "definition" and block.name in order]
    ordered = list(blocks)
    for at, tool in zip(places, sorted((blocks[at] for at in places), key=lambda tool: order[tool.name]), strict=True):
        ordered[at] = with_mark(tool, blocks[at].mark)
    return ordered


def _is_a_version(was: Block, now: Block, is_one_conversation: bool) -> bool:
    if (was.source, was.kind, was.name, was.call_id) != (now.source, now.kind, now.name, now.call_id):
        return False
    if was.kind == "call":  # the same arguments in another order
        return bool(was.data == now.data)
    is_text = was.kind in ("text", "result", "definition")
    return is_text and _differs_little(text_of(was), text_of(now), is_one_conversation)


@lru_cache(maxsize=1024)
def _differs_little(was: str, now: str, is_one_conversation: bool) -> bool:
    """Between conversations, any other difference than a clock or an id is each one's own data."""
    gone, added = differing(was, now)
    size = max(len(gone), len(added))
    is_small = is_one_conversation and size <= len(was) * _FEW_WORDS
    return size <= SMALL and (is_small or volatile.is_all_that_differs(gone, added))
