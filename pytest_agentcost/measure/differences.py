"""What differs from the recording that re-measuring does not price."""

from collections import Counter
from typing import NamedTuple

from ..core.exchange import fingerprint
from . import embedding
from .call import Call
from .controls import changes
from .misfit import NO_LONGER_FITS
from .run import Run
from .unanswered import unanswered_changes

_HELD_HISTORY = "a request now continues a conversation that the server holds, where the recorded one began afresh"
_OTHER_HISTORY = "a request now continues another conversation that the server holds"


class Differences(NamedTuple):
    # Each may raise the bill by an amount that only the provider can tell. A baseline entry that accepts one keeps
    # its wording, so that must be the same on every replay, and must not depend on the step's number.
    beyond_replay: Counter[str]  # with how often each occurs
    notes: list[str]


def differences(run: Run) -> Differences:
    beyond, notes = embedding.beyond_replay(run.embeddings, run.recorded_embeddings), list[str]()
    beyond += unanswered_changes(run)
    if run.scope is None:
        beyond += [change for change in run.log.beyond_replay if not change.startswith(NO_LONGER_FITS)]
    for bill in run.bills:
        for change in changes(bill.call):
            (beyond if change.needs_recording else notes).append(change.sentence)
        beyond += _unseen_history(bill.call, run)
        if bill.resized:
            beyond += bill.resized.unpriced
            notes += bill.resized.notes
    return Differences(Counter(beyond), list(dict.fromkeys(notes)))


def _unseen_history(call: Call, run: Run) -> list[str]:
    if not (call.recorded and (then := call.recorded.prompt) and (now := call.prompt)):
        return []
    if now.continues in ("", then.continues) or run.transcript.conversations.named_by(call):
        return []
    if then.continues:
        return [f"{_OTHER_HISTORY} ({fingerprint(now.continues)})"]
    return [] if run.transcript.parent(call) else [_HELD_HISTORY]
