"""Measures the quantiles of counts about their predictions, by the size of the prediction.

No family with a few parameters describes them. Rare pairs of words have a hard floor and a few
lumps, and common ones a tail that is exponential in the log count.
"""

import numpy as np

from trainer.model.distributions.quantiles import NAMES, TAILS
from trainer.predict.curves import Curves

_CELLS_A_BAND, _MOST_BANDS = 1500, 20
_FEWEST_AT_END = 300
# A quantile is measured if this many cells lie beyond it. Further ones are extrapolated.
_SUPPORT = 40
# The shape of the generalized Pareto tail that does so. Log counts have about 0, an exponential
# tail, but its scale is known only roughly, and too narrow an interval is the worse mistake.
_TAIL_SHAPE = 0.1
# Weighted counts repeat. Each is spread over this much of the log scale, to give it a density.
_BLUR = 0.04
# A lower end falls below a lump if the level is within this share of it. An upper end never does.
_LUMP = 0.45
_LEAST_GAP = 1e-4


def find_quantiles(
    sizes: np.ndarray, counts: np.ndarray, trends: np.ndarray, whole: bool
) -> Curves:
    """Those of `log(counts) - trends`, in bands of `sizes`. All three are `[cells]`."""
    noise = np.random.default_rng(0).random(len(counts))
    residuals = (np.log(counts + noise - 0.5) if whole else np.log(counts) + _BLUR * noise) - trends
    order = np.argsort(sizes, kind="stable")
    bands = {float(np.median(sizes[order[own]])): own for own in reversed(_bands(len(sizes)))}
    knots = sorted(bands)
    members = [order[bands[knot]] for knot in knots]
    # A median that climbs within a band would pass for spread. Taking it off would smear lumps.
    medians = np.array([np.median(residuals[own]) if whole else 0.0 for own in members])
    residuals -= np.interp(sizes, knots, medians)
    found = medians[:, None] + np.array([_quantiles(residuals[own]) for own in members])
    if not whole:
        found[:, : len(TAILS)] -= _LUMP * _BLUR
    return Curves(knots, dict(zip(NAMES, found.T.tolist(), strict=True)))


def free_numbers(cells: int) -> int:
    """About how many numbers `find_quantiles` fits to this many cells."""
    bands = _bands(cells)
    measured = sum(tail * int(bands[0].stop) >= _SUPPORT for tail in TAILS)
    return (len(bands) + 1) // 2 * (3 + 2 * max(measured, 1))


def _bands(count: int) -> list[slice]:
    """Ranks by size. Bands overlap by half, and narrow towards the ends, where sizes thin out."""
    width = min(count, max(_CELLS_A_BAND, count // _MOST_BANDS))
    starts = np.linspace(0, count - width, 1 + round(2 * (count - width) / width)).astype(int)
    bands = [slice(start, start + width) for start in starts]
    while (width := width // 2) >= _FEWEST_AT_END:
        bands += [slice(0, width), slice(count - width, count)]
    return bands


def _quantiles(values: np.ndarray) -> np.ndarray:
    """At `LEVELS`, and strictly rising."""
    median = np.median(values)
    below, above = (_reaches(sign * (values - median)) for sign in (-1, 1))
    return median + np.r_[-below[::-1], 0.0, above]


def _reaches(values: np.ndarray) -> np.ndarray:
    """How far above 0 each of `TAILS` begins, from the nearest."""
    tails = np.array(TAILS[::-1])
    last = min(0.25, _SUPPORT / len(values))
    reaches, rough = (
        np.quantile(values, 1 - np.maximum(tails, own), method="weibull")
        for own in (last, last / 4)
    )
    excess = np.mean(values[values >= reaches[-1]]) - reaches[-1]
    reaches += excess * (np.maximum(last / tails, 1) ** _TAIL_SHAPE - 1) / _TAIL_SHAPE
    # A smooth tail can fall short of a lump that fewer cells show plainly.
    return np.maximum(reaches, rough) + _LEAST_GAP * np.arange(1, len(tails) + 1)
