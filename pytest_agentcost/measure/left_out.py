"""What was paid for, or may have been, but is in no step."""

from ..core.formatting import counted
from ..providers import endpoints
from .run import Run


def left_out(run: Run) -> list[str]:
    other, transcript = run.other_traffic, run.transcript
    notes = []
    unread = [exchange for exchange in other if exchange.ok and exchange not in transcript.embeddings]
    if calls := sum(endpoints.is_embedding(call) and not transcript.is_unmetered(call.url) for call in unread):
        notes.append(f"{counted(calls, 'call')} to rerank or embed that is not priced")
    if skipped := sum(transcript.is_unmetered(exchange.url) for exchange in other):
        notes.append(f"{counted(skipped, 'call')} matching agentcost_unmetered_urls")
    if transcript.failed:
        notes.append(f"{counted(len(transcript.failed), 'model call')} that got an error or no answer")
    return [f"left out: {note}" for note in notes]
