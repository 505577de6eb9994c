"""Whether the recorded answers were written for other requests than today's."""

from ..core.messages import Prompt
from .bill import Bill
from .controls import changes
from .run import Run

_AUTHORED_SOURCES = ("instructions", "tools", "user")  # tool results and the model's own turns make nothing stale
_FROM_SETTINGS = ("setting", "preamble", "builtin")


def stale(run: Run) -> list[str]:
    """Which of `model`, `prompt`, `settings` and `embeddings` differ from the recording.

    A setting counts only if it needs a recording, so a test that passes with one has had it accepted unrecorded.
    """
    changed = [bill for bill in run.bills if bill.call.recorded]
    checks = {"model": _swaps_model, "prompt": _edits_prompt, "settings": _raises_a_setting}
    found = [name for name, differs in checks.items() if any(map(differs, changed))]
    has_other_vectors = any(call.edits[0] or call.batch.model != call.billed.batch.model for call in run.embeddings)
    return [*found, "embeddings"] if has_other_vectors else found


def _swaps_model(bill: Bill) -> bool:
    now, recorded = bill.call.prompt, bill.call.billed
    return bool(now and recorded.prompt and now.model not in (recorded.prompt.model, recorded.model))


def _edits_prompt(bill: Bill) -> bool:
    if not (bill.resized and bill.resized.edited):
        return False
    now, then = bill.call.prompt, bill.call.billed.prompt
    return bool(now and then and _authored(now) != _authored(then))


def _raises_a_setting(bill: Bill) -> bool:
    return any(change.needs_recording for change in changes(bill.call))


def _authored(prompt: Prompt) -> list[int]:
    return [
        block.key for block in prompt.blocks if block.source in _AUTHORED_SOURCES and block.kind not in _FROM_SETTINGS
    ]
