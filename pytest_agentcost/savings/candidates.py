"""The edits worth pricing: those to the agents and the sources of text that cost most."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, partial
from heapq import nlargest
from typing import NamedTuple, TypeVar

from ..core.formatting import source_label
from ..core.messages import Block
from . import breakpoints, old_results, steady_prefix, unused_tools
from .drafts import Agent, Draft, Recording, is_written_by_code, with_text
from .edits import Edit, agent_label
from .encodings import ENCODINGS
from .repeats import without_repeats

_MOST_TRIED = 8  # agents, and sources, from each run. An edit prices the whole run again, so this keeps the work linear
_Key = TypeVar("_Key", bound=Hashable)
_Rewrite = Callable[[list[Block], str], list[Block]]


class _Source(NamedTuple):
    account: str
    agent: Agent | None  # None for a tool's results, which are the same code whoever calls it

    @property
    def label(self) -> str:
        return f"the {source_label(self.account)}" + (f" of {agent_label(self.agent)}" if self.agent else "")


def edits_for(recordings: list[Recording]) -> Iterator[Edit]:
    agents = _dearest(recordings, _agent_costs)
    for agent, reached in agents.items():
        if steadying := steady_prefix.edit(agent, reached):
            yield steadying
        yield from breakpoints.edits(agent, reached, steadying)
        yield old_results.edit(agent, reached)
    yield from unused_tools.edits(agents, recordings)
    for source, reached in _dearest(recordings, _source_costs).items():
        yield from _text_edits(source, reached)


def _dearest(
    recordings: list[Recording], costs_in: Callable[[Recording], Iterable[tuple[_Key, float]]]
) -> dict[_Key, list[Recording]]:
    """Those that are among the dearest in any recording, with all the recordings that they are in."""
    found_in: dict[_Key, list[Recording]] = defaultdict(list)
    dearest: list[_Key] = []
    for recording in recordings:
        totals: dict[_Key, float] = defaultdict(float)
        for key, cost in costs_in(recording):
            totals[key] += cost
        for key in totals:
            found_in[key].append(recording)
        dearest += nlargest(_MOST_TRIED, totals, key=totals.__getitem__)
    return {key: found_in[key] for key in dearest}


def _agent_costs(recording: Recording) -> Iterator[tuple[Agent, float]]:
    for draft, step in zip(recording.drafts, recording.run.steps, strict=True):
        yield draft.agent, step.cost or 0.0


def _source_costs(recording: Recording) -> Iterator[tuple[_Source, float]]:
    for step, draft in enumerate(recording.drafts):
        for block, cost in zip(draft.blocks, recording.run.block_costs(step) or (), strict=False):
            if is_written_by_code(block):
                yield _Source(block.account, None if block.source == "tool" else draft.agent), cost


def _text_edits(source: _Source, recordings: list[Recording]) -> Iterator[Edit]:
    advice = "refer to text that the request already holds, instead of repeating it"
    yield Edit("repeated_text", advice, source.label, partial(_rewritten, source, without_repeats), recordings)
    for encoding in ENCODINGS:
        change = partial(_rewritten, source, partial(_encoded, cache(encoding.rewrite)))
        yield Edit(encoding.kind, encoding.advice, source.label, change, recordings, encoding.removes_content)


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
