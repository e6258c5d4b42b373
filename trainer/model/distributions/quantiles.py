"""A distribution that is given by some quantiles, and is a piece of a normal between each two."""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

TAILS = (1e-8, 1e-5, 0.0005, 0.005, 0.025, 0.05, 0.1, 0.25)
LEVELS = (*TAILS, 0.5, *(1 - tail for tail in reversed(TAILS)))
NAMES = tuple(f"quantile {level:.8g}" for level in LEVELS)
"""What a cell's numbers call them. Stored models depend on these."""
SCORES = tuple(map(NormalDist().inv_cdf, LEVELS))


def along(x: Any, starts: Sequence[Any], ends: Sequence[Any], where: Callable[..., Any]) -> Any:
    """The value and the slope of the broken line that takes `starts` to `ends`, and runs on."""
    start, end, slope = starts[0], ends[0], (ends[1] - ends[0]) / (starts[1] - starts[0])
    for at in range(1, len(starts) - 1):
        own = starts[at], ends[at], (ends[at + 1] - ends[at]) / (starts[at + 1] - starts[at])
        is_past = x > starts[at]
        start, end, slope = (
            where(is_past, *two) for two in zip(own, (start, end, slope), strict=True)
        )
    return end + slope * (x - start), slope
