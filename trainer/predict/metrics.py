"""How well a model predicts filled cells that training did not see."""

import numpy as np

from trainer.predict.predictive import Predictive

LEVEL = 0.9


def log_probs(predictive: Predictive, cells: np.ndarray) -> np.ndarray:
    """The log-probability of each of some `trainer.counting.cells.CELL` records."""
    batches = predictive.batches(cells["row"], cells["column"])
    return np.concatenate([batch.log_prob(cells["value"][part]) for part, batch in batches])


def errors(predictive: Predictive, cells: np.ndarray) -> dict[str, float]:
    """The `rmse` of the predicted means. Only bounded values are sure to have those."""
    if not predictive.likelihood.range:
        return {}
    batches = predictive.batches(cells["row"], cells["column"])
    means = np.concatenate([batch.mean() for _, batch in batches])
    return {"rmse": float(np.sqrt(np.mean((means - cells["value"]) ** 2)))}
