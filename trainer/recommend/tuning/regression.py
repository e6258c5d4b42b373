"""The regression of whether a cell is filled on its signals."""

import math
from typing import NamedTuple

import numpy as np
import scipy.special

_MOST_STEPS = 50
# The search ends when a step promises to lower the loss by less than this.
_LEAST_GAIN = 0.01


class _Point(NamedTuple):
    """Some weights, and the loss there with its gradient and its Fisher information."""

    weights: np.ndarray
    loss: float
    gradient: np.ndarray
    information: np.ndarray

    def newton_step(self) -> np.ndarray:
        return np.linalg.solve(self.information, self.gradient)


def regress(
    design: np.ndarray,
    filled: np.ndarray,
    case_weights: np.ndarray,
    share: float,
    prior_means: np.ndarray,
    prior_precisions: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Finds the most probable weights of some signals, by Fisher scoring.

    The score is a log rate: a cell is filled with probability `1 - exp(-rate)`. If `share` of the
    filled cells are tested, one that training saw as empty has the odds `share (exp(rate) - 1)`.

    Args:
        design: `[cells, signals]`, whose first signal is 1.
        filled: `[cells]`, whether each is filled in the test.
        case_weights: `[cells]`, how much each counts.
        share: the probability that a filled cell is in the test.
        prior_means, prior_precisions: `[signals]`, of the weights' Gaussian prior.

    Returns:
        The least loss, and its `[signals]` weights.
    """

    def evaluate(weights: np.ndarray) -> _Point:
        rates = np.exp(np.clip(design @ weights, -30, 5))
        probabilities = -np.expm1(-rates)
        log_odds = math.log(share) + rates + np.log(probabilities)
        derivatives = rates / probabilities  # of the log odds in the score
        expected = scipy.special.expit(log_odds)
        offsets = weights - prior_means

        loss = case_weights @ (np.logaddexp(0, log_odds) - filled * log_odds)
        loss += prior_precisions @ offsets**2 / 2
        gradient = design.T @ (case_weights * derivatives * (expected - filled))
        gradient += prior_precisions * offsets
        curvatures = case_weights * derivatives**2 * expected * (1 - expected)
        information = (design.T * curvatures) @ design + np.diag(prior_precisions)
        return _Point(weights, loss, gradient, information)

    start = prior_means.copy()
    if filled.any():  # the intercept starts where as many cells are expected as are filled
        log_expected = scipy.special.logsumexp(design @ prior_means, b=case_weights)
        start[0] += math.log(case_weights @ filled / share) - log_expected

    best = evaluate(start)
    step = best.newton_step()
    for _ in range(_MOST_STEPS):
        if step @ best.gradient < _LEAST_GAIN:
            break
        candidate = evaluate(best.weights - step)
        if candidate.loss < best.loss:
            best = candidate
            step = best.newton_step()
        else:
            step /= 2
    return best.loss, best.weights
