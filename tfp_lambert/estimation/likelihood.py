"""The likelihood of a sample, its gradient, and the information that gives standard errors.

An exact value gives `log f(y)`, and an interval `log(F(upper) - F(lower))`, which covers censoring
and counts. Bounds `a` and `b` subtract `log(F(b) - F(a))`, the share that they retain.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from tfp_lambert.estimation.bases import Base
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.transforms import Transform

FURTHEST_SCORE = 37.0  # beyond it, a normal tail's probability underflows

_START_DF = 8.0
_START_LEVELS = np.array([0.05, 0.25, 0.75, 0.95])
_START_SIZE = 10_000  # weighted rows are thinned to this many for the first guesses
_DF_STEP = 1e-5  # relative, for the derivative of a Student-t's probabilities
# Data that only fall from a bound are fitted ever better by an ever further tail of the family. A
# penalty stops that drift. It is zero, and the maximum exact, while the bounds retain this much.
_LOG_AMPLE_SHARE = math.log(0.02)
# Bounds that cut off less than this leave the family's expected information as it is.
_NEGLIGIBLE_CUT = 1e-4


class Estimate(NamedTuple):
    """What an estimator found. `failure` says why it is not to be trusted, if it is not."""

    theta: np.ndarray
    covariance: np.ndarray
    failure: str | None


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of `matrix`, or NaNs if there is none."""
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)


@dataclasses.dataclass(frozen=True)
class Likelihood:
    """A family of densities, about a plane in some `predictors`.

    Its `p` parameters `theta` are loc, scale, the shape, the base's, and then the slopes.
    """

    transform: Transform
    base: Base
    predictors: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        slopes = ["slope"] * self.predictors
        return ("loc", "scale", *self.transform.names, *self.base.names, *slopes)

    @property
    def shape(self) -> slice:
        """Where `theta` holds the shape."""
        return slice(2, 2 + len(self.transform.names))

    @property
    def free(self) -> slice:
        """Where `theta` holds the base's parameters."""
        return slice(self.shape.stop, self.shape.stop + len(self.base.names))

    @property
    def slopes(self) -> slice:
        """Where `theta` holds a regression's slopes."""
        return slice(self.free.stop, None)

    def to_base(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The base's values that become the values `y`, which may be infinite."""
        z = np.array(y, np.float64, order="C")
        is_finite = np.isfinite(z)
        z[is_finite] = self.transform.inverse(
            (z[is_finite] - theta[0]) / theta[1], theta[self.shape]
        ).z
        return z

    def from_base(self, z: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The inverse of `to_base`."""
        y = theta[0] + theta[1] * self.transform.forward(z, theta[self.shape])
        return np.where(np.isinf(z), z, y)

    def from_normal(self, u: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The quantiles at the levels where a standard normal has `u`."""
        return self.from_base(self.base.from_normal(u, theta[self.free]), theta)

    def log_between(self, lower: np.ndarray, upper: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The base's log probability between two of its values, from the tail that keeps digits."""
        is_right = lower > -upper
        near = self.base.log_cdf(np.where(is_right, -lower, upper), free)
        far = self.base.log_cdf(np.where(is_right, -upper, lower), free)
        return log_difference(near, far)

    def log_shares(self, y: np.ndarray, bounds: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The log probabilities below and above `y`, given `bounds`, `[2, ...]`: `[2, ...]`."""
        z, (start, end) = self.to_base(y, theta), self.to_base(bounds, theta)
        free = theta[self.free]
        parts = np.stack([self.log_between(start, z, free), self.log_between(z, end, free)])
        return parts - np.logaddexp(*parts)

    def to_normal(self, rows: Rows, theta: np.ndarray) -> np.ndarray:
        """The lower and upper ends of rows without predictors, as normal scores: `[2, n]`."""
        ends = rows.values[None] if rows.ends is None else rows.ends
        scores = normal_scores(self.log_shares(ends, rows.bounds, theta))
        return np.broadcast_to(scores.clip(-FURTHEST_SCORE, FURTHEST_SCORE), (2, len(rows)))

    def density_terms(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Each value's log density, and below it the gradient in all but the slopes: `[.., n]`."""
        loc, scale = theta[:2]
        x = (y - loc) / scale
        inverse = self.transform.inverse(x, theta[self.shape])
        value, by_z, *by_free = self.base.log_prob(inverse.z, theta[self.free])
        by_x = by_z * inverse.z_by_x + inverse.log_det_by_x
        return np.stack(
            [
                value + inverse.log_det - np.log(scale),
                by_x * (-1.0 / scale),
                (by_x * x + 1.0) * (-1.0 / scale),
                *(by_z * inverse.z_by_shape + inverse.log_det_by_shape),
                *by_free,
            ]
        )

    def interval_terms(self, ends: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """As `density_terms`, for the log probability between `ends`, `[2, n]`."""
        (loc, scale), free = theta[:2], theta[self.free]
        is_finite = np.isfinite(ends)
        x = (ends[is_finite] - loc) / scale
        inverse = self.transform.inverse(x, theta[self.shape])
        z = ends.copy()
        z[is_finite] = inverse.z
        value = self.log_between(z[0], z[1], free)

        # An end moves the probability by its density, times the motion of its `z`.
        log_density = self.base.log_prob(inverse.z, free)[0]
        share = np.exp(log_density - np.broadcast_to(value, ends.shape)[is_finite])
        by_loc = inverse.z_by_x * (-1.0 / scale)
        motions = np.zeros((self.shape.stop, *ends.shape))
        motions[:, is_finite] = share * np.vstack([by_loc, by_loc * x, inverse.z_by_shape])
        by_free = [
            (self.log_between(z[0], z[1], free + step) - value) / step for step in _DF_STEP * free
        ]
        return np.vstack([value, motions[:, 1] - motions[:, 0], *by_free])

    def terms(self, rows: Rows, theta: np.ndarray, penalty: float = 0.0) -> np.ndarray:
        """Each row's log probability, and below it the gradient in `theta`: `[1 + p, n]`.

        `penalty` weighs the square of how far the log of the retained share is short of ample.
        """
        errors = rows.residuals(theta[self.slopes])
        if errors.ends is None:
            terms = self.density_terms(errors.values, theta)
        else:
            is_exact = errors.ends[0] == errors.ends[1]
            terms = np.empty((1 + self.free.stop, len(rows)))
            terms[:, ~is_exact] = self.interval_terms(errors.ends[:, ~is_exact], theta)
            if is_exact.any():
                terms[:, is_exact] = self.density_terms(errors.values[is_exact], theta)
        if errors.is_bounded:
            retained = self.interval_terms(errors.bounds, theta)
            shortfall = np.maximum(_LOG_AMPLE_SHARE - retained[0], 0.0)
            terms[0] -= retained[0] + penalty * shortfall**2
            terms[1:] -= retained[1:] * (1.0 - 2.0 * penalty * shortfall)
        return np.vstack([terms, terms[1] * rows.predictors.T]) if self.predictors else terms

    def total(
        self, rows: Rows, theta: np.ndarray, penalty: float = 0.0
    ) -> tuple[float, np.ndarray]:
        """The log-likelihood and its gradient."""
        parts = [self.terms(chunk, theta, penalty) @ chunk.weights for chunk in rows.chunks()]
        sums = np.sum(parts, axis=0)
        return float(sums[0]), sums[1:]

    def cut_share(self, rows: Rows, theta: np.ndarray) -> float:
        """The mean share of the family that lies beyond the bounds."""
        start, end = self.to_base(rows.residuals(theta[self.slopes]).bounds, theta)
        free = theta[self.free]
        return float(np.mean(self.base.cdf(start, free) + self.base.cdf(-end, free)))

    def is_plain(self, rows: Rows, theta: np.ndarray) -> bool:
        """Whether the rows are exact draws from the family, so that its expectations hold."""
        return rows.ends is None and self.cut_share(rows, theta) < _NEGLIGIBLE_CUT

    def fisher_information(self, theta: np.ndarray) -> np.ndarray:
        """The expected information in one exact value without bounds, by quadrature: `[p, p]`."""
        # The score jumps at the knot, so a fine plain grid does better than Gauss's nodes.
        u, spacing = np.linspace(-7.0, 7.0, 4001, retstep=True)
        scores = self.density_terms(self.from_normal(u, theta), theta)[1:] * np.exp(-0.25 * u * u)
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        of_errors = scores @ scores.T * spacing / np.sqrt(2.0 * np.pi)
        return linalg.block_diag(of_errors, of_errors[0, 0] * np.eye(self.predictors))

    def starts(self, rows: Rows) -> list[np.ndarray]:
        """First guesses: the base untransformed, and one that matches the sample's quantiles.

        The rows have had a first fit taken off, so every slope starts at zero.
        """
        y = (rows.thinned(_START_SIZE) if np.ptp(rows.weights) else rows).values
        rest = np.r_[np.full(len(self.base.names), _START_DF), np.zeros(self.predictors)]
        guesses = [np.r_[y.mean(), y.std() or 1.0, np.zeros(len(self.transform.names)), rest]]
        median, *others = np.quantile(y, [0.5, *_START_LEVELS])
        x = np.array(others) - median
        z = self.base.from_normal(special.ndtri(_START_LEVELS), rest)
        if np.all(x * z > 0.0):
            scale, shape = self.transform.match(z, x)
            guesses.append(np.r_[median, scale, shape, rest])
        return guesses


def log_difference(log_p: np.ndarray, log_q: np.ndarray) -> np.ndarray:
    """`log(p - q)`, or minus infinity where that is not positive."""
    return np.where(log_p <= log_q, -np.inf, log_p + np.log(-np.expm1(log_q - log_p)))


def normal_scores(log_shares: np.ndarray) -> np.ndarray:
    """Where a standard normal has these `[2, ...]` log probabilities below and above it."""
    below, above = log_shares
    distance = -special.ndtri_exp(np.minimum(below, above))
    distance = np.where(np.isinf(distance), FURTHEST_SCORE, distance)
    return np.where(below < above, -distance, distance)
