"""A run's requests in a form that can be edited, and the price of the result."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..core import jsontext, volatile
from ..core.messages import Block, Prompt
from ..measure.bill import Bill
from ..measure.cache_breaks import tool_names
from ..measure.run import Run
from ..measure.sizing import SizedPrompt
from ..measure.volatile_places import shared_length
from .step_counters import steady_caching

_OPENING_READ, _OPENING_KEPT = 200, 40  # characters of the instructions; a clock among them may be long


class Agent(NamedTuple):
    """The requests that one piece of code seems to build: those with the same tools, or else like instructions."""

    tools: tuple[str, ...]
    opening: str
    cache: str


class Draft(NamedTuple):
    """One step's request, with the edits made so far."""

    recorded: SizedPrompt
    agent: Agent
    parent: int | None  # the step that it follows
    prompt: Prompt
    blocks: list[Block]
    volatile: tuple[str, ...]
    unkept: int = 0  # blocks at its end, after a new breakpoint, that the history does not keep

    @property
    def is_as_recorded(self) -> bool:
        recorded = self.recorded
        return (self.prompt, self.blocks, self.volatile) == (recorded.prompt, recorded.blocks, tuple(recorded.volatile))


Change = Callable[[list[Draft]], list[Draft]]


class Recording:
    def __init__(self, name: str, run: Run) -> None:
        self.name = name
        self.run = run
        self.drafts = [
            Draft(sized, _agent(sized), parent, sized.prompt, sized.blocks, tuple(sized.volatile))
            for sized, parent in zip(run.sized_prompts, run.caching.parents, strict=True)
        ]

    def steady_cost(self, drafts: list[Draft]) -> float:
        """The cost in the steady state, had these requests been sent. Only for a run that has a price."""
        run = self.run
        edited = Run(run.log, list(map(self._bill, run.bills, drafts)), run.sizer)
        return edited.cost_with(steady_caching(edited, run.caching.likely_hit_rate)) or 0.0

    def _bill(self, bill: Bill, draft: Draft) -> Bill:
        if draft.is_as_recorded:
            return bill
        sized = self.run.sizer.changed(draft.recorded, draft.prompt, draft.blocks, bill.tariff)
        sized.volatile = draft.volatile
        if draft.unkept:  # or else the question before them would be taken for a document that every run shares
            sized.shared_length = max(sized.prefix_length, shared_length(draft.blocks[: -draft.unkept]))
        return bill._replace(usage=bill.usage._replace(input=sized.total), resized=sized)


def each_step(agents: Iterable[Agent], change: Callable[[Draft], Draft]) -> Change:
    chosen = set(agents)
    return lambda drafts: [change(draft) if draft.agent in chosen else draft for draft in drafts]


def is_written_by_code(block: Block) -> bool:
    """Plain text that the model did not write itself."""
    return block.kind in ("text", "result") and block.source in ("instructions", "user", "tool")


def with_text(block: Block, text: str) -> Block:
    if text == block.text:
        return block
    edited = replace(block, text=text)
    edited.seal(None if block.data is None else jsontext.dump(block.data, sort=True))
    return edited


def with_mark(block: Block, lifetime: int) -> Block:
    return block if block.mark == lifetime else replace(block, mark=lifetime)


def _agent(sized: SizedPrompt) -> Agent:
    prefix = sized.blocks[: sized.prefix_length]
    tools = tool_names(sized)
    instructions = next((block.text for block in prefix if block.source == "instructions" and block.text), "")
    return Agent(tuple(tools), "" if tools else _opening(instructions[:_OPENING_READ]), sized.profile.cache)


@lru_cache(maxsize=256)
def _opening(instructions: str) -> str:
    return " ".join(volatile.neutral(instructions).replace("\0", "…").split())[:_OPENING_KEPT]
