"""Intervals for a quantile, and for a new value.

Both are built on the scale of a standard normal and carried back through the fitted distribution,
so they reach further on the side where its tail is long.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from tfp_lambert.estimation.likelihood import Likelihood

_STEP = 1e-5
_ROUNDS = 3


class Interval(NamedTuple):
    """An estimate and the ends of its interval: floats, or arrays of one shape."""

    estimate: Any
    lower: Any
    upper: Any

    @classmethod
    def of(cls, values: np.ndarray) -> "Interval":
        return cls(*(values.tolist() if values.ndim == 1 else values))


@dataclasses.dataclass(frozen=True)
class Quantiles:
    """The quantiles of the distribution `theta`, less its median. Results are `[3, ...]`.

    Attributes:
        freedom: The values that were fitted, less the parameters.
    """

    likelihood: Likelihood
    theta: np.ndarray
    covariance: np.ndarray
    freedom: int

    def confidence(self, p: np.ndarray, level: float) -> np.ndarray:
        """The quantiles at `p`, and the ends of their confidence intervals."""
        u = special.ndtri(p)
        ends = np.stack([u, u])
        errors = self._errors(level) * np.array([-1.0, 1.0]).reshape(2, *[1] * u.ndim)
        # As in Wilson's interval, the error is that at each end. It grows outwards, so with the
        # estimate's own error nearly all misses would be of a tail that is longer than it seems.
        for _ in range(_ROUNDS):
            further = u + errors * np.sqrt(self._variance(ends))
            ends = np.where(np.isfinite(further), further, np.where(ends == u, np.nan, ends))
        return self._at(np.stack([u, *ends]))

    def prediction(self, level: float, shrinkage: float) -> np.ndarray:
        """Zero, and an interval for a new value. The fit has `shrinkage` of the true variance."""
        u = self._errors(level) * np.array([0.0, -1.0, 1.0])
        return self._at(u * np.sqrt((1.0 + self._variance(u)) / shrinkage))

    def widen(self, interval: np.ndarray, error: np.ndarray, level: float) -> np.ndarray:
        """`interval`, `[3, ...]`, about each of `m` uncertain locations: `[3, m, ...]`.

        Their standard `error` adds to each end's reach as variances do.
        """
        estimate, lower, upper = interval[:, None]
        reach = self._errors(level) * error.reshape(-1, *[1] * (interval.ndim - 1))
        below, above = np.hypot(estimate - lower, reach), np.hypot(upper - estimate, reach)
        return estimate + np.stack([np.zeros_like(below), -below, above])

    def _errors(self, level: float) -> float:
        return special.stdtrit(self.freedom, 0.5 + 0.5 * level)

    def _at(self, u: np.ndarray, step: np.ndarray | float = 0.0) -> np.ndarray:
        return self.likelihood.from_normal(u, self.theta + step) - self.theta[0]

    def _variance(self, u: np.ndarray) -> np.ndarray:
        """Of the level, as a standard normal's quantile, that the fitted quantile really has."""
        sizes = _STEP * np.r_[self.theta[[1, 1]], np.maximum(np.abs(self.theta[2:]), 1.0)]
        changes = [self._at(u, step) - self._at(u, -step) for step in np.diag(sizes)]
        stretch = (self._at(u + 1e-3) - self._at(u - 1e-3)) / 2e-3
        gradient = np.stack(changes, axis=-1) / (2.0 * sizes) / stretch[..., None]
        held = np.zeros(len(self.theta), bool)
        held[self.likelihood.free] = np.isnan(np.diag(self.covariance)[self.likelihood.free])
        covariance = np.where(held | held[:, None], 0.0, self.covariance)
        return np.sum((gradient @ covariance) * gradient, axis=-1)
