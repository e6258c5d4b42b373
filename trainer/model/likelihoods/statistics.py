"""What the counts say, before training, about the model that suits them."""

import numpy as np

from trainer.counting.counts import Counts

# Added to a key's filled cells, so that one seen once, or never, is not taken for a sure rarity.
PSEUDOCELLS = 5

_SAMPLED_VALUES = 2**20
_LARGE_TABLE = 10**6  # the filled cells above which a table gets fewer epochs


def log_expected(
    row_sums: np.ndarray, column_sums: np.ndarray, smoothing: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Split the log count that independence would give into a row's term and a column's.

    Args:
        row_sums: the `[rows]` marginal counts.
        column_sums: the `[columns]` marginal counts.
        smoothing: the power to which the columns' marginals are raised.

    Returns:
        The `[rows]` terms and the `[columns]` terms.
    """
    rows = _without_zeros(row_sums)
    columns = _without_zeros(column_sums) ** smoothing
    half_log_total = np.log(rows.sum()) / 2
    return np.log(rows) - half_log_total, np.log(columns / columns.sum()) + half_log_total


def _without_zeros(sums: np.ndarray) -> np.ndarray:
    """A key without cells, as a hold-out can leave, counts as half the rarest one."""
    return np.where(sums > 0, sums, sums[sums > 0].min() / 2)


def is_whole(counts: Counts) -> bool:
    """Whether every value, held out or not, is a whole number."""
    everything = counts.whole()
    return not any((cells["value"] % 1).any() for cells in everything.parts())


def distinct_values(counts: Counts) -> np.ndarray:
    """The distinct values of all cells, held out or not, in rising order."""
    everything = counts.whole()
    return np.unique(np.concatenate([np.unique(cells["value"]) for cells in everything.parts()]))


def largest_value(counts: Counts) -> float:
    """The largest value of the cells that are not held out."""
    return float(max(cells["value"].max(initial=-np.inf) for cells in counts.parts()))


def sample_values(counts: Counts) -> np.ndarray:
    """The filled cells' values, or about a million of them at even steps."""
    step = 1 + counts.filled // _SAMPLED_VALUES
    return np.concatenate([cells["value"][::step].copy() for cells in counts.parts()])


def mean_value(counts: Counts) -> float:
    """The mean value of the filled cells."""
    return float(sample_values(counts).mean())


def epochs_for(counts: Counts, usual: int) -> int:
    """A large table needs fewer passes, as its busier side settles within the first."""
    factor = np.sqrt(_LARGE_TABLE / max(1, counts.filled))
    return round(usual * np.clip(factor, 3 / 8, 1))


def noise_precision(counts: Counts) -> float:
    """The `prior`, at a `prior_power` of 1/2, that shrinks a factor of pure noise to zero.

    A factor survives if its singular value in `(filled - expected) / (n_i n_j)^(1/4)` exceeds the
    precision's multiple of `√n`. Noise alone gives about `√q + 1/√q`, where `q = Σ√n_i / Σ√n_j`.
    """
    rows, columns = (np.maximum(side.cells, 1) for side in counts.marginals)
    ratio = np.sqrt(rows).sum() / np.sqrt(columns).sum()
    typical = np.sqrt(np.median(rows) * np.median(columns))
    return float((ratio**0.5 + ratio**-0.5) * np.sqrt(typical))
