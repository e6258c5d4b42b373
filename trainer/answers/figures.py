"""How well the predictive distribution describes filled cells that training did not see."""

import numpy as np

from trainer.answers.mixture import is_whole
from trainer.answers.predictive import Predictive, prob_nonzero, tails


def log_probs(predictive: Predictive, cells: np.ndarray) -> np.ndarray:
    """The log-probability of each of some `trainer.counting.cells.CELL` records."""
    batches = predictive.batches(cells["row"], cells["column"])
    return np.concatenate([batch.log_prob(cells["value"][part]).numpy() for part, batch in batches])


def coverage(predictive: Predictive, cells: np.ndarray, level: float) -> float:
    """The share of the cells inside their central intervals.

    A count's interval is the one given that it is not zero: nearly every plain one is `[0, 0]`.
    A whole number on an interval's end counts in part, by the part of its probability that the
    interval needs. So a true model scores `level` however coarse the counts are.
    """
    lower, upper = tails(level)
    covered = 0.0
    for part, batch in predictive.batches(cells["row"], cells["column"]):
        values = cells["value"][part]
        whole = is_whole(batch)
        ends = np.stack([np.ceil(values) - 1, np.ceil(values)]) if whole else values[None]
        above = 1 - batch.cdf(ends).numpy()
        if predictive.kind != "real":
            above /= np.maximum(prob_nonzero(batch), np.finfo(float).tiny)
        start, end = 1 - above[0], 1 - above[-1]
        inside = np.clip(end, lower, upper) - np.clip(start, lower, upper)
        on_point = ((lower <= end) & (end <= upper)).astype(float)
        covered += np.divide(inside, end - start, out=on_point, where=end > start).sum()
    return float(covered / len(cells))
