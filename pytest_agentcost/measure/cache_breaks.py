"""Steps that do not extend the request of the step before in their own conversation."""

from typing import NamedTuple

from ..core.formatting import listed, source_label
from ..counting.spans import common_prefix
from . import findings
from .bill import Bill
from .run import Run
from .sizing import SizedPrompt


class CacheBreak(NamedTuple):
    step: int  # from 1
    change: str


def cache_breaks(run: Run) -> list[CacheBreak]:
    """Whether or not anything is cached. The step before may be in another scope."""
    made = {bill.call.billed: bill for bill in run.all_bills}
    breaks = []
    for number, bill in enumerate(run.bills, 1):
        parent = run.transcript.parent(bill.call)
        while parent and parent not in made:  # recorded, but not sent today
            parent = run.transcript.parent(parent)
        if parent and (change := _change(run, made[parent], bill)):
            breaks.append(CacheBreak(number, change))
    return breaks


def _change(run: Run, earlier: Bill, later: Bill) -> str | None:
    before, after = (bill.resized or run.caching.recorded(bill) for bill in (earlier, later))
    # Replies may spell one model's name in several ways.
    if before.scope != after.scope and earlier.call.requested_model != later.call.requested_model:
        return f"changes the model from {earlier.call.model} to {later.call.model}"
    at = common_prefix(before.keys, after.keys)
    if at == len(before.blocks):
        return None
    return _other_tools(before, after) or _first_change(before, after, at)


def tool_names(sized: SizedPrompt) -> list[str]:
    prefix = sized.blocks[: sized.prefix_length]
    return sorted(block.name for block in prefix if block.kind in ("definition", "builtin"))


def _other_tools(before: SizedPrompt, after: SizedPrompt) -> str | None:
    was, now = set(tool_names(before)), set(tool_names(after))
    changes = {"adds": now - was, "drops": was - now}
    said = [f"{verb} {listed(sorted(names))}" for verb, names in changes.items() if names]
    return f"changes the tools: it {' and '.join(said)}" if said else None


def _first_change(before: SizedPrompt, after: SizedPrompt, at: int) -> str:
    if _is_dropped(before, after, at):
        return f"drops part of the {source_label(before.blocks[at].account)}"
    was, now = before.blocks[at], after.blocks[at]
    if was.kind == now.kind == "preamble":
        return f"changes the tool choice from {was.name} to {now.name}"
    return f"changes the {findings.difference(was, now)}"


def _is_dropped(before: SizedPrompt, after: SizedPrompt, at: int) -> bool:
    """As against rewritten: what stands in its place is no version of it."""
    if at == len(after.blocks):
        return True
    was, now = before.blocks[at], after.blocks[at]
    if was.key in after.keys[at:] or "setting" in (was.kind, now.kind) or was.kind == now.kind == "preamble":
        return False
    return now.key in before.keys[at:] or (was.source, was.call_id) != (now.source, now.call_id)
