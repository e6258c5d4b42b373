"""A test of fit that allows for the parameters having been estimated.

Anderson and Darling's statistic is `Σ U_k² / (k (k + 1))`, where `U_k` is the standardized sum of
the kth Legendre polynomial of the values' probabilities. Fitting pulls each `U_k` towards zero, so
the usual tables would hardly ever reject. Here each polynomial loses its regression on the
likelihood's scores. What is left does not depend, to first order, on which estimator was used, and
its covariance gives the statistic's distribution without any simulation.

A count or a censored value gives each polynomial its mean over the probabilities that it spans.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy import optimize, special

from tfp_lambert.estimation.bases import DF_BOUNDS
from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.rows import Rows

_COMPONENTS = 16  # later ones weigh little, and mostly notice that values were rounded
_ORDERS = np.arange(1, _COMPONENTS + 1)
_SCALES = np.sqrt((2 * _ORDERS + 1) / (_ORDERS * (_ORDERS + 1)))
_INTEGRALS = legendre.legint(np.eye(_COMPONENTS + 1))[:, 1:] * _SCALES
_NARROW = 1e-7  # a span of probabilities that is as good as a point
_GRID, _SPACING = np.linspace(-6.5, 6.5, 801, retstep=True)
_ROOT_WEIGHTS = np.sqrt(np.exp(-0.5 * _GRID**2) * _SPACING / math.sqrt(2.0 * math.pi))


class GoodnessOfFit(NamedTuple):
    """An Anderson-Darling statistic, and its p-value given that the parameters were estimated."""

    statistic: float
    p_value: float


def _components(probabilities: np.ndarray) -> np.ndarray:
    """The orthonormal Legendre polynomials, with Anderson and Darling's weights: `[n, k]`."""
    return legendre.legvander(2.0 * probabilities - 1.0, _COMPONENTS)[:, 1:] * _SCALES


_ON_GRID = _components(special.ndtr(_GRID)) * _ROOT_WEIGHTS[:, None]


def _components_between(levels: np.ndarray) -> np.ndarray:
    """The mean of `_components` between `[2, n]` probabilities, which may be equal: `[n, k]`."""
    lower, upper = levels
    components = _components(0.5 * (lower + upper))
    is_wide = upper - lower > _NARROW
    at_ends = legendre.legvander(2.0 * levels[:, is_wide] - 1.0, _COMPONENTS + 1) @ _INTEGRALS
    components[is_wide] = (at_ends[1] - at_ends[0]) / (2.0 * (upper - lower)[is_wide, None])
    return components


def goodness_of_fit(likelihood: Likelihood, rows: Rows, theta: np.ndarray) -> GoodnessOfFit:
    """Test whether `rows` come from the family in which `theta` was estimated from them.

    The result is NaN if the rows take so few distinct counts that the family can match any.
    """
    # A parameter that stopped at a limit took nothing from the sample's misfit.
    estimated = np.ones(len(likelihood.names), bool)
    estimated[likelihood.shape] = theta[likelihood.shape] > likelihood.transform.bounds[0]
    estimated[likelihood.free] = theta[likelihood.free] < 0.999 * DF_BOUNDS[1]

    rows = rows.merged()
    freedom = len(rows) - np.count_nonzero(estimated)
    if rows.ends is not None and freedom <= 1:
        return GoodnessOfFit(math.nan, math.nan)
    if likelihood.is_plain(rows, theta) and np.array_equal(rows.weights, rows.variances):
        estimated[likelihood.slopes] = False  # their scores are uncorrelated with all the rest
        sums, variances = _against_family(likelihood, rows, theta, estimated)
    else:
        sums, variances = _against_rows(likelihood, rows, theta, estimated)
    statistic = float(sums @ sums) / rows.size
    return GoodnessOfFit(statistic, _exceeds(variances, statistic))


def _tables(
    likelihood: Likelihood, rows: Rows, theta: np.ndarray, estimated: np.ndarray
) -> Iterator[tuple[Rows, np.ndarray]]:
    """Each chunk, with its estimated parameters' scores and then its components: `[n, p + k]`."""
    for chunk in rows.chunks():
        normal = likelihood.to_normal(chunk.residuals(theta[likelihood.slopes]), theta)
        scores = likelihood.terms(chunk, theta)[1:][estimated].T
        yield chunk, np.hstack([scores, _components_between(special.ndtr(normal))])


def _against_family(
    likelihood: Likelihood, rows: Rows, theta: np.ndarray, estimated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sums of the components less their regression, and the eigenvalues of their covariance."""
    scores = likelihood.density_terms(likelihood.from_normal(_GRID, theta), theta)[1:]
    scores = scores[estimated[: len(scores)]].T
    scores = np.where(np.isfinite(scores), scores, 0.0) * _ROOT_WEIGHTS[:, None]
    sizes = np.linalg.norm(scores, axis=0)
    weights = np.linalg.lstsq(scores / sizes, _ON_GRID, rcond=1e-4)[0] / sizes[:, None]
    variances = np.linalg.svd(_ON_GRID - scores @ weights, compute_uv=False) ** 2
    tables = _tables(likelihood, rows, theta, estimated)
    sums = np.sum([chunk.weights @ table for chunk, table in tables], axis=0)
    return sums @ np.vstack([-weights, np.eye(_COMPONENTS)]), variances


def _against_rows(
    likelihood: Likelihood, rows: Rows, theta: np.ndarray, estimated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `_against_family`, with the rows' own covariance: how they were censored is not known."""
    count = np.count_nonzero(estimated)
    sums = np.zeros(count + _COMPONENTS)
    products, noise = np.zeros((2, len(sums), len(sums)))
    for chunk, table in _tables(likelihood, rows, theta, estimated):
        sums += chunk.weights @ table
        products += (table.T * chunk.weights) @ table
        noise += (table.T * chunk.variances) @ table
    sizes = np.sqrt(np.diag(products)[:count, None]) + np.finfo(float).eps
    correlations = products[:count, :count] / sizes / sizes.T
    weights = np.linalg.lstsq(correlations, products[:count, count:] / sizes, rcond=1e-8)[0] / sizes
    projection = np.vstack([-weights, np.eye(_COMPONENTS)])
    covariance = projection.T @ noise @ projection / (rows.size - count)
    return sums @ projection, np.maximum(np.linalg.eigvalsh(covariance), 0.0)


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
