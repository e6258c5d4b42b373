"""Which links suit a table of real values, as far as can be told without training."""

import numpy as np

from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.model.likelihoods.statistics import sample_values

_MOST_CELLS = 100_000
# Fewer distinct positive values say nothing of how effects combine.
_FEWEST_VALUES = 10
# Where the logarithms deviate by less, they lie on a straight line to within 2% of their spread.
_LEAST_LOG_DEVIATION = 0.025
_SWEEPS = 4
# A key's effect is shrunk as if it had this many more cells, which all say that it has none.
_PSEUDOCELLS = 1.0
# In nats a cell. Logarithms that are so much worse without factors get no trial.
_HOPELESS_LAG = 0.05


def check_log_link(counts: Counts) -> None:
    """Raises `InputError` if a value has no place under the log link."""
    least = counts.least_value
    if least < 0:
        raise InputError(
            f"--link log needs values of 0 or more, and the table has {least:g}. Give --link "
            "identity or, if that stands for a missing value, leave such cells empty."
        )
    values = sample_values(counts)
    if len(np.unique(values[values > 0])) < 2:
        raise InputError("--link log needs different values above 0. Give --link identity.")


def candidate_links(counts: Counts) -> list[str]:
    """The links that are worth a trial, the more promising first."""
    if counts.least_value < 0:
        return ["identity"]
    cells = counts.sample_cells(_MOST_CELLS)
    cells = cells[cells["value"] > 0]
    values = cells["value"].astype(np.float64)
    if len(np.unique(values)) < _FEWEST_VALUES or np.log(values).std() < _LEAST_LOG_DEVIATION:
        return ["identity"]

    logs = np.log(values)
    leads = _left_out_log_probs(cells, logs) - logs - _left_out_log_probs(cells, values)
    standard_error = leads.std() / np.sqrt(len(leads))
    if leads.mean() > standard_error:
        return ["log", "identity"]  # factors may yet find a product with additive noise
    if leads.mean() + 3 * standard_error < -_HOPELESS_LAG:
        return ["identity"]
    return ["identity", "log"]


def _left_out_log_probs(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's log density under a row's effect plus a column's, both fitted without it.

    The errors are taken for Laplace's, so that no single one decides.
    """
    residuals = values - values.mean()
    sides = [cells["row"], cells["column"]]
    sizes = [np.bincount(keys)[keys] + _PSEUDOCELLS for keys in sides]
    effects = [np.zeros(len(values)) for _ in sides]
    for _ in range(_SWEEPS):
        for side, keys in enumerate(sides):
            residuals += effects[side]
            effects[side] = np.bincount(keys, residuals)[keys] / sizes[side]
            residuals -= effects[side]

    # A cell's share in its own fit is about its share in its row's, and of the rest its column's.
    errors = residuals / (1 - 1 / sizes[0]) / (1 - 1 / sizes[1])
    errors = abs(errors - np.median(errors))
    return -np.log(2 * errors.mean()) - errors / errors.mean()
