"""Instructions that number the steps. They break each conversation's cache, but every run sends the same ones."""

import re

from ..measure.cache import Cached, CacheModel, at_hit_rate
from ..measure.run import Run
from ..measure.sizing import SizedPrompt

_SMALL_NUMBER = re.compile(r"(?<!\d)(?<!\d[.:])\d\d?(?![.:]?\d)")


def steady_caching(run: Run, hit_rate: float) -> list[Cached]:
    """The steady state takes such instructions to be cold, which would overstate what fixing them saves."""
    prompts, model = run.sized_prompts, CacheModel(run.caching.floors)
    figures = run.caching.steady(hit_rate)
    for at, parent in enumerate(run.caching.parents):
        if parent is not None and _counts_on(prompts[parent], prompts[at]):
            warm = at_hit_rate(Cached(_warm_tokens(prompts[at], model)), prompts[at], hit_rate).read
            read, write, long_write = figures[at]
            more = max(0, warm - read)
            figures[at] = Cached(read + more, max(0, write - more), max(0, long_write - more))
    return figures


def _counts_on(before: SizedPrompt, after: SizedPrompt) -> bool:
    length = after.prefix_length
    pairs = zip(before.blocks[:length], after.blocks[:length], strict=False)
    changed = [(was.text, now.text) for was, now in pairs if was.key != now.key]
    return bool(changed) and all(
        was != now and _SMALL_NUMBER.sub("", was) == _SMALL_NUMBER.sub("", now) for was, now in changed
    )


def _warm_tokens(sized: SizedPrompt, model: CacheModel) -> int:
    stable = sized.stable_size()
    if sized.policy == "automatic":
        return model.automatic_read(sized, stable)
    marked = (sized.ends[mark] for mark, _ in sized.marks)
    return round(max((end for end in marked if model.floor(sized) <= end <= stable), default=0))
