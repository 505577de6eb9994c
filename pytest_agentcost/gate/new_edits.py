"""Leaves out the edits since the recording that the baseline has accepted. It holds only totals by source."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

from ..core.formatting import source_label
from ..measure.edits import Edit
from .causes import NOISE_TOKENS, rate_of
from .summary import RunSummary

_SLACK = 0.1  # an entry may have been counted with another tokenizer
_MOST_COMBINED = 10  # edits of one source, of which every choice is tried
_PLAIN_DEEDS = ("grew", "shrank", "reworded")  # as true of a part of an edit as of the whole


def since_the_baseline(found: list[Edit], recorded: RunSummary, before: RunSummary, after: RunSummary) -> list[Edit]:
    """Of edits that are worth their tokens."""
    by_source: dict[str, list[Edit]] = defaultdict(list)
    for edit in found:
        by_source[edit.source].append(edit)
    moved: dict[str, tuple[int, int]] = {}
    accepted_deeds: set[str] = set()
    for source in dict.fromkeys([*by_source, *before.sources]):
        accepted = before.sources.get(source, 0) - recorded.sources.get(source, 0)
        change = after.sources.get(source, 0) - before.sources.get(source, 0)
        if abs(change) > _slack(accepted) / 2:
            moved[source] = accepted, change
        elif abs(accepted) > NOISE_TOKENS:
            accepted_deeds |= {edit.deed for edit in by_source[source]}
    left = []
    for source, (accepted, change) in moved.items():
        fresh = [edit for edit in by_source[source] if edit.deed not in accepted_deeds]
        if abs(accepted) <= NOISE_TOKENS:
            left += by_source[source]
        else:
            left += _worth(change, fresh, _slack(accepted)) or _in_part(source, change, fresh, after)
    return left


def _slack(accepted: int) -> float:
    return max(NOISE_TOKENS, abs(accepted) * _SLACK)


def _worth(change: int, found: list[Edit], slack: float) -> list[Edit]:
    """The edits that together make up a change, if some do."""
    largest = sorted(found, key=lambda edit: -abs(edit.tokens))[:_MOST_COMBINED]
    choices = [chosen for size in range(len(largest) + 1) for chosen in combinations(largest, size)]
    best = min(choices, key=lambda chosen: abs(change - sum(edit.tokens for edit in chosen)))
    return list(best) if abs(change - sum(edit.tokens for edit in best)) <= slack else []


def _in_part(source: str, change: int, found: list[Edit], after: RunSummary) -> list[Edit]:
    """Where a text has been edited again, or back towards the recording."""
    rest = sum(edit.tokens for edit in found)
    deed = f"{source_label(source)} {'grew' if change > 0 else 'shrank'}"
    if rest * change <= 0:
        return [Edit(deed, source, 0, tokens=change, cost=change * (rate_of(after, "input") or 0))]
    return [
        replace(
            edit,
            deed=edit.deed if source == "tools" or edit.deed.endswith(_PLAIN_DEEDS) else deed,
            tokens=edit.tokens * change / rest,
            cost=edit.cost * change / rest,
        )
        for edit in found
    ]
