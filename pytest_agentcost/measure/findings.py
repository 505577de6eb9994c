"""What, in a run's own requests, keeps the cache from paying."""

from bisect import bisect_right
from typing import NamedTuple

from ..core import masks
from ..core.formatting import source_label
from ..core.messages import ONE_HOUR, Block
from ..counting import spans
from .cache import Cached
from .run import Run
from .sizing import SizedPrompt
from .volatile_places import text_of

UNDER_FLOOR, PREFIX_CHANGES, UNREAD_WRITE = "under floor", "prefix changes", "unread write"
VOLATILE = "volatile value"
CONVERSATION, LONG_LIFETIME = "conversation", "long lifetime"
_QUOTED_BEFORE = 24  # characters
_HARMLESS_LOSS = 150  # tokens; automatic caches round their reads down by nearly this much anyway


class Finding(NamedTuple):
    steps: int  # how many it affects
    message: str


def breakpoints(run: Run) -> list[str]:
    """Where the run puts them."""
    places: set[str] = set()
    for sized in run.sized_prompts:
        for at, lifetime in sized.marks:
            places.add(sized.blocks[at - 1].source if at <= sized.prefix_length else CONVERSATION)
            if lifetime >= ONE_HOUR:
                places.add(LONG_LIFETIME)
    return sorted(places)


def findings(run: Run, hit_rate: float) -> dict[str, Finding]:
    cached_steps = [
        at for at, sized in enumerate(run.sized_prompts) if sized.marks or (hit_rate and sized.policy == "automatic")
    ]
    if not cached_steps:
        return {}
    best = run.caching.best_from_cold()
    messages = {
        UNDER_FLOOR: _under_floor(run, cached_steps),
        PREFIX_CHANGES: _prefix_changes(run, cached_steps, best),
        VOLATILE: [_volatile_value(run.sized_prompts[at]) for at in cached_steps],
        UNREAD_WRITE: _unread_writes(run.sized_prompts, run.caching.cold(hit_rate)),
    }
    found = {kind: list(filter(None, said)) for kind, said in messages.items()}
    return {kind: Finding(len(said), said[0]) for kind, said in found.items() if said}


def _under_floor(run: Run, steps: list[int]) -> list[str | None]:
    """A small prompt is no fault where nobody asked for caching and none was ever seen."""
    wanted = [at for at in steps if run.sized_prompts[at].marks or run.caching.hit_rate]
    return [under_floor(run.sized_prompts[at], run.steps[at].model) for at in wanted]


def under_floor(sized: SizedPrompt, model: str) -> str | None:
    size = round(sized.marked_size) if sized.marks else sized.total
    floor = sized.profile.floor
    if size >= floor:
        return None
    return (
        f"the prefix is {size:,} tokens, {floor - size:,} under {model}'s "
        f"cache floor (minimum) of {floor:,}, so it is not cached"
    )


def _volatile_value(sized: SizedPrompt) -> str | None:
    place = sized.volatile_at
    if place is None or sized.ends[sized.shared_length] < sized.profile.floor:
        return None
    if sized.marks and not any(place.block < mark <= sized.shared_length for mark, _ in sized.marks):
        return None
    block = sized.blocks[place.block]
    text = text_of(block)
    value = next(value for value in sized.volatile if text.startswith(value, place.character))
    quoted = masks.without_sizes(text[: place.character])[-_QUOTED_BEFORE:] + value
    return (
        f"the cached prefix holds a value that changes from run to run, in the {_where(block)} "
        f'at character {place.character:,}: "{quoted}"'
    )


def _where(block: Block) -> str:
    return "request settings" if block.kind == "setting" else source_label(block.account)


def _prefix_changes(run: Run, steps: list[int], best: list[Cached]) -> list[str | None]:
    places = {call.billed: at for at, call in enumerate(run.calls)}
    messages: list[str | None] = []
    for at in steps:
        parent = run.transcript.parent(run.calls[at])
        before = places.get(parent, at - 1) if parent else at - 1
        blocks = _parting(run.sized_prompts[before], run.sized_prompts[at], best[at]) if before >= 0 else None
        if blocks and (parent or _is_near_miss(*blocks)):
            messages.append(
                f"the cached prefix changes between steps {before + 1} and {at + 1}, in the {difference(*blocks)}"
            )
    return messages


def _parting(before: SizedPrompt, after: SizedPrompt, cached: Cached) -> tuple[Block, Block] | None:
    """The first blocks that differ, if that loses what the earlier step had cached."""
    end = before.marks[-1][0] if before.marks else len(before.blocks)
    at, size = spans.common_prefix(before.keys[:end], after.keys), before.ends[end]
    is_lost = size >= before.profile.floor and cached.read <= size - _HARMLESS_LOSS
    if before.scope == after.scope and at < min(end, len(after.blocks)) and is_lost:
        return before.blocks[at], after.blocks[at]
    return None


def _texts(old: Block, new: Block) -> tuple[str, str]:
    was, now = (f"{block.name} {block.text}".strip() if block.source == "tools" else block.text for block in (old, new))
    if was == now:
        was, now = str(old.data), str(new.data)
    return masks.without_sizes(was), masks.without_sizes(now)


def _is_near_miss(old: Block, new: Block) -> bool:
    """Unrelated calls differ as a matter of course; only a small difference in their prefix is worth a word."""
    return new.in_prefix and max(map(len, spans.differing(*_texts(old, new)))) <= min(spans.SMALL, len(old.text))


def difference(old: Block, new: Block) -> str:
    if "setting" in (old.kind, new.kind):
        was, now = (block.data if block.kind == "setting" else "the defaults" for block in (old, new))
        return f"request settings: {was} became {now}"
    texts = _texts(old, new)
    was, now = spans.excerpt(*texts)
    return f'{_where(old)} at character {spans.common_prefix(*texts):,}: "{was}" became "{now}"'


def _unread_writes(sized_prompts: list[SizedPrompt], cold: list[Cached]) -> list[str | None]:
    """Each write that no later step reads, largest first."""
    if not any(cached.write for cached in cold):
        return []
    unread = []
    read_later: set[int] = set()
    for at in reversed(range(len(sized_prompts))):
        sized, cached = sized_prompts[at], cold[at]
        used = max((mark for mark, _ in sized.marks if sized.prefix_hashes[mark] in read_later), default=0)
        if (wasted := cached.write - max(0, round(sized.ends[used]) - cached.read)) > 1:
            unread.append((wasted, at + 1))
        read_later.update(sized.prefix_hashes[1 : bisect_right(sized.ends, cached.read + 1)])
    return [
        f"a cache write is never read: step {step} writes {tokens:,} tokens at a premium"
        for tokens, step in sorted(unread, reverse=True)
    ]
