"""Changes to model calls that their client gave up on. Those have no bill to re-measure, but may well be charged."""

from collections.abc import Iterator

from ..core import jsontext, volatile
from ..core.messages import Block, Prompt
from .call import Call
from .controls import changes
from .run import Run

_SLACK, _SMALL_GROWTH = 1.1, 100  # in characters; growth within either is no more than drift allows


def unanswered_changes(run: Run) -> Iterator[str]:
    for recorded, call in run.log.replayed.items():
        if call and run.holds(recorded) and not recorded.status and (recorded.was_cancelled or recorded.timed_out):
            yield from (change.sentence for change in changes(call) if change.needs_recording)
            yield from _changes_in_size(call)


def _changes_in_size(call: Call) -> Iterator[str]:
    what = f"a call to {call.billed.requested_model} that its client gave up on"
    if call.swaps_model:
        yield f"{what} now goes to {call.requested_model}"
    if not (call.prompt and call.billed.prompt):
        return
    was, now = _characters(call.billed.prompt), _characters(call.prompt)
    if now > max(was + _SMALL_GROWTH, was * _SLACK):
        yield f"{what} has grown, from {was:,} to about {round(now, -2):,} characters"
    if _files(call.prompt) > _files(call.billed.prompt):
        yield f"{what} now carries more files"


def _characters(prompt: Prompt) -> int:
    return sum(len(volatile.neutral(_text_of(block))) for block in prompt.blocks)


def _text_of(block: Block) -> str:
    has_data = block.kind in ("definition", "schema", "call")
    return block.text + (jsontext.dump(block.data).decode() if has_data else "")


def _files(prompt: Prompt) -> int:
    return sum(block.kind == "media" for block in prompt.blocks)
