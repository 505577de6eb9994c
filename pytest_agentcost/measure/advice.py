"""What a run would cost with its cache breakpoints elsewhere, and which tool result to shrink."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ..core.messages import FIVE_MINUTES, Block
from . import breakdown
from .cache import Cached, CacheModel, Floors
from .run import Run
from .sizing import SizedPrompt


@dataclass(frozen=True)
class Shrink:
    """The tool result that weighs most over all the steps that re-send it."""

    tool: str
    tokens: int
    step: int
    times: int
    halving_saves_tokens: int
    halving_saves_cost: float | None


@dataclass(frozen=True)
class Advice:
    prefix_tokens: int
    cache_floor: int
    caching: dict[str, float] | None = None  # the run's cost from cold, by placement of its breakpoints
    shrink: Shrink | None = None


def advice_for(run: Run) -> Advice | None:
    if not run.steps:
        return None
    first = run.sized_prompts[0]
    return Advice(
        round(first.ends[cacheable_prefix(first.blocks)]), first.profile.floor, _caching_costs(run), _shrink(run)
    )


def _caching_costs(run: Run) -> dict[str, float] | None:
    if run.cost is None or all(sized.profile.cache == "automatic" for sized in run.sized_prompts):
        return None
    listed = run.sized_prompts[0].profile.floor
    floors = {scope: floor for scope, floor in run.caching.floors.items() if floor < listed}
    costs = {name: run.cost_with(cached) or 0.0 for name, cached in _placements(run.sized_prompts, floors).items()}
    return costs | {"best": min(costs.values())}


def _placements(sized_prompts: Sequence[SizedPrompt], floors: Floors) -> dict[str, list[Cached]]:
    """Cache figures for each placement, from a cold start."""
    untimed = [replace(sized, started=None) for sized in sized_prompts]

    def placed(*positions: Sequence[int]) -> list[Cached]:
        model = CacheModel(floors)
        return [
            model.send(sized, marks=[(at, FIVE_MINUTES) for at in sorted(set(places)) if at])
            for sized, *places in zip(untimed, *positions, strict=True)
        ]

    prefix = [cacheable_prefix(sized.blocks) for sized in untimed]
    return {
        "no_cache": [Cached()] * len(untimed),
        "prefix_only": placed(prefix),
        "advancing": placed(prefix, [len(sized.blocks) for sized in untimed]),
        # Read what an earlier step shares, and write only what a later one will.
        "best": placed(_shared_with_earlier(untimed), _shared_with_earlier(untimed[::-1])[::-1]),
    }


def _shrink(run: Run) -> Shrink | None:
    results = breakdown.tool_results(run)
    if not results:
        return None
    tool, tokens, step, times, key = max(results, key=lambda result: result.tokens * result.times)
    return Shrink(tool, tokens, step, times, tokens * times // 2, _half_the_cost(run, key))


def cacheable_prefix(blocks: list[Block]) -> int:
    """A breakpoint can sit on a tool or an instruction, but not on what the provider adds after them."""
    prefix = enumerate(takewhile(lambda block: block.in_prefix, blocks), 1)
    return max((at for at, block in prefix if block.kind not in ("preamble", "setting", "schema")), default=0)


def _shared_with_earlier(sized_prompts: Sequence[SizedPrompt]) -> list[int]:
    seen: set[int] = set()
    lengths = []
    for sized in sized_prompts:
        hashes = sized.prefix_hashes
        lengths.append(max(0, sum(map(seen.__contains__, hashes)) - 1))
        seen.update(hashes)
    return lengths


def _half_the_cost(run: Run, key: int) -> float | None:
    cost = 0.0
    for step, sized in enumerate(run.sized_prompts):
        if (costs := run.block_costs(step)) is None:
            return None
        cost += sum(paid for block, paid in zip(sized.blocks, costs, strict=False) if block.key == key)
    return round(cost / 2, 9)
