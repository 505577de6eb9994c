"""Whether a replay has gone another way than its recording, so that its figures are those of no real run."""

from collections.abc import Callable, Iterator, Sequence

from ..core.messages import Prompt
from .call import Call
from .run import Run
from .summaries import ALIKE, Summary, closing_of, instructions_of, overlap, summaries

# Begins each such sentence, here and among a log's `beyond_replay`.
NO_LONGER_FITS = "the recording no longer fits this run: "


def misfit(run: Run) -> str | None:
    """Unlike other changes beyond replay it cannot be accepted, since there are no figures to accept."""
    noted = (change for change in run.log.beyond_replay if change.startswith(NO_LONGER_FITS))
    return next(noted, None) or next((NO_LONGER_FITS + problem for problem in _problems(run)), None)


def _problems(run: Run) -> Iterator[str]:
    played = _in_order_of_arrival(run)
    if not any(call.recorded for call in played) and len(played) in (0, len(run.log.recording.calls)):
        return
    recorded = summaries(run.transcript)
    for number, call in enumerate(played, 1):
        if call.recorded and (kinds := _other_kind(call, played[number:], recorded, run)):
            yield f"model call {number} {kinds}"
        if moved := _moved_summary(call.billed, played[: number - 1], recorded):
            yield f"at model call {number}, {moved}"


def _in_order_of_arrival(run: Run) -> list[Call]:
    today = {bill.call.billed.exchange: bill.call for bill in run.all_bills}
    return [today[exchange] for exchange in run.log.replayed if exchange in today]


def _moved_summary(call: Call, earlier: list[Call], recorded: list[Summary]) -> str | None:
    for summary in (summary for summary in recorded if call in (summary.call, summary.after)):
        played = {other.billed for other in earlier}
        if call is summary.call and played.isdisjoint(summary.before):
            return "the agent summarises its history earlier than it did, which skips recorded steps"
        if call is summary.after and summary.call not in played:
            return "the agent goes on without the summary of its history that it had made by then"
    return None


def _other_kind(call: Call, later: list[Call], recorded: list[Summary], run: Run) -> str | None:
    own = next((summary for summary in recorded if summary.call is call.billed), None)
    if own:
        is_step = _is_more_like(call, [*own.before, own.after])
        return "is a step of the agent, but got the recorded summary of its history" if is_step else None
    if _cannot_use_its_reply(call):
        return "offers no tools, but got a recorded reply that calls one"
    if _asks_for_a_summary(call, later, recorded, run):
        return "asks for a summary of the history, but got the reply of one of the agent's steps"
    return None


def _asks_for_a_summary(call: Call, later: list[Call], recorded: list[Summary], run: Run) -> bool:
    """It ends with another question than was recorded: a summary's, or one after which the history is dropped."""
    asked = closing_of(call.prompt)
    if not asked or overlap(asked, closing_of(call.billed.prompt)) >= ALIKE:
        return False
    if any(overlap(asked, closing_of(summary.call.prompt)) >= ALIKE for summary in recorded):
        return _is_more_like(call, [summary.call for summary in recorded])
    return _drops_the_history(call, later, run)


def _drops_the_history(call: Call, later: list[Call], run: Run) -> bool:
    """Whether the next step lacks this call's reply, in a conversation that had kept its history until then."""
    turns = run.transcript.conversations.turns
    following = next((other for other in later if run.transcript.parent(other) is call.billed), None)
    if not (following and following.prompt and following.billed.prompt and _had_history(call, run)):
        return False
    return set(turns(following.billed.prompt)[-1:]).isdisjoint(turns(following.prompt))


def _had_history(call: Call, run: Run) -> bool:
    """It may be sent as pasted text, so the step before counts too."""
    steps = (step for step in run.calls if step is call or step.billed is run.transcript.parent(call))
    return any(step.prompt and run.transcript.conversations.turns(step.prompt) for step in steps)


def _cannot_use_its_reply(call: Call) -> bool:
    return bool(call.reply.tool_calls) and _offers_tools(call.billed) and not _offers_tools(call)


def _offers_tools(call: Call) -> bool:
    return call.prompt is not None and any(block.source == "tools" for block in call.prompt.blocks)


def _is_more_like(call: Call, others: list[Call]) -> bool:
    """Than the call whose reply it got, and not by a hair: in how it ends, or in that and its instructions together."""
    return any(
        max(_likeness(call, other, parts) for other in others) >= _likeness(call, call.billed, parts) + ALIKE
        for parts in ([closing_of], [closing_of, instructions_of])
    )


def _likeness(one: Call, other: Call, parts: Sequence[Callable[[Prompt | None], frozenset[str]]]) -> float:
    return sum(overlap(part(one.prompt), part(other.prompt)) for part in parts)
