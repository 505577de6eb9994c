"""The edits worth pricing: those to the agents and the sources of text that cost most."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple, TypeVar

from ..core.formatting import source_label
from ..core.messages import Block
from . import breakpoints, old_results, steady_prefix, unused_tools
from .drafts import Agent, Draft, Recording, is_written_by_code, with_text
from .edits import Edit, agent_label
from .encodings import ENCODINGS
from .repeats import without_repeats

_MOST_TRIED = 30  # agents, and sources. Each edit prices whole runs again, so this keeps the work linear
_Key = TypeVar("_Key", bound=Hashable)
_Rewrite = Callable[[list[Block], str], list[Block]]


class _Source(NamedTuple):
    account: str
    agent: Agent | None  # None for a tool's results, which are the same code whoever calls it

    @property
    def label(self) -> str:
        return f"the {source_label(self.account)}" + (f" of {agent_label(self.agent)}" if self.agent else "")


def edits_for(recordings: list[Recording]) -> Iterator[Edit]:
    agents = _dearest(
        (draft.agent, each, step.cost or 0.0)
        for each in recordings
        for draft, step in zip(each.drafts, each.run.steps, strict=True)
    )
    for agent, reached in agents.items():
        if steadying := steady_prefix.edit(agent, reached):
            yield steadying
        yield from breakpoints.edits(agent, reached, steadying)
        yield old_results.edit(agent, reached)
    yield from unused_tools.edits(agents, recordings)
    for source, reached in _dearest(cost for each in recordings for cost in _source_costs(each)).items():
        yield from _text_edits(source, reached)


def _dearest(costs: Iterable[tuple[_Key, Recording, float]]) -> dict[_Key, list[Recording]]:
    """With the recordings that each is in."""
    totals: dict[_Key, float] = defaultdict(float)
    found_in: dict[_Key, dict[Recording, None]] = defaultdict(dict)
    for key, recording, cost in costs:
        totals[key] += cost
        found_in[key][recording] = None
    return {key: list(found_in[key]) for key in sorted(totals, key=lambda key: -totals[key])[:_MOST_TRIED]}


def _source_costs(recording: Recording) -> Iterator[tuple[_Source, Recording, float]]:
    for step, draft in enumerate(recording.drafts):
        for block, cost in zip(draft.blocks, recording.run.block_costs(step) or (), strict=False):
            if is_written_by_code(block):
                yield _Source(block.account, None if block.source == "tool" else draft.agent), recording, cost


def _text_edits(source: _Source, recordings: list[Recording]) -> Iterator[Edit]:
    advice = f"in {source.label}, refer to text that the request already holds instead of repeating it"
    yield Edit("repeated_text", advice, partial(_rewritten, source, without_repeats), recordings)
    for encoding in ENCODINGS:
        change = partial(_rewritten, source, partial(_encoded, cache(encoding.rewrite)))
        yield Edit(encoding.kind, encoding.advice.format(source.label), change, recordings, encoding.removes_content)


def _rewritten(source: _Source, rewrite: _Rewrite, drafts: list[Draft]) -> list[Draft]:
    return [
        draft._replace(blocks=rewrite(draft.blocks, source.account)) if source.agent in (None, draft.agent) else draft
        for draft in drafts
    ]


def _encoded(rewrite: Callable[[str], str], blocks: list[Block], account: str) -> list[Block]:
    return [
        with_text(block, rewrite(block.text)) if block.account == account and is_written_by_code(block) else block
        for block in blocks
    ]
