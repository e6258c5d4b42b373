"""How well a model predicts filled cells that training did not see.

The `cells` here are records of `trainer.counting.cells.CELL`.
"""

import numpy as np

from trainer.counting.kinds import Kind
from trainer.predict.predictive import Predictive

LEVEL = 0.9
"""The level of the intervals whose coverage is reported by default."""


def has_sizes(kind: Kind, cells: np.ndarray) -> bool:
    """Whether some filled cells can test a prediction of their values. Counts of 1 alone cannot."""
    return bool((cells["value"] != 1).any() if kind.ranked else len(cells))


def log_probs(predictive: Predictive, cells: np.ndarray) -> np.ndarray:
    """The log-probability of each cell's value."""
    batches = predictive.batches(cells["row"], cells["column"])
    return np.concatenate([twin.log_prob(cells["value"][batch]) for batch, twin in batches])


def errors(predictive: Predictive, cells: np.ndarray) -> dict[str, float]:
    """The `rmse` of the predicted means, or nothing if those need not exist."""
    if not predictive.likelihood.has_mean:
        return {}
    batches = predictive.batches(cells["row"], cells["column"])
    means = np.concatenate([twin.mean() for _, twin in batches])
    return {"rmse": float(np.sqrt(np.mean((means - cells["value"]) ** 2)))}
