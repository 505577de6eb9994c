"""What the recording's own bills say about how far a tokenizer is off."""

from collections.abc import Iterable
from typing import NamedTuple

from ..counting.counter import Counter
from ..neutral import Block

_COUNTABLE = {"text", "definition", "preamble", "setting", "call", "result"}
_IDEAL_CHARACTERS, _SAMPLES = 8000, 3
_PRIOR_DOUBT = 0.1
_EXACT_TOLERANCE = 0.03


class Sample(NamedTuple):
    """Blocks, and the tokens that were billed for just those."""

    blocks: list[Block]
    billed: int
    opening: bool  # a whole request, which may hold overhead that we can't see


def scale_from(samples: Iterable[Sample], counter: Counter) -> float:
    """Billed tokens for each counted one."""

    def characters(sample: Sample) -> int:
        return sum(len(block.text) for block in sample.blocks)

    usable = [sample for sample in samples if all(block.kind in _COUNTABLE for block in sample.blocks)]
    # Overhead cancels in the growth from one step to the next, so growth is the better witness.
    chosen = [sample for sample in usable if not sample.opening and characters(sample) >= 1000] or usable
    chosen = sorted(chosen, key=lambda sample: abs(characters(sample) - _IDEAL_CHARACTERS))[:_SAMPLES]
    rendered = [counter.rendered(block) for sample in chosen for block in sample.blocks]
    text = sum(counter.text(block.text) for block in rendered)
    framing = sum(block.fixed for block in rendered) + counter.facts.request * sum(sample.opening for sample in chosen)
    seen = (sum(sample.billed for sample in chosen) - framing) / max(text, 1)
    if not 0.5 <= seen / counter.prior_scale <= 2:
        return counter.prior_scale
    doubt = (4 + framing / 2) / max(text, 1)
    if counter.exact:
        return seen if text >= 300 and abs(seen - 1) > doubt + _EXACT_TOLERANCE else 1.0
    trust = _PRIOR_DOUBT**2 / (_PRIOR_DOUBT**2 + doubt**2)
    return trust * seen + (1 - trust) * counter.prior_scale
