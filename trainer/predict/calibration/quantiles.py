"""Measures the quantiles of counts about their predictions, by the size of the prediction.

No family with a few parameters describes them. Rare pairs of words have a hard floor and a few
lumps (values that many cells share), and common ones a tail that is exponential in the log count.
"""

from typing import Any

import numpy as np

from trainer.model.distributions.quantiles import NAMES, TAILS
from trainer.predict.state import Curves

# A band of sizes has at least this many cells, and at least this fraction of all.
_CELLS_PER_BAND = 1500
_MOST_BANDS = 20
# The narrowest of the bands at the two ends has at least this many cells.
_FEWEST_AT_END = 300
# A quantile is measured if this many cells lie beyond it. Further ones are extrapolated.
_SUPPORT = 40
# The shape of the generalized Pareto tail that does so. Log counts have about 0, an exponential
# tail, but its scale is known only roughly, and too narrow an interval is the worse mistake.
_TAIL_SHAPE = 0.1
# Weighted counts repeat. Each is spread over this much of the log scale, to give it a density.
_JITTER = 0.04
# A lower end falls below a lump if the level is within this share of it. An upper end never does.
_LUMP_SHARE = 0.45
# Neighbouring quantiles are at least this far apart, so that the density is finite.
_LEAST_GAP = 1e-4


def find_quantiles(
    sizes: np.ndarray, counts: np.ndarray, trends: np.ndarray, whole: bool, spreads: Any = 1.0
) -> Curves:
    """The quantiles of `log(counts) - trends`, in bands of `sizes`.

    Args:
        sizes: `[cells]`, those of the predictions.
        counts: `[cells]`, all above 0.
        trends: `[cells]`, the log counts from which the quantiles are measured.
        whole: whether the counts are whole, and not weighted.
        spreads: `[cells]` factors by which predictions will stretch the quantiles about the median.

    Returns:
        A curve for each of `NAMES`, with a knot at each band's median size.
    """
    noise = np.random.default_rng(0).random(len(counts))
    knots, bands = _bands_by_size(sizes)
    if whole:
        residuals = np.log(counts + noise - 0.5) - trends
    else:
        residuals = np.log(counts) + _JITTER * noise - trends
    medians = np.array([np.median(residuals[band]) for band in bands])
    centres = np.interp(sizes, knots, medians)
    deviations = (residuals - centres) / spreads
    if whole:
        # A median that climbs within a band would pass for spread.
        quantiles = medians[:, None] + _quantiles_by_band(deviations, bands)
    else:
        # Leaving out the medians would smear the lumps of weighted counts.
        quantiles = _quantiles_by_band(centres + deviations, bands)
        quantiles[:, : len(TAILS)] -= _LUMP_SHARE * _JITTER
    return Curves(knots, dict(zip(NAMES, quantiles.T.tolist(), strict=True)))


def free_parameters(cells: int) -> int:
    """About how many parameters `find_quantiles` fits to this many cells."""
    bands = _bands_of_ranks(cells)
    independent_bands = (len(bands) + 1) // 2  # they overlap by half
    band_width = int(bands[0].stop)
    measured_tails = sum(tail * band_width >= _SUPPORT for tail in TAILS)
    # The median, and on each side the measured quantiles and the scale of the tail.
    per_band = 1 + 2 * (max(measured_tails, 1) + 1)
    return independent_bands * per_band


def _bands_by_size(sizes: np.ndarray) -> tuple[list[float], list[np.ndarray]]:
    """The bands' rising median sizes, and the indices of the cells in each."""
    order = np.argsort(sizes, kind="stable")
    bands_by_median: dict[float, np.ndarray] = {}
    for ranks in _bands_of_ranks(len(sizes)):
        band = order[ranks]
        bands_by_median.setdefault(float(np.median(sizes[band])), band)
    knots = sorted(bands_by_median)
    return knots, [bands_by_median[knot] for knot in knots]


def _bands_of_ranks(count: int) -> list[slice]:
    """Bands that overlap by half, and then narrower ones at the ends, where sizes thin out."""
    width = min(count, max(_CELLS_PER_BAND, count // _MOST_BANDS))
    last_start = count - width
    band_count = 1 + round(2 * last_start / width)
    starts = np.linspace(0, last_start, band_count).astype(int)
    bands = [slice(start, start + width) for start in starts]

    end_width = width // 2
    while end_width >= _FEWEST_AT_END:
        bands += [slice(0, end_width), slice(count - end_width, count)]
        end_width //= 2
    return bands


def _quantiles_by_band(residuals: np.ndarray, bands: list[np.ndarray]) -> np.ndarray:
    """The `[bands, levels]` quantiles at `LEVELS`. In each band they rise strictly."""
    quantiles = []
    for band in bands:
        values = residuals[band]
        median = np.median(values)
        below = _upper_quantiles(median - values)
        above = _upper_quantiles(values - median)
        quantiles.append(median + np.concatenate([-below[::-1], [0.0], above]))
    return np.array(quantiles)


def _upper_quantiles(values: np.ndarray) -> np.ndarray:
    """The rising quantiles that have each of `TAILS` above them, of values whose median is 0."""
    tails = np.array(TAILS[::-1])
    least_measured_tail = min(0.25, _SUPPORT / len(values))

    def measure(least_tail: float) -> np.ndarray:
        return np.quantile(values, 1 - np.maximum(tails, least_tail), method="weibull")

    measured = measure(least_measured_tail)
    threshold = measured[-1]
    mean_excess = np.mean(values[values >= threshold]) - threshold
    rarity = np.maximum(least_measured_tail / tails, 1)  # 1 for a quantile that is measured
    extrapolated = measured + mean_excess * (rarity**_TAIL_SHAPE - 1) / _TAIL_SHAPE

    # A smooth tail can fall short of a lump that fewer cells show plainly.
    roughly_measured = measure(least_measured_tail / 4)
    gaps = _LEAST_GAP * np.arange(1, len(tails) + 1)
    return np.maximum(extrapolated, roughly_measured) + gaps
