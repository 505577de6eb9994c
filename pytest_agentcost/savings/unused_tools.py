"""Tools that are sent, and that no recording calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from ..core.formatting import listed
from ..core.messages import Block
from .drafts import Agent, Draft, Recording, each_step, with_mark
from .edits import Edit, agent_label

_TELLING_STEPS = 5  # fewer replies say little of what a model never calls


def edits(agents: dict[Agent, list[Recording]], recordings: list[Recording]) -> Iterator[Edit]:
    """One for each set of tools, however many agents have it."""
    unused = _defined(recordings) - _called(recordings)
    steps = Counter(draft.agent for each in recordings for draft in each.drafts)
    owners: dict[tuple[str, ...], list[Agent]] = defaultdict(list)
    for agent in agents:
        owners[tuple(filter(unused.__contains__, agent.tools))].append(agent)
    for names, group in owners.items():
        if names and (offered := sum(steps[agent] for agent in group)) >= _TELLING_STEPS:
            reached = dict.fromkeys(each for agent in group for each in agents[agent])
            yield _edit(names, group, offered, list(reached))


def _edit(names: tuple[str, ...], agents: list[Agent], steps: int, recordings: list[Recording]) -> Edit:
    advice = f"drop or defer {listed(names)}: sent in {steps:,} steps and never called"
    place = agent_label(agents[0]) if len(agents) == 1 else f"the {len(agents):,} agents that have them"
    change = each_step(agents, partial(_without, set(names)))
    return Edit("unused_tools", advice, place, change, recordings, removes_content=True)


def _sent(recordings: list[Recording], kind: str) -> set[str]:
    return {block.name for each in recordings for draft in each.drafts for block in draft.blocks if block.kind == kind}


def _defined(recordings: list[Recording]) -> set[str]:
    """A provider's own tool is called under another name than its type, or with no call that we see."""
    return _sent(recordings, "definition") - _sent(recordings, "builtin")


def _called(recordings: list[Recording]) -> set[str]:
    replies = (call.reply for each in recordings for call in each.run.transcript.calls)
    return _sent(recordings, "call") | {name for reply in replies for name in reply.tool_calls}


def _without(names: set[str], draft: Draft) -> Draft:
    has_tools_left = not names.issuperset(draft.agent.tools)
    kept: list[Block] = []
    for block in draft.blocks:
        is_dropped = (
            block.name in names if block.kind == "definition" else block.kind == "preamble" and not has_tools_left
        )
        if not is_dropped:
            kept.append(block)
        elif block.mark and kept:
            kept[-1] = with_mark(kept[-1], block.mark)
    return draft._replace(blocks=kept)
