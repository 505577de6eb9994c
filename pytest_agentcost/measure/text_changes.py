"""What was done to a text, and the lines that show it."""

import re
from collections import Counter

from ..core import masks, volatile
from ..counting import spans

_A_GOOD_PART, _NEARLY_ALL = 0.25, 0.9  # of the growth, for one kind of text to be named as a cause, or as the only one
_LEAST_REPEATED = 40  # characters
_CONTEXT, _ONE_LINE = 30, 160  # characters
_TIME = re.compile(volatile.ANY_TIME)
_DAY = re.compile(rf"{volatile.DATE}|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]{{0,3}}day)?\b")
# Each with the characters that it is made of.
_WASTE = {
    "now holds signed links": re.compile(r"(?i)\?[^\s\"]{0,2000}?(?:signature|token|sig)=[^\s\"]{24,}"),
    "now holds base64": re.compile(r"[A-Za-z0-9+/_-]{200,}"),
    "now holds \\u escapes": re.compile(r"\\u[0-9a-fA-F]{4}"),
    "now holds HTML": re.compile(r"</?[a-z][a-z0-9]*(?:\s[^<>]{0,300})?>"),
    "is now indented": re.compile(r"\n[ \t]+|[ \t]{3,}"),
}


def what_happened(old: str, new: str, tokens: float) -> str:
    """As the end of a sentence about the text."""
    old, new = masks.filled(old), masks.filled(new)
    growth = len(new) - len(old)
    if growth <= 0 or tokens <= 0:
        return "grew" if tokens > 0 else "shrank" if growth < 0 and tokens < 0 else "was reworded"
    if len(old) >= _LEAST_REPEATED and new.count(old) > 1:
        return "is repeated"
    if "".join(old.split()) == "".join(new.split()):
        return "is now indented"
    for happened, pattern in _WASTE.items():
        share = (sum(map(len, pattern.findall(new))) - sum(map(len, pattern.findall(old)))) / growth
        if share >= _A_GOOD_PART and not _has_as_much(pattern, old, new):
            return happened if share >= _NEARLY_ALL else f"grew, and {happened}"
    return "grew"


def _has_as_much(pattern: re.Pattern[str], old: str, new: str) -> bool:
    """For its length. More of the same is only growth."""
    then, now = (sum(map(len, pattern.findall(text))) / (len(text) or 1) for text in (old, new))
    return then >= now * _NEARLY_ALL


def added_value(old: str, new: str) -> str | None:
    """ "a clock" or "an id", if that is about all that was added."""
    gone, added = spans.differing(old, new)
    if len(added) > _ONE_LINE or volatile.neutral(added).count("\0") <= volatile.neutral(gone).count("\0"):
        return None
    if "\0" in volatile.neutral(gone) and len(gone.split()) == len(added.split()):  # one that was there is longer
        return None
    is_only_a_date = "\0" not in volatile.neutral(_DAY.sub("", added))  # which stays the same from run to run
    return None if is_only_a_date else kind_of_value(added)


def kind_of_value(text: str) -> str:
    return "a clock" if _TIME.search(re.sub(volatile.UUID, "", text)) else "an id"


def changed_lines(old: str, new: str) -> list[str]:
    """Those that only one text has. A long line that was only edited is cut to the edit."""
    gone, added = _only_in(old, new), _only_in(new, old)
    if len(gone) == len(added):
        cut = [_to_the_edit(*pair) for pair in zip(gone, added, strict=True)]
        gone, added = [was for was, _ in cut], [now for _, now in cut]
    return [*(f"-{line}" for line in gone), *(f"+{line}" for line in added)]


def _only_in(text: str, other: str) -> list[str]:
    spare, lines = Counter(other.splitlines()), []
    for line in text.splitlines():
        spare[line] -= 1
        if spare[line] < 0 and line.strip():
            lines.append(line)
    return lines


def _to_the_edit(old: str, new: str) -> tuple[str, str]:
    if max(len(old), len(new)) <= _ONE_LINE:
        return old, new
    shared = spans.common_prefix(old, new)
    start, tail = (
        max(0, shared - _CONTEXT),
        max(0, spans.common_prefix(old[shared:][::-1], new[shared:][::-1]) - _CONTEXT),
    )
    was, now = ("…" * bool(start) + line[start : len(line) - tail] + "…" * bool(tail) for line in (old, new))
    return was, now
