"""Edits to a run's cache breakpoints, and what to do about each cache fault."""

from ..core.messages import ONE_HOUR
from ..measure.edits import CLEARED, TRIMMED
from ..measure.findings import LONG_LIFETIME, PREFIX_CHANGES, UNDER_FLOOR, UNREAD_WRITE, VOLATILE
from ..measure.run import Run
from ..measure.sizing import SizedPrompt
from ..measure.step_pairs import StepPairs
from .causes import Cause, new_findings
from .summary import RunSummary

_LATEST = "latest message"
_KEEP_THE_PREFIX = "trim in large, rare batches, so that the steps between them keep their cached prefix"
_REMEDIES_BY_EDIT = {
    "was added to": "move it after the last cache breakpoint, or leave it out",
    "tool definitions reordered": "send the tools in one fixed order",
    "the keys of": "send earlier tool calls back exactly as they came",
    "request settings": "keep this setting the same in every step and every run",
    TRIMMED: _KEEP_THE_PREFIX,
    CLEARED: _KEEP_THE_PREFIX,
}
REMEDIES = {
    UNDER_FLOOR: "bring the cached part over the floor, or use a model with a lower one",
    PREFIX_CHANGES: "only append to a request, and put what changes after the last cache breakpoint",
    VOLATILE: _REMEDIES_BY_EDIT["was added to"],
    UNREAD_WRITE: "set a breakpoint only where a later step will read up to it",
}


def remedy_for(edit: str) -> str:
    return next((remedy for words, remedy in _REMEDIES_BY_EDIT.items() if words in edit), "")


def breakpoint_edits(today: Run, recorded: Run, steps: StepPairs) -> list[Cause]:
    """Not yet priced."""
    now = [today.sized_prompts[at] for at, _ in steps.pairs]
    then = [recorded.sized_prompts[at] for _, at in steps.pairs]
    if {sized.policy for sized in now} != {sized.policy for sized in then}:  # the model's doing
        return []
    return [*_moves(_places(then), _places(now)), *_lifetimes(_lives_long(then), _lives_long(now))]


def named_edits(then: list[str], now: list[str]) -> list[Cause]:
    """As `breakpoint_edits`, from the places that two summaries name."""
    places = ([place for place in named if place != LONG_LIFETIME] for named in (then, now))
    return [*_moves(*places), *_lifetimes(LONG_LIFETIME in then, LONG_LIFETIME in now)]


def new_fault(before: RunSummary, after: RunSummary) -> tuple[str, str]:
    """Its message and its remedy; empty if the requests show none that the baseline's did not."""
    found = new_findings(before, after, (PREFIX_CHANGES, VOLATILE, UNDER_FLOOR, UNREAD_WRITE))
    return next(((message, REMEDIES[kind]) for kind, message in found.items()), ("", ""))


def _moves(then: list[str], now: list[str]) -> list[Cause]:
    removed = " and the ".join(place for place in then if place not in now)
    added = " and the ".join(place for place in now if place not in then)
    if removed and added:
        return [
            Cause(f"the cache breakpoint moved from the {removed} to the {added}", None, None, remedy="move it back")
        ]
    if removed:
        what = f"the cache breakpoint (cache_control) on the {removed} was removed"
        return [Cause(what, None, None, remedy="put it back")]
    remedy = REMEDIES[UNREAD_WRITE]
    return [Cause(f"a cache breakpoint was added on the {added}", None, None, remedy=remedy)] if added else []


def _lifetimes(then: bool, now: bool) -> list[Cause]:
    if now and not then:
        remedy = "use the default lifetime, unless calls come further apart than it lasts"
        return [Cause("cache writes now have the longer, dearer lifetime", None, None, remedy=remedy)]
    return [Cause("cache writes now have the default lifetime", None, None)] if then and not now else []


def _lives_long(steps: list[SizedPrompt]) -> bool:
    return any(lifetime >= ONE_HOUR for sized in steps for _, lifetime in sized.marks)


def _places(steps: list[SizedPrompt]) -> list[str]:
    """In an opening request the first message is the latest too, so later ones decide if there are any."""
    later = [sized for sized in steps if any(block.source == "assistant" for block in sized.blocks)]
    found = (
        _place(sized, mark)
        for sized in steps
        for mark, _ in sized.marks
        if sized in later or not later or mark <= sized.prefix_length
    )
    return list(dict.fromkeys(found))


def _place(sized: SizedPrompt, mark: int) -> str:
    if mark <= sized.prefix_length:
        return sized.blocks[mark - 1].source
    if mark == len(sized.blocks):
        return _LATEST
    return "earlier turns" if any(block.source == "assistant" for block in sized.blocks[:mark]) else "first message"
