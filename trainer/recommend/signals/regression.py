"""The regression of whether a cell is filled on its signals."""

import math

import numpy as np
import scipy.special

_MOST_STEPS, _LEAST_GAIN = 50, 0.01


def regress(
    design: np.ndarray,
    filled: np.ndarray,
    counts: np.ndarray,
    share: float,
    start: np.ndarray,
    precisions: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The least loss and its weights, by Fisher scoring, under a Gaussian prior about `start`.

    The score is a log rate: a cell is filled with the chance `1 - exp(-rate)`. If `share` of the
    filled cells are tested, one that training saw as empty has the odds `share (exp(rate) - 1)`.

    Args:
        design: `[cells, signals]`, whose first signal is 1.
        counts: `[cells]`, how much each counts.
    """

    def at(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        rates = np.exp(np.clip(design @ weights, -30, 5))
        chances = -np.expm1(-rates)
        log_odds, slopes = math.log(share) + rates + np.log(chances), rates / chances
        expected, moved = scipy.special.expit(log_odds), weights - start
        loss = counts @ (np.logaddexp(0, log_odds) - filled * log_odds) + precisions @ moved**2 / 2
        gradient = design.T @ (counts * slopes * (expected - filled)) + precisions * moved
        curvatures = counts * slopes**2 * expected * (1 - expected)
        return loss, gradient, (design.T * curvatures) @ design + np.diag(precisions)

    weights = start.copy()
    if filled.any():
        expected = scipy.special.logsumexp(design @ start, b=counts)
        weights[0] += math.log(counts @ filled / share) - expected
    loss, gradient, information = at(weights)
    step = np.linalg.solve(information, gradient)
    for _ in range(_MOST_STEPS):
        if step @ gradient < _LEAST_GAIN:
            break
        if (tried := at(weights - step))[0] < loss:
            weights, (loss, gradient, information) = weights - step, tried
            step = np.linalg.solve(information, gradient)
        else:
            step /= 2
    return loss, weights
