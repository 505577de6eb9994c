"""Pairs today's steps with recorded ones, and the blocks of each such pair."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from ..core.messages import Block
from .call import Call
from .paths import Paths
from .run import Run


class StepPairs(NamedTuple):
    """As places among each run's steps."""

    pairs: list[tuple[int, int]]  # today's, then the recorded
    new: list[int]
    gone: list[int]


def step_pairs(today: Run, recorded: Run) -> StepPairs:
    then = {call: at for at, call in enumerate(recorded.calls)}
    if today.log.forwarded or today.transcript is not recorded.transcript:
        now = {call: at for at, call in enumerate(today.calls)}
        pairs = sorted((now[ours], then[theirs]) for ours, theirs in _alike_steps(today, recorded))
    else:
        pairs = [(at, then[call.billed]) for at, call in enumerate(today.calls) if call.billed in then]
    kept_now, kept_then = {now for now, _ in pairs}, {then for _, then in pairs}
    new = [at for at in range(len(today.calls)) if at not in kept_now]
    return StepPairs(pairs, new, [at for at in range(len(recorded.calls)) if at not in kept_then])


def _alike_steps(today: Run, recorded: Run) -> Iterator[tuple[Call, Call]]:
    """Of two real runs: in each conversation, the steps that made the same calls, or else stand in the same place."""
    taken = set()
    for now, then in Paths(today, recorded).conversations:
        if now[0] not in taken:
            taken.add(now[0])
            matcher = SequenceMatcher(None, list(map(_asked, then)), list(map(_asked, now)), autojunk=False)
            for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
                yield from zip(now[new_start:new_end], then[old_start:old_end], strict=False)


def _asked(call: Call) -> tuple[object, ...]:
    return tuple(block.echo for block in call.reply.blocks if block.kind == "call")


def calls_by_id(run: Run) -> dict[str, object]:
    """What each tool call asked for, which is the same in two runs where its id is not."""
    replies = (call.reply for call in run.transcript.calls)
    return {block.call_id: block.echo for reply in replies for block in reply.blocks if block.kind == "call"}


def block_pairs(
    old: list[Block], new: list[Block], old_calls: dict[str, object], new_calls: dict[str, object]
) -> Iterator[tuple[int | None, int | None]]:
    """The places of the blocks that differ. Two versions of one block come together."""
    gone: dict[object, deque[int]] = defaultdict(deque)
    left, arrived = _unmatched(old, new), _unmatched(new, old)
    # The same words may have moved to another field, as from `instructions` to a developer's message.
    kept = {(old[at].source, old[at].text) for at in left} & {(new[at].source, new[at].text) for at in arrived}

    def identity(block: Block, calls: dict[str, object]) -> object:
        words = block.source, block.text
        return words if block.source == "instructions" and words in kept else _identity(block, calls)

    for at in left:
        gone[identity(old[at], old_calls)].append(at)
    for at in arrived:
        versions = gone.get(identity(new[at], new_calls))
        yield versions.popleft() if versions else None, at
    yield from ((at, None) for places in gone.values() for at in places)


def _unmatched(blocks: list[Block], others: list[Block]) -> list[int]:
    spare, places = Counter(block.key for block in others), []
    for at, block in enumerate(blocks):
        if spare[block.key]:
            spare[block.key] -= 1
        else:
            places.append(at)
    return places


def _identity(block: Block, calls: dict[str, object]) -> object:
    if block.kind == "preamble":
        return block.name == "lead"
    return block.source, block.kind, block.name, calls.get(block.call_id) if block.call_id else None
