"""Checks the data given to `regress`, and puts it on a standard scale."""

import dataclasses
from typing import Any

import numpy as np
from scipy import linalg

from tfp_lambert.estimation.likelihood import LinearLikelihood
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.predictors import Predictors, finite
from tfp_lambert.estimation.sample import MINIMUM_SIZE, Sample, as_vector

_DEPENDENT = 1e-7  # the share of a predictor's spread that the earlier ones must leave
_EXACT = 1e-11  # the share of y's spread that the predictors must leave
_REWEIGHTINGS = 10


@dataclasses.dataclass(frozen=True)
class Whitening:
    """Gives `k` predictors mean 0, and the identity for their covariance."""

    means: np.ndarray
    units: np.ndarray
    rotation: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, names: tuple[str, ...]) -> "Whitening":
        means, units = table.mean(axis=0), np.ptp(table, axis=0)
        if not units.all():
            raise ValueError(
                f"The predictor {names[units.argmin()]!r} is constant. "
                "Leave it out: an intercept is always fitted."
            )
        triangle = np.linalg.qr((table - means) / units, mode="r")
        is_dependent = np.abs(np.diag(triangle)) < _DEPENDENT * np.linalg.norm(triangle, axis=0)
        if is_dependent.any():
            name = names[is_dependent.argmax()]
            raise ValueError(f"The predictor {name!r} follows from those before it. Leave one out.")
        inverse = linalg.solve_triangular(triangle, np.eye(len(names)))
        return cls(means, units, inverse * np.sqrt(len(table)))

    def __call__(self, table: np.ndarray) -> np.ndarray:
        return ((table - self.means) / self.units) @ self.rotation


@dataclasses.dataclass(frozen=True)
class Design(Sample):
    """A regression's data as `LinearLikelihood` takes it: `values` is `[n, 1 + k]`, sorted.

    In each row, `y = center + spread * (values[0] + values[1:] @ first_slopes)`.

    Attributes:
        x, y: The data as numbers, in its own order and units: `[n, k]` and `[n]`.
    """

    predictors: Predictors
    x: np.ndarray
    y: np.ndarray
    whiten: Whitening
    first_slopes: np.ndarray

    @classmethod
    def between(cls, x: Any, y: Any) -> "Design":
        """Raises a ValueError that names the cause if `y` cannot be regressed on `x`."""
        targets, predictors = finite(as_vector(y, "`y`"), "`y`"), Predictors.of(x)
        table = predictors.table(x)
        _check_sizes(len(table), table.shape[1], len(targets))
        if hasattr(x, "iloc") and hasattr(y, "iloc") and not x.index.equals(y.index):
            raise ValueError("`x` and `y` have different indexes. Align them, or pass arrays.")
        plain, whiten = Sample.of(targets), Whitening.of(table, predictors.names)

        white, standard = whiten(table), (targets - plain.center) / plain.spread
        slopes = _rough_slopes(white, standard)
        residuals = standard - white @ slopes
        center = np.median(residuals)
        spread = np.quantile(np.abs(residuals - center), 0.75)
        if spread < _EXACT:
            raise ValueError("The predictors give most values exactly, so no error is left to fit.")
        values = np.column_stack([(residuals - center) / spread, white])[np.argsort(residuals)]
        scale = float(plain.center + plain.spread * center), float(plain.spread * spread)
        return cls(values, *scale, predictors, table, targets, whiten, slopes / spread)

    def likelihood(self, options: FitOptions) -> LinearLikelihood:
        errors = options.likelihood
        return LinearLikelihood(errors.transform, errors.base, self.x.shape[1])


def _check_sizes(rows: int, slopes: int, targets: int) -> None:
    if rows != targets:
        advice = " Give `x` a row for each value: transpose it." if slopes == targets else ""
        raise ValueError(f"`x` has {rows:,} rows, and `y` has {targets:,} values.{advice}")
    least = MINIMUM_SIZE + 2 * slopes
    if rows < least:
        raise ValueError(f"Too few rows: {slopes} slope(s) need at least {least}, not {rows}.")


def _rough_slopes(white: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Huber's regression by reweighting, so that a far value does not lead the search astray."""
    table, weights = np.column_stack([np.ones(len(y)), white]), np.ones(len(y))
    distances = np.abs(y)
    for _ in range(_REWEIGHTINGS):
        typical = np.quantile(distances, 0.75)
        if typical > 0.0:
            weights = typical / np.maximum(distances, typical)
        weighted = table.T * weights
        solution = np.linalg.lstsq(weighted @ table, weighted @ y, rcond=None)[0]
        distances = np.abs(y - table @ solution)
    return solution[1:]
