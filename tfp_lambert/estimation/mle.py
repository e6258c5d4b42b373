"""Maximum likelihood."""

import dataclasses
import functools
import math

import numpy as np
from scipy import optimize

from tfp_lambert.estimation.bases import DF_BOUNDS
from tfp_lambert.estimation.likelihood import Estimate, Likelihood, invert
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.transforms import Skew

STOPPED_SHORT = "the search stopped short of a maximum; raise the limit on iterations"

_PILOT_SIZE = 10_000  # a larger sample starts from the fit to this many of its order statistics
_TOLERANCE = 1e-3  # the squared distance to the maximum that may remain, in standard errors
_NEAR_KNOT = -0.3  # γx below this is where the density bends towards its cusp, at -0.331
_LEAST_SCALE = 1e-12  # of the sample's spread
_RESTARTS = 8
_AGREEING_RESTARTS = 2
# A few kinds of count cannot fix every parameter. This share of one exact value's information
# gives those a huge standard error, and leaves the quantiles theirs.
_LEAST_INFORMATION = 0.01
_LEAST_CURVATURE = 0.1  # of the expected, below which the observed information is a flat ridge's


def maximize(
    likelihood: Likelihood, rows: Rows, max_iterations: int, *starts: np.ndarray
) -> Estimate:
    """Fit `rows`, whose spread is near 1. `starts` are tried beside the usual ones."""
    search = _Search(likelihood, rows.merged(), max_iterations)
    theta, converged = search.run(list(starts))
    failure = search.runaway(theta)
    if failure is None and not converged:
        failure = STOPPED_SHORT
    return Estimate(theta, search.covariance(theta), failure)


@dataclasses.dataclass(frozen=True)
class _Search:
    likelihood: Likelihood
    rows: Rows
    max_iterations: int

    @functools.cached_property
    def shifts(self) -> np.ndarray:
        """The indices of the parameters that are in the data's units: loc and any slopes."""
        return np.r_[0, self.likelihood.slopes.start : len(self.likelihood.names)]

    @property
    def penalty(self) -> float:
        """Against bounds that retain little: it weighs as one value does."""
        return 1.0 / self.rows.size

    def run(self, starts: list[np.ndarray]) -> tuple[np.ndarray, bool]:
        if len(self.rows) > 2 * _PILOT_SIZE:
            pilot = dataclasses.replace(self, rows=self.rows.thinned(_PILOT_SIZE))
            starts = [*starts, pilot.run([])[0], self.likelihood.starts(self.rows)[0]]
        else:
            starts = [*starts, *self.likelihood.starts(self.rows)]
        best, *others = sorted(starts, key=self.loss)
        theta = self.climb(best)
        is_small = len(self.rows) <= _PILOT_SIZE
        if is_small and not self.likelihood.is_plain(self.rows, theta):
            # The starts take no account of bounds and intervals, so the best may mislead.
            theta, others = min([theta, *map(self.climb, others)], key=self.loss), []
        if is_small and self.is_rough(theta):
            theta = self.explore(theta)
        elif not self.is_at_maximum(theta):
            theta = min(map(self.climb, [theta, *others]), key=self.loss)
        return (theta, True) if self.is_at_maximum(theta) else self.crawl(theta)

    def explore(self, theta: np.ndarray) -> np.ndarray:
        """Climb again from nearby: each value that crosses the knot makes a ridge of its own."""
        errors = np.sqrt(
            np.diag(invert(self.rows.size * self.likelihood.fisher_information(theta)))
        )
        errors = np.where(np.isfinite(errors), errors, 0.0)
        best, agreeing = self.loss(theta), 0
        for jump in np.random.default_rng(0).normal(size=(_RESTARTS, len(theta))):
            other = self.climb(self.clip(theta + 1.5 * errors * jump))
            gain = best - self.loss(other)
            agreeing = agreeing + 1 if abs(gain) < 0.01 else 0
            if gain > 0.0:
                theta, best = other, best - gain
            if agreeing == _AGREEING_RESTARTS:
                break
        return theta

    def total(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        return self.likelihood.total(self.rows, theta, self.penalty)

    def loss(self, theta: np.ndarray) -> float:
        value = -self.total(theta)[0]
        return value if math.isfinite(value) else math.inf

    def climb(self, start: np.ndarray) -> np.ndarray:
        """L-BFGS-B, in coordinates where every parameter has about the same effect."""

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            theta, derivatives = self.from_coordinates(point, start)
            value, gradient = self.total(theta)
            value = -value / self.rows.size
            gradient = -gradient * derivatives / self.rows.size
            if not (math.isfinite(value) and np.isfinite(gradient).all()):
                return 1e300, np.zeros_like(point)
            return value, gradient

        point, bounds = self.to_coordinates(start)
        tolerance = 1e-5 / math.sqrt(self.rows.size)
        options = {"maxiter": self.max_iterations, "ftol": 1e-13, "gtol": tolerance, "maxls": 12}
        found = optimize.minimize(
            objective, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return self.from_coordinates(found.x, start)[0]

    def crawl(self, start: np.ndarray) -> tuple[np.ndarray, bool]:
        """Nelder-Mead, which can follow a ridge where a gradient cannot."""
        point, bounds = self.to_coordinates(start)
        size = 0.1 / math.sqrt(self.rows.size)
        options = {
            "maxiter": self.max_iterations,
            "initial_simplex": np.vstack([point, point + size * np.eye(len(point))]),
            "xatol": 0.01 * size,
            "fatol": 0.1 * _TOLERANCE,
        }
        found = optimize.minimize(
            lambda point: self.loss(self.from_coordinates(point, start)[0]),
            point,
            method="Nelder-Mead",
            bounds=bounds,
            options=options,
        )
        return self.from_coordinates(found.x, start)[0], bool(found.success)

    def limits(self) -> np.ndarray:
        """The lowest and the highest `theta`: `[2, p]`."""
        shape = [self.likelihood.transform.bounds] * len(self.likelihood.transform.names)
        free = [DF_BOUNDS] * len(self.likelihood.base.names)
        anything = (-math.inf, math.inf)
        slopes = [anything] * self.likelihood.predictors
        return np.array([anything, (_LEAST_SCALE, 1e300), *shape, *free, *slopes]).T

    def clip(self, theta: np.ndarray) -> np.ndarray:
        return np.clip(theta, *self.limits())

    def to_coordinates(self, start: np.ndarray) -> tuple[np.ndarray, optimize.Bounds]:
        """`start` and the limits: loc and slopes as shifts in scales, log scale, shape, 1 / df."""
        rows = np.vstack([self.clip(start), self.limits()])
        rows[:, self.shifts] = (rows[:, self.shifts] - start[self.shifts]) / start[1]
        rows[:, 1] = np.log(rows[:, 1]) - np.log(start[1])
        rows[:, self.likelihood.free] **= -1
        return rows[0], optimize.Bounds(rows[1:].min(axis=0), rows[1:].max(axis=0))

    def from_coordinates(
        self, point: np.ndarray, start: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`theta`, and the derivative of each element in its coordinate."""
        theta = point.copy()
        derivatives = np.ones_like(point)
        theta[self.shifts] = start[self.shifts] + start[1] * point[self.shifts]
        derivatives[self.shifts] = start[1]
        theta[1] = derivatives[1] = start[1] * np.exp(point[1])
        free = self.likelihood.free
        theta[free] **= -1
        derivatives[free] = -(theta[free] ** 2)
        return theta, derivatives

    def at_limits(self, theta: np.ndarray) -> np.ndarray:
        """Whether each parameter is at its lowest, and at its highest: `[2, p]`."""
        return np.isclose(self.limits(), theta, rtol=1e-6, atol=0.0)

    def is_at_maximum(self, theta: np.ndarray) -> bool:
        """Whether a scoring step that respects the limits would gain next to nothing."""
        gradient = self.total(theta)[1]
        if self.likelihood.predictors or not self.likelihood.is_plain(self.rows, theta):
            outer = self.expected_information(theta)
        else:
            outer = self.outer_product(theta, self.rows)
        lowest, highest = self.at_limits(theta)
        moving = ~(lowest & (gradient < 0.0) | highest & (gradient > 0.0))
        gain = gradient[moving] @ invert(outer[np.ix_(moving, moving)]) @ gradient[moving]
        return bool(0.0 <= gain < _TOLERANCE)

    def is_rough(self, theta: np.ndarray) -> bool:
        """Whether some value is near the knot, or beyond it."""
        if not isinstance(self.likelihood.transform, Skew):
            return False
        residuals = self.rows.residuals(theta[self.likelihood.slopes]).values
        ends = np.array([residuals.min(), residuals.max()])
        return bool(np.min(theta[2] * (ends - theta[0]) / theta[1]) < _NEAR_KNOT)

    def runaway(self, theta: np.ndarray) -> str | None:
        """Names a parameter that stopped at a limit that only the search has."""
        lowest, highest = self.at_limits(theta)
        if theta[1] < 1e3 * _LEAST_SCALE:
            return "the scale shrinks to zero, as it does when many values are equal"
        for index, name in enumerate(self.likelihood.names):
            is_natural = theta[index] == 0.0 or (name == "df" and highest[index])
            if (lowest[index] or highest[index]) and not is_natural:
                return f"{name} ran to its limit of {theta[index]:g}; try another kind or base"
        return None

    def covariance(self, theta: np.ndarray) -> np.ndarray:
        """The inverse information. A `df` at its upper limit counts as known, and gets NaNs."""
        estimated = ~self.at_limits(theta)[1]
        block = np.ix_(estimated, estimated)
        inverse = invert(self.information(theta, block))
        if np.any(self.rows.variances != self.rows.weights):  # the sandwich, for relative weights
            noisy = dataclasses.replace(self.rows, weights=self.rows.variances)
            inverse = inverse @ self.outer_product(theta, noisy)[block] @ inverse
        covariance = np.full((len(theta), len(theta)), np.nan)
        covariance[block] = inverse
        return covariance

    def information(self, theta: np.ndarray, block: tuple[np.ndarray, ...]) -> np.ndarray:
        """A `block` of the observed information where that can be trusted, or of the expected."""
        # The Hessian misses the ridges, and means little where a tail weight is held at zero.
        lowest = self.likelihood.transform.bounds[0]
        if np.all(theta[self.likelihood.shape] > lowest + 1e-4) and not self.is_rough(theta):
            observed = self.observed_information(theta)[block]
            least = 0.0
            if not self.likelihood.is_plain(self.rows, theta):
                least = _LEAST_CURVATURE * self.expected_information(theta)[block]
            margin = observed - least
            if np.isfinite(margin).all() and np.linalg.eigvalsh(margin)[0] > 0.0:
                return observed
        return self.expected_information(theta)[block]

    def observed_information(self, theta: np.ndarray) -> np.ndarray:
        """Minus the Hessian, by central differences of the gradient: `[p, p]`."""
        steps = 1e-5 * np.maximum(np.abs(theta), 1.0)
        steps[self.shifts] = steps[1] = 1e-5 * theta[1]
        differences = [
            self.total(theta - step)[1] - self.total(theta + step)[1] for step in np.diag(steps)
        ]
        hessian = np.array(differences) / (2.0 * steps[:, None])
        return 0.5 * (hessian + hessian.T)

    def expected_information(self, theta: np.ndarray) -> np.ndarray:
        """`[p, p]`. Under bounds, rounding or censoring, the rows' own scores estimate it."""
        of_one = self.likelihood.fisher_information(theta)
        if self.likelihood.is_plain(self.rows, theta):
            return self.rows.size * of_one
        return self.outer_product(theta, self.rows) + _LEAST_INFORMATION * of_one

    def outer_product(self, theta: np.ndarray, rows: Rows) -> np.ndarray:
        """The weighted sum of the squares of the rows' scores: `[p, p]`."""
        outer = np.zeros((len(theta), len(theta)))
        for chunk in rows.chunks():
            scores = self.likelihood.terms(chunk, theta)[1:]
            outer += (scores * chunk.weights) @ scores.T
        return outer
