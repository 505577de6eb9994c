"""Where a run's input goes: conversations, single tool results, and re-sent against new."""

from itertools import count
from typing import NamedTuple

from .call import Call
from .run import Run


class ToolResult(NamedTuple):
    tool: str
    tokens: int
    step: int  # the first that sent it, from 1
    times: int  # how many steps sent it
    key: int


def conversations(run: Run) -> list[int]:
    """For each step, the number of its conversation."""
    numbers: dict[Call | None, int] = {}
    begun = count(1)
    for call in run.calls:
        numbers[call.billed] = numbers.get(run.transcript.parent(call)) or next(begun)
    return [numbers[call.billed] for call in run.calls]


def context_tokens(run: Run) -> list[int]:
    """For each step, the largest single prompt that the model read, where the server made several of one request."""
    contexts = []
    for at, bill in enumerate(run.bills):
        passes, context = bill.call.reply.passes, bill.usage.input
        if passes > 1:  # only their sum is billed, so they are taken to grow evenly from the request itself
            context = round(2 * context / passes - min(sum(run.sized_prompts[at].sizes), context / passes))
        contexts.append(max([context, *(usage.input for _, usage in bill.side_calls)]))
    return contexts


def tool_results(run: Run) -> list[ToolResult]:
    """Every distinct result, largest first."""
    found: dict[object, ToolResult] = {}
    for number, sized in enumerate(run.sized_prompts, 1):
        results: list[tuple[str, list[int], list[float]]] = []
        framing = sized.profile.result
        for block, size in zip(sized.blocks, sized.sizes, strict=True):
            if block.source == "tool":
                if block.kind in ("result", "opaque") or not results:
                    results.append((block.name or "unknown", [], []))
                    size = max(0.0, size - framing - sized.profile.message * block.opens)
                results[-1][1].append(block.key)
                results[-1][2].append(size)
        for tool, keys, sizes in results:
            first = found.get(tuple(keys)) or ToolResult(tool, round(sum(sizes)), number, 0, keys[0])
            found[tuple(keys)] = first._replace(times=first.times + 1)
    return sorted(found.values(), key=lambda result: -result.tokens)


def resent_tokens(run: Run) -> list[int]:
    """For each step, the input that some earlier step had sent already."""
    seen: set[int] = set()
    resent = []
    for sized in run.sized_prompts:
        new = sum(size for block, size in zip(sized.blocks, sized.sizes, strict=True) if block.key not in seen)
        resent.append(max(0, round(sum(sized.sizes) - new + sized.hidden * bool(seen and sized.passes == 1))))
        seen.update(block.key for block in sized.blocks)
    return resent
