"""The regression of whether a cell is filled on its signals."""

import math

import numpy as np
import scipy.special

from trainer.recommend import newton

_MOST_STEPS = 50
# The search ends when a step promises to lower the loss by less than this.
_LEAST_GAIN = 0.01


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

    def evaluate(weights: np.ndarray) -> tuple[float, newton.Derivatives]:
        rates = np.exp(np.clip(design @ weights, -30, 5))
        probabilities = -np.expm1(-rates)
        log_odds = math.log(share) + rates + np.log(probabilities)
        offsets = weights - prior_means
        loss = case_weights @ (np.logaddexp(0, log_odds) - filled * log_odds)
        loss += prior_precisions @ offsets**2 / 2

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            ratios = rates / probabilities  # the derivatives of the log odds in the score
            expected = scipy.special.expit(log_odds)
            gradient = design.T @ (case_weights * ratios * (expected - filled))
            gradient += prior_precisions * offsets
            curvatures = case_weights * ratios**2 * expected * (1 - expected)
            return gradient, (design.T * curvatures) @ design + np.diag(prior_precisions)

        return loss, derivatives

    start = prior_means.copy()
    if filled.any():  # the intercept starts where as many cells are expected as are filled
        log_expected = scipy.special.logsumexp(design @ prior_means, b=case_weights)
        start[0] += math.log(case_weights @ filled / share) - log_expected

    return newton.minimize(evaluate, start, _LEAST_GAIN, _MOST_STEPS)
