"""Student's t distribution, for whole degrees of freedom."""

import math
from functools import cache

_HALVINGS = 40


@cache
def critical_value(chance: float, freedom: int) -> float:
    """The t that is exceeded with this chance."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        angle = (low + high) / 2
        low, high = (angle, high) if _share_within(angle, freedom) < 1 - 2 * chance else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _share_within(angle: float, freedom: int) -> float:
    """P(|T| < t), where tan(angle) = t / sqrt(freedom). Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    term, series = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if is_odd else series
