"""A test of fit that allows for the parameters having been estimated.

Anderson and Darling's statistic is `Σ U_k² / (k (k + 1))`, where `U_k` is the standardized sum of
the kth Legendre polynomial of the values' probabilities. Fitting pulls each `U_k` towards zero, so
the usual tables would hardly ever reject. Here each polynomial loses its regression on the
likelihood's scores. What is left does not depend, to first order, on which estimator was used, and
its covariance gives the statistic's distribution without any simulation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from tfp_lambert.estimation.bases import DF_BOUNDS
from tfp_lambert.estimation.likelihood import Likelihood, chunks

_COMPONENTS = 16  # later ones weigh little, and mostly notice that values were rounded
_ORDERS = np.arange(1, _COMPONENTS + 1)
_GRID, _SPACING = np.linspace(-6.5, 6.5, 801, retstep=True)
_ROOT_WEIGHTS = np.sqrt(np.exp(-0.5 * _GRID**2) * _SPACING / math.sqrt(2.0 * math.pi))


class GoodnessOfFit(NamedTuple):
    """An Anderson-Darling statistic, and its p-value given that the parameters were estimated."""

    statistic: float
    p_value: float


def _components(probabilities: np.ndarray) -> np.ndarray:
    """The orthonormal Legendre polynomials, with Anderson and Darling's weights: `[n, k]`."""
    polynomials = np.polynomial.legendre.legvander(2.0 * probabilities - 1.0, _COMPONENTS)[:, 1:]
    return polynomials * np.sqrt((2 * _ORDERS + 1) / (_ORDERS * (_ORDERS + 1)))


_ON_GRID = _components(special.ndtr(_GRID)) * _ROOT_WEIGHTS[:, None]


def goodness_of_fit(likelihood: Likelihood, y: np.ndarray, theta: np.ndarray) -> GoodnessOfFit:
    """Test whether `y`, `[n]`, comes from the family in which `theta` was estimated from it."""
    # A parameter that stopped at a limit took nothing from the sample's misfit.
    estimated = np.ones(len(likelihood.names), bool)
    estimated[likelihood.shape] = theta[likelihood.shape] > likelihood.transform.bounds[0]
    estimated[likelihood.free] = theta[likelihood.free] < 0.999 * DF_BOUNDS[1]

    scores = likelihood.terms(likelihood.from_normal(_GRID, theta), theta)[1:][estimated].T
    scores = np.where(np.isfinite(scores), scores, 0.0) * _ROOT_WEIGHTS[:, None]
    sizes = np.linalg.norm(scores, axis=0)
    weights = np.linalg.lstsq(scores / sizes, _ON_GRID, rcond=1e-4)[0] / sizes[:, None]
    variances = np.linalg.svd(_ON_GRID - scores @ weights, compute_uv=False) ** 2

    sums = np.zeros(_COMPONENTS)
    for chunk in chunks(y):
        probabilities = likelihood.base.cdf(
            likelihood.to_base(chunk, theta), theta[likelihood.free]
        )
        sums += _components(probabilities).sum(axis=0)
    sums -= likelihood.total(y, theta)[1][estimated] @ weights
    statistic = float(sums @ sums) / len(y)
    return GoodnessOfFit(statistic, _exceeds(variances, statistic))


def _exceeds(weights: np.ndarray, x: float) -> float:
    """`P(Σ weights χ²₁ > x)` by Barndorff-Nielsen's saddlepoint formula, good far into the tail."""
    weights, x = weights / weights.max(), x / weights.max()
    if not x < 1e4:
        return 0.0 if x >= 1e4 else math.nan
    if x < 1e-6:
        return 1.0
    if abs(x - weights.sum()) < 1e-3:  # the formula is 0/0 at the mean
        x = weights.sum() + 1e-3
    saddle = optimize.brentq(
        lambda t: np.sum(weights / (1.0 - 2.0 * t * weights)) - x, -len(weights) / x, 0.5 - 0.25 / x
    )
    rest = 1.0 - 2.0 * saddle * weights
    w = math.copysign(math.sqrt(2.0 * saddle * x + np.log(rest).sum()), saddle)
    v = saddle * math.sqrt(2.0 * np.sum((weights / rest) ** 2))
    return float(special.ndtr(-w - math.log(v / w) / w))
