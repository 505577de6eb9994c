"""How figures and names are written, everywhere."""

import re
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SOURCE_LABELS = {
    "instructions": "instructions (system prompt)",
    "tools": "tool definitions",
    "user": "user messages",
    "assistant": "assistant turns",
    "provider": "input added by the provider",
}
_CACHING_LABELS = {
    "no_cache": "no cache",
    "prefix_only": "prefix only",
    "advancing": "advancing breakpoint",
    "best": "best placement",
}


def plain(text: object) -> str:
    """Users' text on one line, with terminal escapes and direction overrides spelt out."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def dollars(amount: float | None, *, signed: bool = False) -> str:
    if amount is None:
        return "no price"
    size = abs(amount)
    places = 2 if size >= 1 or size < 5e-7 else 4 if size >= 0.001 else 6
    sign = "-" if amount <= -5e-7 else "+" if signed else ""
    return f"{sign}${size:,.{places}f}"


def tokens(count: int, estimated: bool = False) -> str:
    return f"{'~' if estimated else ''}{count:,}"


def change(before: float, after: float) -> str:
    return f"{after / before - 1:+.1%}" if before else "from nothing"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def source_label(source: str) -> str:
    if source.startswith("tool:"):
        return f"result of `{source.removeprefix('tool:')}`"
    return _SOURCE_LABELS.get(source, source)


def scope_label(name: str) -> str:
    return f"scope `{name}`"


def caching_costs(options: dict[str, float]) -> str:
    plain_cost = options["no_cache"]
    return ", ".join(
        f"{label} {dollars(options[name])}"
        + (f" ({change(plain_cost, options[name])})" if name != "no_cache" and plain_cost > 0 else "")
        for name, label in _CACHING_LABELS.items()
    )
