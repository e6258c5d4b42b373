"""Fits the probabilities of the point masses: a multinomial logit against the body.

Which values lie at a bound says nothing of where the others lie, so this factor of the likelihood
has its own maximum, whatever the family.
"""

import dataclasses

import numpy as np
from scipy import optimize, special

from tfp_lambert.estimation.observations import Observations
from tfp_lambert.estimation.support import MINIMUM_SIZE

# Of a normal prior on each standardized slope, as wide as Gelman's default for logistic regression.
# It keeps the slope finite where a predictor parts the zeros from the rest.
_PRIOR_PRECISION = 1.0 / 2.5**2
# With this many values at a bound for each slope, slopes are always fitted. Else AIC decides.
_VALUES_PER_SLOPE = 10


@dataclasses.dataclass(frozen=True)
class PointMasses:
    """The log-odds of `s` point masses against the body, as lines in `k` whitened predictors.

    Attributes:
        sides: `[s]`, 0 for the lower bound and 1 for the upper.
        coefficients: `[s, 1 + k]`, each an intercept and slopes. Constant masses have no slopes.
        covariance: Of the flattened coefficients.
        log_likelihood: Of which values are at which bound.
    """

    sides: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray
    log_likelihood: float

    @classmethod
    def of(cls, data: Observations, white: np.ndarray) -> "PointMasses":
        """Fits the masses that the support has. `white` is `[n, k]`, and `k` may be 0."""
        sides = np.flatnonzero([data.support.has_low_mass, data.support.has_high_mass])
        if not sides.size:
            return cls(sides, np.empty((0, 1)), np.empty((0, 0)), 0.0)
        constant = cls._fit(data, sides, white[:, :0])
        slopes, at_bounds = len(sides) * white.shape[1], data.weights @ data.at_masses.any(axis=0)
        if not slopes or at_bounds < max(MINIMUM_SIZE, slopes):
            return constant
        varying = cls._fit(data, sides, white)
        is_better = varying.log_likelihood - constant.log_likelihood > slopes
        return varying if is_better or at_bounds >= _VALUES_PER_SLOPE * slopes else constant

    @classmethod
    def _fit(cls, data: Observations, sides: np.ndarray, white: np.ndarray) -> "PointMasses":
        outcomes, table = data.at_masses[sides], _with_intercept(white)
        shape = len(sides), table.shape[1]
        precisions = np.tile(np.r_[0.0, np.full(white.shape[1], _PRIOR_PRECISION)], len(sides))

        def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
            """The log-likelihood, and each mass in each row."""
            log_odds = point.reshape(shape) @ table.T
            log_total = np.logaddexp(0.0, special.logsumexp(log_odds, axis=0))
            terms = np.sum(outcomes * log_odds, axis=0) - log_total
            return float(data.weights @ terms), np.exp(log_odds - log_total)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, masses = evaluate(point)
            gradient = ((masses - outcomes) * data.weights) @ table
            return 0.5 * precisions @ point**2 - value, gradient.ravel() + precisions * point

        def information(point: np.ndarray) -> np.ndarray:
            masses = evaluate(point)[1]
            blocks = [
                [
                    (table.T * (data.weights * one * ((row == column) - other))) @ table
                    for column, other in enumerate(masses)
                ]
                for row, one in enumerate(masses)
            ]
            return np.block(blocks) + np.diag(precisions)

        start, totals = np.zeros(shape), outcomes @ data.weights
        start[:, 0] = np.log(totals / (data.weights.sum() - totals.sum()))
        point = optimize.minimize(
            objective, start.ravel(), jac=True, hess=information, method="trust-exact"
        ).x
        (value, masses), covariance = evaluate(point), np.linalg.inv(information(point))
        if not data.are_repeats:
            scores = np.hstack([miss[:, None] * table for miss in outcomes - masses])
            meat = (scores.T * data.variances) @ scores + np.diag(precisions)
            covariance = covariance @ meat @ covariance
        return cls(sides, point.reshape(shape), covariance, value)

    @property
    def has_slopes(self) -> bool:
        return self.coefficients.shape[1] > 1

    def log_odds(self, white: np.ndarray) -> np.ndarray:
        """`[2, m]` for `[m, k]` predictors. It is minus infinity for a bound without a mass."""
        log_odds = np.full((2, len(white)), -np.inf)
        log_odds[self.sides] = self.coefficients @ self._table(white).T
        return log_odds

    def log_odds_covariance(self, white: np.ndarray) -> np.ndarray:
        """`[m, s, s]`, of the finite `log_odds`."""
        table = self._table(white)
        blocks = self.covariance.reshape(*self.coefficients.shape, *self.coefficients.shape)
        return np.einsum("mi,aibj,mj->mab", table, blocks, table, optimize=True)

    def _table(self, white: np.ndarray) -> np.ndarray:
        return _with_intercept(white if self.has_slopes else white[:, :0])


def _with_intercept(white: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(white)), white])
