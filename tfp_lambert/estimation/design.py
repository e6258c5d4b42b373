"""Checks the data given to `regress`, and puts it on a standard scale."""

import dataclasses
from typing import Any, Self

import numpy as np
from scipy import linalg

from tfp_lambert.distributions.links import Link
from tfp_lambert.estimation.masses import PointMasses
from tfp_lambert.estimation.observations import Observations
from tfp_lambert.estimation.predictors import Predictors
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.sample import Sample, standard_body
from tfp_lambert.estimation.support import MINIMUM_SIZE

_DEPENDENT = 1e-7  # the share of a predictor's spread that the earlier ones must leave
_EXACT = 1e-11  # the share of y's spread that the predictors must leave
_REWEIGHTINGS = 10


@dataclasses.dataclass(frozen=True)
class Whitening:
    """Gives `k` predictors mean 0, and the identity for their covariance.

    Attributes:
        rotation: `[k, kept]`. A predictor that is constant, or follows from earlier ones, is left
            out, and has a row of zeros.
    """

    means: np.ndarray
    units: np.ndarray
    rotation: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, weights: np.ndarray) -> "Whitening":
        means, ranges = np.average(table, axis=0, weights=weights), np.ptp(table, axis=0)
        units, kept = np.where(ranges > 0.0, ranges, 1.0), np.flatnonzero(ranges)
        scaled = (table - means) / units * np.sqrt(weights / weights.sum())[:, None]
        rotation = np.zeros((len(means), 0))
        while kept.size:
            triangle = np.linalg.qr(scaled[:, kept], mode="r")
            is_dependent = np.abs(np.diag(triangle)) < _DEPENDENT * np.linalg.norm(triangle, axis=0)
            if not is_dependent.any():
                rotation = np.zeros((len(means), len(kept)))
                rotation[kept] = linalg.solve_triangular(triangle, np.eye(len(kept)))
                break
            kept = np.delete(kept, is_dependent.argmax())
        return cls(means, units, rotation)

    def __call__(self, table: Any) -> Any:
        """`[m, k]` to `[m, kept]`, for an array or a float64 tensor."""
        return ((table - self.means) / self.units) @ self.rotation

    @property
    def is_left_out(self) -> np.ndarray:
        """`[k]`."""
        return np.count_nonzero(self.rotation, axis=1) == 0

    @property
    def to_own_units(self) -> np.ndarray:
        """`[1 + k, 1 + kept]`: turns an intercept and whitened slopes into those of `x / units`."""
        turn = linalg.block_diag(1.0, self.rotation)
        turn[0, 1:] = -(self.means / self.units) @ self.rotation
        return turn


@dataclasses.dataclass(frozen=True)
class Design(Sample):
    """A regression's body, less a first fit, and sorted by what is left.

    In each row, `link(y) = center + spread * (rows.values + rows.predictors @ first_slopes)`.

    Attributes:
        x: `[n, k]`, the predictors as numbers, in their own order and units.
        whiten: Made for the rows of the body.
        whiten_all: Made for all rows. The point masses take these.
    """

    predictors: Predictors
    x: np.ndarray
    whiten: Whitening
    whiten_all: Whitening
    first_slopes: np.ndarray

    @classmethod
    def between(cls, x: Any, data: Observations) -> "Design":
        """Raises a ValueError that names the cause if `data` cannot be regressed on `x`."""
        predictors = Predictors.of(x)
        table = predictors.table(x)
        body = standard_body(data, Link())
        places = body[1]
        _check_sizes(table, data, places)
        is_used = data.weights > 0.0
        whiten_all = Whitening.of(table[is_used], data.weights[is_used])
        _check_independent(table[is_used], whiten_all, predictors.names)
        whiten = whiten_all
        if len(places) < is_used.sum():
            whiten = Whitening.of(table[places], data.weights[places])
        if data.has_guessed_ceiling and not _presses_on_ceiling(data, whiten(table), places):
            open_above = dataclasses.replace(data.support, high=np.inf)
            data = dataclasses.replace(data, support=open_above)
            body = standard_body(data, Link())
        masses = PointMasses.of(data, whiten_all(table))
        unfitted = cls(
            data, masses, Link(), *body, predictors, table, whiten, whiten_all, np.empty(0)
        )
        return unfitted._less_first_fit()

    def _linked(self, data: Observations, link: Link) -> Self:
        return super()._linked(data, link)._less_first_fit()

    def _less_first_fit(self) -> Self:
        rows = dataclasses.replace(self.rows, predictors=self.whiten(self.x[self.places]))
        slopes = _rough_slopes(rows)
        line = rows.predictors @ slopes
        residuals = rows.values - line
        center = np.median(residuals)
        spread = np.quantile(np.abs(residuals - center), 0.75)
        if rows.ends is not None:  # most counts may lie on the line, and most limits too
            spread = max(spread, 0.1 * np.std(residuals))
        if spread < _EXACT:
            raise ValueError("The predictors give most values exactly, so no error is left to fit.")
        order = np.argsort(residuals)
        return dataclasses.replace(
            self,
            rows=rows.standardized(line + center, spread)[order],
            places=self.places[order],
            center=float(self.center + self.spread * center),
            spread=float(self.spread * spread),
            first_slopes=slopes / spread,
        )


def _check_sizes(table: np.ndarray, data: Observations, body: np.ndarray) -> None:
    (rows, slopes), targets = table.shape, len(data.values)
    if rows != targets:
        advice = " Give `x` a row for each value: transpose it." if slopes == targets else ""
        raise ValueError(f"`x` has {rows:,} rows, and `y` has {targets:,} values.{advice}")
    known = body[np.isfinite(data.limits.upper[body])]
    size, least = round(data.weights[known].sum()), MINIMUM_SIZE + 2 * slopes
    if size < least or len(body) <= slopes + 1:
        which = " that are neither censored nor at a bound" if len(known) < rows else ""
        raise ValueError(
            f"Too few rows{which}: {slopes} slope(s) need at least {least}, "
            f"not {min(size, len(known))}."
        )


def _check_independent(table: np.ndarray, whiten: Whitening, names: tuple[str, ...]) -> None:
    for index in np.flatnonzero(whiten.is_left_out):
        if np.ptp(table[:, index]):
            raise ValueError(
                f"The predictor {names[index]!r} follows from those before it. Leave one out."
            )
        raise ValueError(
            f"The predictor {names[index]!r} is constant. "
            "Leave it out: an intercept is always fitted."
        )


def _presses_on_ceiling(data: Observations, white: np.ndarray, body: np.ndarray) -> bool:
    """Whether the residuals, shuffled among the rows, would put more than one above the bound.

    Values also come near 100 because the predictors stop there, and a line must then go on rising.
    """
    y, weights = data.values[body], data.weights[body]
    line = white[body] @ ((weights * y) @ white[body]) / weights.sum()
    passing = len(y) - np.searchsorted(np.sort(y - line), data.support.high - line)
    return bool(weights @ passing / len(y) > 1.0)


def _rough_slopes(rows: Rows) -> np.ndarray:
    """Huber's regression by reweighting, so that a far value does not lead the search astray."""
    y, weights = rows.values, rows.weights
    table, distances = np.column_stack([np.ones(len(y)), rows.predictors]), np.abs(y)
    for _ in range(_REWEIGHTINGS):
        typical = np.quantile(distances, 0.75)
        if typical > 0.0:
            weights = rows.weights * typical / np.maximum(distances, typical)
        weighted = table.T * weights
        solution = np.linalg.lstsq(weighted @ table, weighted @ y, rcond=None)[0]
        distances = np.abs(y - table @ solution)
    return solution[1:]
