"""Intervals for a quantile, and for a new value.

Both are built on the scale of a standard normal and carried back through the fitted distribution,
so they reach further on the side where its tail is long, and never pass a bound.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from tfp_lambert.estimation.curve import Curve

_STEP = 1e-5
_ROUNDS = 3
_HALVINGS = 10
_SETTLED = 0.3  # as a standard normal's quantile
_SIDES = np.array([-1.0, 1.0]).reshape(2, 1, 1)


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
    """The quantiles of a `curve` in `m` rows, with intervals. Results are `[3, m, ...]`.

    Attributes:
        covariance: Of `curve.theta`, and then of the `k` slopes.
        white: `[m, k]`, the predictors that the slopes multiply.
        mass_covariance: `[m, s, s]`, of the curve's finite log-odds.
        freedom: The values that were fitted, less the parameters.
    """

    curve: Curve
    covariance: np.ndarray
    white: np.ndarray
    mass_covariance: np.ndarray
    freedom: float

    def confidence(self, p: np.ndarray, level: float) -> np.ndarray:
        """The quantiles at `p`, and the ends of their confidence intervals."""
        u = np.broadcast_to(special.ndtri(p).ravel(), (len(self.white), p.size))
        ends = u + _SIDES * self._reaches(u, self._errors(level))
        return self._at(np.stack([u, *ends]), level).reshape(3, len(self.white), *p.shape)

    def prediction(self, level: float, shrinkage: float) -> np.ndarray:
        """The median, and an interval for a new value. The fit has `shrinkage` of the variance."""
        u = self._errors(level) * np.array([0.0, -1.0, 1.0]).reshape(3, 1, 1)
        return self._at(u * np.sqrt((1.0 + self._variance(u)) / shrinkage), level)[..., 0]

    def _errors(self, level: float) -> float:
        return special.stdtrit(self.freedom, 0.5 + 0.5 * level)

    def _reaches(self, u: np.ndarray, errors: float) -> np.ndarray:
        """How far below and above `u` a level is that many standard `errors` away: `[2, ...]`.

        As in Wilson's interval, the error is that at each end. It grows outwards, so with the
        estimate's own error nearly all misses would be of a tail that is longer than it seems.
        """
        reach = near = np.zeros((2, *u.shape))
        far = np.full_like(near, np.inf)
        for step in range(_ROUNDS + _HALVINGS):
            wanted = errors * np.sqrt(self._variance(u + _SIDES * reach))
            wanted = np.where(np.isfinite(wanted), wanted, np.where(reach > 0.0, reach, np.nan))
            near, far = np.where(wanted < reach, near, reach), np.where(wanted < reach, reach, far)
            # Far beyond the data the error changes so fast that these steps swing about the end.
            is_swinging = np.isfinite(far) & (np.abs(wanted - reach) > _SETTLED)
            if step < _ROUNDS:
                reach = np.clip(wanted, near, far)
            if step >= _ROUNDS - 1:
                if not is_swinging.any():
                    break
                reach = np.where(is_swinging, 0.5 * (near + far), reach)
        return reach

    @functools.cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Splits the error that the slopes leave in each row's location.

        Returns:
            The covariance of `theta`; the regression of that error on those of `theta`,
            `[m, 1, p]`; and the standard deviation of the rest, `[m, 1]`.
        """
        count, free = len(self.curve.theta), self.curve.likelihood.free
        held = np.zeros(len(self.covariance), bool)
        held[free] = np.isnan(np.diag(self.covariance)[free])
        covariance = np.where(held | held[:, None], 0.0, self.covariance)
        of_theta, cross = covariance[:count, :count], covariance[:count, count:]
        regression = np.zeros_like(cross)
        if cross.size and np.isfinite(covariance).all():
            regression = np.linalg.solve(of_theta + np.diag(held[:count]), cross)
        rest = covariance[count:, count:] - cross.T @ regression
        variances = np.maximum(np.sum((self.white @ rest) * self.white, axis=1), 0.0)
        return of_theta, (self.white @ regression.T)[:, None], np.sqrt(variances)[:, None]

    def _at(self, u: np.ndarray, level: float) -> np.ndarray:
        """The values at an estimate's and two ends' normal scores.

        The rest of the slopes' error adds to each end's reach as variances do. Far from the data
        it can be many times the scale, which a change of level would not describe.
        """
        curve = self.curve
        errors = curve.from_normal(u)
        if self.white.shape[1]:
            # Near a bound a quantile follows the location only in part.
            step = np.eye(len(curve.theta))[0] * _STEP * curve.theta[1]
            moved = dataclasses.replace(curve, theta=curve.theta + step).from_normal(u[1:])
            reach = self._errors(level) * self._parts[2] * (moved - errors[1:]) / step[0]
            distances = np.hypot(errors[1:] - errors[0], reach)
            widened = errors[0] + _SIDES * distances
            errors[1:] = np.where(np.isfinite(widened), widened, errors[1:])
        return curve.to_values(errors)

    def _variance(self, u: np.ndarray) -> np.ndarray:
        """Of the level, as a standard normal's quantile, that the fitted quantile really has."""
        curve, theta = self.curve, self.curve.theta
        errors = curve.from_normal(u)
        center = curve.to_normal(errors)

        def change(**fields: Any) -> np.ndarray:
            return dataclasses.replace(curve, **fields).to_normal(errors) - center

        sizes = _STEP * np.r_[theta[[1, 1]], np.maximum(np.abs(theta[2:]), 1.0)]
        gradient = np.stack([change(theta=theta + step) for step in np.diag(sizes)], -1) / sizes
        covariance, regression, _ = self._parts
        gradient += gradient[..., :1] * regression
        variance = np.sum((gradient @ covariance) * gradient, axis=-1)
        has_mass = [curve.support.has_low_mass, curve.support.has_high_mass]
        if any(has_mass):
            steps = _STEP * np.eye(2)[has_mass].reshape(-1, 2, 1, 1)
            by_mass = np.stack([change(log_odds=curve.log_odds + step) for step in steps]) / _STEP
            variance += np.einsum("aemk,mab,bemk->emk", by_mass, self.mass_covariance, by_mass)
        return variance
