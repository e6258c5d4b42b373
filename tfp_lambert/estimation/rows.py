"""The observations that a likelihood takes: each a value or an interval, with a weight."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

_CHUNK = 8192  # rows at a time, so that NumPy's temporaries stay in the processor's cache


@dataclasses.dataclass(frozen=True)
class Rows:
    """`n` standardized observations, in the order of `values`.

    Attributes:
        values: `[n]`. For an interval, a point in it, which serves for first guesses.
        ends: `[2, n]`, the lower and upper ends, equal for an exact value. None if all are exact.
        bounds: `[2, n]`, where each row's distribution is cut, or `[2, 1]` if all share that.
        weights: `[n]`, what each log probability is multiplied by.
        variances: `[n]`, what each adds to the variance of a sum: its weight if that counts
            repeats, and else the weight's square.
        predictors: `[n, k]`, with mean 0 and the identity for their covariance.
    """

    values: np.ndarray
    ends: np.ndarray | None
    bounds: np.ndarray
    weights: np.ndarray
    variances: np.ndarray
    predictors: np.ndarray

    @classmethod
    def exact(cls, values: np.ndarray) -> "Rows":
        """Values without bounds, weights or predictors."""
        ones, unbounded = np.ones(len(values)), np.array([[-np.inf], [np.inf]])
        return cls(values, None, unbounded, ones, ones, np.empty((len(values), 0)))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(
            self.values[index],
            None if self.ends is None else self.ends[:, index],
            self.bounds if self.bounds.shape[1] == 1 else self.bounds[:, index],
            self.weights[index],
            self.variances[index],
            self.predictors[index],
        )

    @property
    def size(self) -> float:
        """The number of values that the rows stand for."""
        return float(self.weights.sum())

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds[:, :1]).any())

    @property
    def median(self) -> float:
        """The weighted median of `values`, which must be sorted."""
        return float(self.values[np.searchsorted(self.weights.cumsum(), 0.5 * self.size, "right")])

    def chunks(self) -> Iterator["Rows"]:
        """Consecutive pieces that fit the cache."""
        if len(self) <= _CHUNK:
            return iter([self])
        return (self[start : start + _CHUNK] for start in range(0, len(self), _CHUNK))

    def standardized(self, center: Any, spread: float = 1.0) -> "Rows":
        """Less `center`, a number or `[n]`, and over `spread`."""
        return dataclasses.replace(
            self,
            values=(self.values - center) / spread,
            ends=None if self.ends is None else (self.ends - center) / spread,
            bounds=(self.bounds - center) / spread if self.is_bounded else self.bounds,
        )

    def residuals(self, slopes: np.ndarray) -> "Rows":
        """Less what the `[k]` slopes explain, and without predictors."""
        if not self.predictors.shape[1]:
            return self
        rest = self.standardized(self.predictors @ slopes)
        return dataclasses.replace(rest, predictors=self.predictors[:, :0])

    def thinned(self, count: int) -> "Rows":
        """`count` rows of equal weight, at evenly spaced ranks."""
        ranks = (np.arange(count) + 0.5) * (self.size / count)
        ones = np.ones(count)
        picked = self[np.searchsorted(self.weights.cumsum(), ranks, "right")]
        return dataclasses.replace(picked, weights=ones, variances=ones)

    def merged(self) -> "Rows":
        """With each run of equal intervals as one row. A million counts then cost as a dozen."""
        if self.ends is None or self.predictors.shape[1] or self.bounds.shape[1] > 1:
            return self
        starts = np.flatnonzero(np.r_[True, (self.ends[:, 1:] != self.ends[:, :-1]).any(axis=0)])
        weights, variances = np.add.reduceat([self.weights, self.variances], starts, axis=1)
        return dataclasses.replace(self[starts], weights=weights, variances=variances)
