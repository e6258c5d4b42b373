"""What a table says, before training, about the model that suits it."""

import dataclasses

import numpy as np

from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.likelihoods.base import Constants, log_expected

# Added to a key's filled cells, so that one seen once, or never, is not taken for a sure rarity.
PSEUDOCELLS = 5

_SAMPLED_VALUES = 2**20
_LARGE_TABLE = 10**6


def is_whole(counts: Counts) -> bool:
    """Whether every value, held out or not, is a whole number."""
    everything = dataclasses.replace(counts, selection=None)
    return not any((cells["value"] % 1).any() for cells in everything.parts())


def sample_values(counts: Counts) -> np.ndarray:
    """The filled cells' values, or about a million of them at even steps."""
    step = 1 + int(counts.marginals[0].cells.sum()) // _SAMPLED_VALUES
    values = np.concatenate([cells["value"][::step].copy() for cells in counts.parts()])
    if not len(values):
        raise InputError("No filled cell is left to train on. Lower --holdout, or give more data.")
    return values


def mean_value(counts: Counts) -> float:
    """Of the filled cells."""
    return float(sample_values(counts).mean())


def smoothed_biases(counts: Counts) -> tuple[Constants, Constants]:
    """Biases whose sum is the log count that independence would give, with `PSEUDOCELLS`."""
    added = PSEUDOCELLS * mean_value(counts)
    rows, columns = log_expected(*(side.sums + added for side in counts.marginals))
    total = counts.marginals[0].sums.sum()
    offset = np.log(total / (total + added * len(rows)) / counts.observed_share) / 2
    return {"bias": rows + offset}, {"bias": columns + offset}


def epochs_for(counts: Counts, usual: int) -> int:
    """A large table needs fewer passes, as its busier side settles within the first."""
    filled = max(1.0, counts.marginals[0].cells.sum())
    return round(usual * np.clip(np.sqrt(_LARGE_TABLE / filled), 3 / 8, 1))


def noise_precision(counts: Counts) -> float:
    """The `prior`, at a `prior_power` of 1/2, that shrinks a factor of pure noise to zero.

    A factor survives if its singular value in `(filled - expected) / (n_i n_j)^(1/4)` exceeds the
    precision's multiple of `√n`. Noise alone gives about `√q + 1/√q`, where `q = Σ√n_i / Σ√n_j`.
    """
    rows, columns = (np.maximum(side.cells, 1) for side in counts.marginals)
    ratio = np.sqrt(rows).sum() / np.sqrt(columns).sum()
    typical = np.sqrt(np.median(rows) * np.median(columns))
    return float((ratio**0.5 + ratio**-0.5) * np.sqrt(typical))
