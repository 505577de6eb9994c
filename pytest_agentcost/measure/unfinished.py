"""Finds a conversation that stopped while the model still wanted to go on."""

from .call import Call
from .run import Run


def unfinished_step(run: Run) -> int | None:
    """The last step if it wanted to go on; else one that ends another conversation or a scope in the same way."""
    last = run.calls[-1].reply
    if last.cut_off or last.tool_calls:
        return len(run.calls)
    answered = set(map(run.transcript.parent, run.calls))
    if number := _cut_off_ending(run, answered):
        return number
    if answered == {None}:  # no loop at all: tool calls are then the answers themselves
        return None
    for number, call in enumerate(run.calls, 1):
        if call.billed not in answered and _waits_for_a_tool(call) and not _gets_its_result(run, number):
            return number
    return None


def _cut_off_ending(run: Run, answered: set[Call | None]) -> int | None:
    """A lone call in passing, such as a one-token classifier's, may well be meant to end at its cap."""
    last_in_scope = {step.scope: call for step, call in zip(run.steps, run.calls, strict=True)}.values()
    for number, call in enumerate(run.calls, 1):
        is_an_ending = call.billed not in answered and (call in last_in_scope or run.transcript.parent(call))
        if call.reply.cut_off and is_an_ending and not _is_tried_again(run, number):
            return number
    return None


def _is_tried_again(run: Run, number: int) -> bool:
    parent = run.transcript.parent(run.calls[number - 1])
    return parent is not None and parent in map(run.transcript.parent, run.calls[number:])


def _waits_for_a_tool(call: Call) -> bool:
    """A forced tool call is how structured answers are given, so it waits for nothing."""
    return bool(call.reply.tool_calls) and call.prompt is not None and not call.prompt.forces_tool


def _gets_its_result(run: Run, number: int) -> bool:
    ids = {block.call_id or block.name for block in run.calls[number - 1].reply.blocks if block.kind == "call"}
    later = (block for sized in run.sized_prompts[number:] for block in sized.blocks if block.kind == "result")
    return any(ids & {block.call_id, block.name} for block in later)


def ends_midway(call: Call) -> bool:
    """Whether its reply is a stream that stops before the model did."""
    is_stream = call.prompt is not None and call.prompt.stream
    return is_stream and call.reply.cut_off and (call.reply.stop_reason is None or call.reply.pending)
