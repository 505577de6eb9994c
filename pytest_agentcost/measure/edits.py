"""Names the edits between a recording and today's run, from their paired blocks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..core import jsontext, volatile
from ..core.formatting import source_label
from ..core.messages import Block
from . import text_changes
from .cache import Cached
from .run import Run
from .sizing import SizedPrompt
from .step_pairs import StepPairs, block_pairs, calls_by_id

OTHER_STEPS, TRIMMED = "other steps", "history is now trimmed"
CLEARED = "old tool results are now cleared or cut"
_MOST_NAMED = 6
_REWRITTEN = 0.2  # share of its length by which a result, sent again, must differ to count as cut


class Side(NamedTuple):
    run: Run
    cached: Sequence[Cached]  # for each step, in the state that is compared


@dataclass(eq=False)
class Edit:
    deed: str
    source: str
    first_step: int
    breaks_cache: bool = False  # its worth is not in its tokens
    names: dict[str, None] = field(default_factory=dict)  # of tools
    tokens: float = 0.0
    cost: float = 0.0
    texts: dict[tuple[int, int], tuple[Block | None, Block | None]] = field(default_factory=dict)

    def add(self, old: Block | None, new: Block | None, tokens: float, rate: float) -> None:
        self.texts.setdefault((old.key if old else 0, new.key if new else 0), (old, new))
        self.tokens += tokens
        self.cost += tokens * rate

    @property
    def what(self) -> str:
        named, rest = list(self.names)[:_MOST_NAMED], len(self.names) - _MOST_NAMED
        return self.deed + (f": `{'`, `'.join(named)}`" if named else "") + (f" and {rest} more" if rest > 0 else "")


class _Deed(NamedTuple):
    deed: str
    name: str = ""
    breaks_cache: bool = False


def edits(today: Side, recorded: Side, steps: StepPairs) -> list[Edit]:
    """Each tool is an edit of its own."""
    finder = _Finder(today, recorded)
    for now, then in steps.pairs:
        finder.compare(now, then)
    return list(finder.found.values())


def shown_text(block: Block | None) -> str:
    if block is None:
        return ""
    if block.kind == "media":
        return f"({block.data.type}, {len(block.data.content):,} characters)"
    data = jsontext.dump(block.data).decode() if block.kind in ("definition", "schema", "call", "setting") else ""
    heading = f"{block.name}:" if block.kind in ("definition", "builtin", "call") else ""
    return "\n".join(filter(None, (heading, "" if block.kind == "opaque" else block.text, data)))


class _Sent:
    """What one run has sent so far."""

    def __init__(self, side: Side) -> None:
        self.run, self._cached = side
        self.calls = calls_by_id(side.run)
        self.keys: set[int] = set()
        self.first_results: dict[str, Block] = {}
        self._noted = 0

    def advance_to(self, step: int) -> None:
        for sized in self.run.sized_prompts[self._noted : step]:
            for block in (block for block in sized.blocks if block.key not in self.keys):
                self.keys.add(block.key)
                if block.kind == "result" and block.call_id:
                    self.first_results.setdefault(block.call_id, block)
        self._noted = max(self._noted, step)

    def is_cut(self, block: Block) -> bool:
        first = self.first_results.get(block.call_id, block) if block.kind == "result" else block
        return len(block.text) < len(first.text) * (1 - _REWRITTEN)

    def rates(self, step: int) -> list[float]:
        """Dollars a token, for each block and for the end of the request."""
        bill, sized = self.run.bills[step], self.run.sized_prompts[step]
        bill = bill._replace(usage=self._cached[step].applied_to(bill.usage))
        costs = bill.input_costs(self.run.prices, [*sized.ends, sized.ends[-1] + 1]) or [0.0] * len(sized.ends)
        rates = [cost / size if size else 0.0 for cost, size in zip(costs, [*sized.sizes, 1], strict=True)]
        return [rate or rates[-1] for rate in rates]

    @cached_property
    def examples(self) -> set[int]:
        """The turns of the first request that come before its question, and so are no history of this run."""
        blocks = [block for block in self.run.sized_prompts[0].blocks if block.source not in ("tools", "instructions")]
        last = max((at for at, block in enumerate(blocks) if block.source == "assistant"), default=-1)
        return {block.key for block in blocks[: last + 1]}

    @cached_property
    def asked(self) -> set[object]:
        return set(self.calls.values())


class _Finder:
    def __init__(self, today: Side, recorded: Side) -> None:
        self.found: dict[tuple[_Deed, str], Edit] = {}
        self._now, self._then = _Sent(today), _Sent(recorded)
        self._rewordings: dict[tuple[int, int], _Deed] = {}

    def compare(self, now: int, then: int) -> None:
        new, old = self._now.run.sized_prompts[now], self._then.run.sized_prompts[then]
        if new.keys == old.keys:
            return
        self._now.advance_to(now)
        self._then.advance_to(then)
        new_rates, old_rates, recount = self._now.rates(now), self._then.rates(then), _recount(old, new)
        for was, at in block_pairs(old.blocks, new.blocks, self._then.calls, self._now.calls):
            before, after = _block(old, was), _block(new, at)
            tokens = (0 if at is None else new.sizes[at]) - (0 if was is None else old.sizes[was] * recount)
            # Where two edits meet, such as a new model and a longer text, each is given half of what they do together.
            rate = (_rate_at(new_rates, at, was) + _rate_at(old_rates, was, at)) / 2
            deed = self._deed(before, after, tokens, old, new)
            if after and (first := self._shorter_when_recorded(before, after)):
                shared = tokens * (1 - len(first.text) / len(after.text)) / 2
                self._edit(self._version(first, after, shared), after, now).add(first, after, shared, rate)
                tokens -= shared
            self._edit(deed, after or before, now).add(before, after, tokens, rate)
        for deed, block in _reorderings_and_values(old, new):
            self._edit(deed, block, now)

    def _shorter_when_recorded(self, old: Block | None, new: Block) -> Block | None:
        """For a result that the recording had trimmed or cleared by this step: how it was first sent."""
        first = self._then.first_results.get(new.call_id) if new.kind == "result" else None
        was_left_out = old is None or self._then.is_cut(old)
        return first if first and was_left_out and len(first.text) < len(new.text) else None

    def _edit(self, deed: _Deed, block: Block | None, step: int) -> Edit:
        source = block.account if block else ""
        if (key := (deed, source)) not in self.found:
            self.found[key] = Edit(
                deed.deed, source, step + 1, deed.breaks_cache, dict.fromkeys(filter(None, [deed.name]))
            )
        return self.found[key]

    def _deed(self, old: Block | None, new: Block | None, tokens: float, was: SizedPrompt, now: SizedPrompt) -> _Deed:
        block = new or old
        assert block is not None
        if block.kind == "setting":
            before, after = (shown_text(each) or "the defaults" for each in (old, new))
            return _Deed(volatile.neutral(f"request settings: {before} became {after}").replace("\0", "…"), "", True)
        if block.source == "tools":
            return _tool_deed(old, new)
        if old and new:
            return self._version(old, new, tokens)
        return self._arrival(block, now) if new else self._departure(block, was)

    def _version(self, old: Block, new: Block, tokens: float) -> _Deed:
        if self._then.is_cut(old) != self._now.is_cut(new):
            return _Deed(CLEARED if self._now.is_cut(new) else "old tool results are no longer cleared or cut")
        if (old.key, new.key) not in self._rewordings:
            self._rewordings[old.key, new.key] = _rewording(old, new, tokens)
        return self._rewordings[old.key, new.key]

    def _arrival(self, block: Block, sized: SizedPrompt) -> _Deed:
        if sized.keys.count(block.key) > 1:
            is_history = any(
                count > 1 for count in Counter(each.key for each in sized.blocks if each.source == "assistant").values()
            )
            return _Deed("history is sent twice" if is_history else f"{_label(block)} is repeated")
        if _is_of_another_path(block, self._now, self._then):
            return _Deed(OTHER_STEPS)
        if block.source == "thinking":
            return _Deed("the model's reasoning is now sent back")
        if block.key in self._now.examples - self._then.examples:
            return _Deed("example turns were added ahead of the question")
        if _is_history(block, self._now, self._then):
            return _Deed("history is no longer trimmed")
        if block.kind == "media":
            return _Deed(f"{_label(block)} gained {'an image' if block.data.type == 'image' else 'a file'}")
        return _rewording(Block(block.source), block, 1)

    def _departure(self, block: Block, sized: SizedPrompt) -> _Deed:
        if sized.keys.count(block.key) > 1:
            return _Deed(f"{_label(block)} is no longer repeated")
        if _is_of_another_path(block, self._then, self._now):
            return _Deed(OTHER_STEPS)
        if block.source == "thinking":
            return _Deed("the model's reasoning is no longer sent back")
        if block.key in self._then.examples - self._now.examples:
            return _Deed("example turns were removed")
        return _Deed(TRIMMED if _is_history(block, self._then, self._now) else f"{_label(block)} shrank")


def _is_of_another_path(block: Block, own: _Sent, other: _Sent) -> bool:
    if own.run.transcript is other.run.transcript or block.source not in ("assistant", "tool", "thinking"):
        return False
    return own.calls.get(block.call_id) not in other.asked


def _is_history(block: Block, own: _Sent, other: _Sent) -> bool:
    """Whether the run that lacks it here had it before."""
    return block.source == "assistant" or block.key in other.keys or (block.source == "tool" and block.key in own.keys)


def _tool_deed(old: Block | None, new: Block | None) -> _Deed:
    block = new or old
    assert block is not None
    if block.kind == "preamble":
        return _Deed("tool_choice changed" if old and new else f"tool definitions {'added' if new else 'removed'}")
    return _Deed(f"tool definitions {'reworded' if old and new else 'added' if new else 'removed'}", block.name)


def _rewording(old: Block, new: Block, tokens: float) -> _Deed:
    if new.kind == "call" and old.echo == new.echo:
        return _Deed("the keys of earlier tool calls' arguments were reordered", breaks_cache=True)
    if new.kind == "media":
        return _Deed(f"{'an image' if new.data.type == 'image' else 'a file'} in {_label(new)} changed")
    if new.source in ("assistant", "thinking"):
        return _Deed("the model's own turns changed")
    before, after = shown_text(old), shown_text(new)
    if value := text_changes.added_value(before, after):
        return _value_added(value, new)
    if value := text_changes.added_value(after, before):
        return _value_removed(value, old)
    happened = text_changes.what_happened(before, after, tokens)
    return _Deed(f"{_label(new)} {happened}")


def _reorderings_and_values(old: SizedPrompt, new: SizedPrompt) -> Iterator[tuple[_Deed, Block]]:
    """Edits that add few tokens or none."""
    then, now = ([block for block in sized.blocks if block.kind == "definition"] for sized in (old, new))
    shared = {block.name for block in then} & {block.name for block in now}
    if [block.name for block in then if block.name in shared] != [block.name for block in now if block.name in shared]:
        yield _Deed("tool definitions reordered", breaks_cache=True), now[0]
    if new.volatile_at and (not old.volatile_at or new.volatile_at.block < old.volatile_at.block):
        block = new.blocks[new.volatile_at.block]
        if block.kind != "setting":
            yield _value_added(text_changes.kind_of_value(new.volatile[0]), block), block


def _value_added(value: str, block: Block) -> _Deed:
    return _Deed(f"{value} was added to the {_label(block)}", breaks_cache=block.source != "tool")


def _value_removed(value: str, block: Block) -> _Deed:
    return _Deed(f"{value} was removed from the {_label(block)}", breaks_cache=block.source != "tool")


def _label(block: Block) -> str:
    return "the output schema" if block.kind == "schema" else source_label(block.account)


def _recount(old: SizedPrompt, new: SizedPrompt) -> float:
    """Today's tokens for each recorded one, in the text that is the same."""
    if old.profile == new.profile:
        return 1.0
    then = dict(zip(old.keys, old.sizes, strict=True))
    same = [(then[key], size) for key, size in zip(new.keys, new.sizes, strict=True) if key in then]
    was = sum(size for size, _ in same)
    return sum(size for _, size in same) / was if was > old.total / 4 else new.profile.scale / old.profile.scale


def _block(sized: SizedPrompt, at: int | None) -> Block | None:
    return None if at is None else sized.blocks[at]


def _rate_at(rates: list[float], at: int | None, other: int | None) -> float:
    """A block that one side lacks is priced there by its place on the other."""
    return rates[min(len(rates) - 1, (other or 0) if at is None else at)]
