"""What the counts say, before training, about the model that suits it."""

import numpy as np

from trainer.counting.counts import Counts

# Added to a key's filled cells, so that one seen once, or never, is not taken for a sure rarity.
PSEUDOCELLS = 5

_SAMPLED_VALUES = 2**20
_LARGE_TABLE = 10**6


def log_expected(
    row_sums: np.ndarray, column_sums: np.ndarray, smoothing: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """A row's and a column's number, whose sum is the log count that independence would give."""
    # A key without cells, as a hold-out can leave, counts as half the rarest one.
    rows, columns = (np.where(x > 0, x, x[x > 0].min() / 2) for x in (row_sums, column_sums))
    half, smoothed = np.log(rows.sum()) / 2, columns**smoothing
    return np.log(rows) - half, np.log(smoothed / smoothed.sum()) + half


def is_whole(counts: Counts) -> bool:
    """Whether every value, held out or not, is a whole number."""
    everything = counts.whole()
    return not any((cells["value"] % 1).any() for cells in everything.parts())


def distinct_values(counts: Counts) -> np.ndarray:
    """Those of all cells, held out or not, in rising order."""
    everything = counts.whole()
    return np.unique(np.concatenate([np.unique(cells["value"]) for cells in everything.parts()]))


def sample_values(counts: Counts) -> np.ndarray:
    """The filled cells' values, or about a million of them at even steps."""
    step = 1 + counts.filled // _SAMPLED_VALUES
    return np.concatenate([cells["value"][::step].copy() for cells in counts.parts()])


def mean_value(counts: Counts) -> float:
    """Of the filled cells."""
    return float(sample_values(counts).mean())


def epochs_for(counts: Counts, usual: int) -> int:
    """A large table needs fewer passes, as its busier side settles within the first."""
    return round(usual * np.clip(np.sqrt(_LARGE_TABLE / max(1, counts.filled)), 3 / 8, 1))


def noise_precision(counts: Counts) -> float:
    """The `prior`, at a `prior_power` of 1/2, that shrinks a factor of pure noise to zero.

    A factor survives if its singular value in `(filled - expected) / (n_i n_j)^(1/4)` exceeds the
    precision's multiple of `√n`. Noise alone gives about `√q + 1/√q`, where `q = Σ√n_i / Σ√n_j`.
    """
    rows, columns = (np.maximum(side.cells, 1) for side in counts.marginals)
    ratio = np.sqrt(rows).sum() / np.sqrt(columns).sum()
    typical = np.sqrt(np.median(rows) * np.median(columns))
    return float((ratio**0.5 + ratio**-0.5) * np.sqrt(typical))
