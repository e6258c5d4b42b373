"""The likelihood of a sample, its gradient, and the information that gives standard errors."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from tfp_lambert.estimation.bases import Base
from tfp_lambert.estimation.transforms import Transform

_CHUNK = 8192  # values at a time, so that NumPy's temporaries stay in the processor's cache
_START_DF = 8.0
_START_LEVELS = np.array([0.05, 0.25, 0.75, 0.95])


class Estimate(NamedTuple):
    """What an estimator found. `failure` says why it is not to be trusted, if it is not."""

    theta: np.ndarray
    covariance: np.ndarray
    failure: str | None


def chunks(values: np.ndarray) -> Iterator[np.ndarray]:
    """`values` in consecutive pieces that fit the cache."""
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of `matrix`, or NaNs if there is none."""
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)


@dataclasses.dataclass(frozen=True)
class Likelihood:
    """A family of densities. Its `p` parameters `theta` are loc, scale, the shape, the base's."""

    transform: Transform
    base: Base

    @property
    def names(self) -> tuple[str, ...]:
        return ("loc", "scale", *self.transform.names, *self.base.names)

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

    def residuals(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The values less what the slopes explain: `[n]`."""
        return y

    def to_base(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The base's values that become the values `y`, which are `[n]`."""
        return self.transform.inverse((y - theta[0]) / theta[1], theta[self.shape]).z

    def from_normal(self, u: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The quantiles at the levels where a standard normal has `u`."""
        z = self.base.from_normal(u, theta[self.free])
        return theta[0] + theta[1] * self.transform.forward(z, theta[self.shape])

    def to_normal(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The inverse of `from_normal`. It stops at 37, where a tail's probability underflows."""
        z = self.to_base(y, theta)
        tail = np.maximum(self.base.cdf(-np.abs(z), theta[self.free]), 1e-300)
        return -np.sign(z) * special.ndtri(tail)

    def terms(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Each value's log density, and below it the gradient in `theta`: `[1 + p, n]`."""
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

    def total(self, y: np.ndarray, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood and its gradient."""
        sums = np.sum([self.terms(chunk, theta).sum(axis=1) for chunk in chunks(y)], axis=0)
        return float(sums[0]), sums[1:]

    def observed_information(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """Minus the Hessian, by central differences of the exact gradient: `[p, p]`."""
        steps = 1e-5 * np.concatenate([theta[[1, 1]], np.maximum(np.abs(theta[2:]), 1.0)])
        steps[self.slopes] = steps[0]
        rows = np.array(
            [
                (self.total(y, theta - step)[1] - self.total(y, theta + step)[1]) / (2 * step.sum())
                for step in np.diag(steps)
            ]
        )
        return 0.5 * (rows + rows.T)

    def fisher_information(self, theta: np.ndarray) -> np.ndarray:
        """The expected information in one value, by quadrature: `[p, p]`."""
        # The score jumps at the knot, so a fine plain grid does better than Gauss's nodes.
        u, spacing = np.linspace(-7.0, 7.0, 4001, retstep=True)
        scores = self.terms(self.from_normal(u, theta), theta)[1:] * np.exp(-0.25 * u * u)
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        return scores @ scores.T * spacing / np.sqrt(2.0 * np.pi)

    def starts(self, y: np.ndarray) -> list[np.ndarray]:
        """First guesses: the base untransformed, and one that matches the sample's quantiles."""
        free = np.full(len(self.base.names), _START_DF)
        guesses = [np.array([y.mean(), y.std(), *np.zeros(len(self.transform.names)), *free])]
        median, *others = np.quantile(y, [0.5, *_START_LEVELS])
        x = np.array(others) - median
        z = self.base.from_normal(special.ndtri(_START_LEVELS), free)
        if np.all(x * z > 0.0):
            scale, shape = self.transform.match(z, x)
            guesses.append(np.array([median, scale, *shape, *free]))
        return guesses


@dataclasses.dataclass(frozen=True)
class LinearLikelihood(Likelihood):
    """The same densities about a plane, whose slopes end `theta`.

    A row of `y` is a value and then its predictors. Those have mean 0 and the identity for their
    covariance, and the values have had a first fit taken off, so every slope starts at zero.
    """

    predictors: int

    @property
    def errors(self) -> Likelihood:
        """The likelihood of the residuals."""
        return Likelihood(self.transform, self.base)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.errors.names, *["slope"] * self.predictors)

    def residuals(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return y[:, 0] - y[:, 1:] @ theta[self.slopes]

    def terms(self, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        terms = self.errors.terms(self.residuals(y, theta), theta)
        return np.vstack([terms, terms[1] * y[:, 1:].T])

    def fisher_information(self, theta: np.ndarray) -> np.ndarray:
        of_errors = self.errors.fisher_information(theta)
        return linalg.block_diag(of_errors, of_errors[0, 0] * np.eye(self.predictors))

    def starts(self, y: np.ndarray) -> list[np.ndarray]:
        return [np.pad(start, (0, self.predictors)) for start in self.errors.starts(y[:, 0])]
