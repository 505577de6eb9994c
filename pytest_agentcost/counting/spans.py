"""Finds the spans in which two texts differ."""

import re
from collections import Counter
from collections.abc import Sequence

SMALL = 400  # characters; a difference up to this size can do without a tokenizer
_PIECE = re.compile(r"[^\s,]+[\s,]*|[\s,]+")
_CONTEXT = 24


def common_prefix(left: Sequence[object], right: Sequence[object]) -> int:
    """Its length, found by comparing slices, which runs at memory speed."""
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        if left[low:middle] == right[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def differing(old: str, new: str) -> tuple[str, str]:
    """What is gone and what is new, cut where tokens end."""
    start = common_prefix(old, new)
    start = max(old.rfind(" ", max(0, start - _CONTEXT), start), start - _CONTEXT, 0)
    shared_tail = common_prefix(old[start:][::-1], new[start:][::-1])
    space = old.find(" ", len(old) - shared_tail, len(old) - shared_tail + _CONTEXT)
    tail = len(old) - space if space >= 0 else max(0, shared_tail - _CONTEXT)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    if min(len(old), len(new)) > SMALL and abs(len(old) - len(new)) <= SMALL:
        # Perhaps a few scattered edits, such as an id at the top and a timestamp at the bottom.
        pieces = Counter(_PIECE.findall(old))
        pieces.subtract(_PIECE.findall(new))
        gone, added = "".join((+pieces).elements()), "".join((-pieces).elements())
        if len(gone) + len(added) < (len(old) + len(new)) / 10:
            return gone, added
    return old, new


def excerpt(old: str, new: str) -> tuple[str, str]:
    """A short view of each text around their first difference."""
    at = common_prefix(old, new)
    start, end = max(0, at - 30), at + 16
    views = [f"{'…' * (start > 0)}{text[start:end]}{'…' * (len(text) > end)}" for text in (old, new)]
    return views[0], views[1]
