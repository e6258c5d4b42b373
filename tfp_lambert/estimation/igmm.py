"""Goerg's iterative generalized method of moments."""

import math

import numpy as np
from scipy import optimize

from tfp_lambert.estimation.likelihood import Estimate, Likelihood, invert
from tfp_lambert.estimation.rows import Rows

_TOLERANCE = 1e-7
_SETTLED = 0.02  # loc and scale move only once the shape's step is below this


def match_moments(likelihood: Likelihood, y: np.ndarray, max_iterations: int) -> Estimate:
    """Fit `y`, a sample with a spread near 1, on a base without free parameters.

    Two steps alternate. Newton's method moves the shape until the back-transformed sample has the
    base's skewness or kurtosis; then loc and scale become its mean and standard deviation.
    """
    lowest, highest = likelihood.transform.bounds
    theta = likelihood.starts(Rows.exact(y))[-1]
    failure: str | None = "the moments did not settle; raise the limit on iterations, or use mle"
    for _ in range(max_iterations):
        moments, gradients = _moments(likelihood, y, theta)
        excess, jacobian = _excess(likelihood, moments, gradients[:, 2:])
        if not (np.isfinite(jacobian).all() and jacobian.any()):
            failure = "the sample's moments overflow or vanish; use mle"
            break
        shape = theta[2:]
        if lowest == 0.0:
            step = optimize.nnls(jacobian, jacobian @ shape - excess)[0] - shape
        else:
            step = -excess / jacobian[0]
        size = np.abs(step).max()
        theta = theta.copy()
        theta[2:] += step * min(1.0, (0.05 + 0.5 * np.abs(shape).max()) / max(size, _TOLERANCE))
        if np.abs(theta[2:]).max() > highest:
            failure = "no shape gives the sample the base's moments; try another kind, or mle"
            break
        if size < _SETTLED:
            mean, square = moments[:2] + gradients[:2, 2:] @ step
            variance = (square - mean**2) * len(y) / (len(y) - 1)
            ratio = np.sqrt(variance / likelihood.base.moment(2))
            theta[:2] = theta[0] + theta[1] * mean, theta[1] * ratio
            if max(size, abs(mean), abs(ratio - 1.0)) < _TOLERANCE:
                failure = None
                break
    return Estimate(theta, _covariance(likelihood, y, theta), failure)


def _moments(
    likelihood: Likelihood, y: np.ndarray, theta: np.ndarray, highest: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """The means of `z, z², ...` `[highest]`, and their derivatives in theta `[highest, p]`."""
    sums = np.zeros(highest)
    gradients = np.zeros((highest, len(theta)))
    for chunk in Rows.exact(y).chunks():
        x = (chunk.values - theta[0]) / theta[1]
        inverse = likelihood.transform.inverse(x, theta[2:])
        by_loc = inverse.z_by_x * (-1.0 / theta[1])
        powers = np.ones((highest + 1, len(x)))
        for power in range(highest):
            np.multiply(powers[power], inverse.z, out=powers[power + 1])
        sums += powers[1:].sum(axis=1)
        gradients += powers[:-1] @ np.vstack([by_loc, by_loc * x, inverse.z_by_shape]).T
    return sums / len(y), gradients * np.arange(1, highest + 1)[:, None] / len(y)


def _excess(
    likelihood: Likelihood, moments: np.ndarray, gradients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far the matched standardized moments are above the base's `[k]`, and its Jacobian."""
    raw = np.r_[1.0, moments]
    raw_gradients = np.vstack([np.zeros_like(gradients[0]), gradients])

    def central(order: int, values: np.ndarray) -> np.ndarray:
        weights = [math.comb(order, k) * (-raw[1]) ** (order - k) for k in range(order + 1)]
        return np.array(weights) @ values[: order + 1]

    variance, variance_gradient = central(2, raw), central(2, raw_gradients)
    excess, jacobian = [], []
    for order in likelihood.transform.powers:
        target = likelihood.base.moment(order) / likelihood.base.moment(2) ** (order / 2)
        value = central(order, raw)
        gradient = central(order, raw_gradients) - order * central(order - 1, raw) * gradients[0]
        gradient -= 0.5 * order * value * variance_gradient / variance
        excess.append(value / variance ** (order / 2) - target)
        jacobian.append(gradient / variance ** (order / 2))
    return np.array(excess), np.array(jacobian)


def _covariance(likelihood: Likelihood, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """The sandwich formula for the equations `mean(z^k) = E[Z^k]` that the estimate solves."""
    moments, gradients = _moments(likelihood, y, theta, highest=8)
    orders = np.array([1, 2, *likelihood.transform.powers])
    # A sample understates its high moments, so the base's are used if they exist, unless a
    # tail weight stopped at zero and left the sample unlike the base.
    of_base = np.array([likelihood.base.moment(order) for order in range(1, 2 * orders[-1] + 1)])
    if np.isfinite(of_base).all() and np.all(theta[2:] > likelihood.transform.bounds[0]):
        moments = of_base
    matched = moments[orders - 1]
    meat = moments[orders[:, None] + orders - 1] - np.outer(matched, matched)
    bread = invert(gradients[orders - 1])
    return bread @ meat @ bread.T / len(y)
