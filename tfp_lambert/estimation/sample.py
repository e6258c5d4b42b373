"""Puts the data given to `fit` on a standard scale, apart from its point masses."""

import dataclasses
import math
from typing import Self

import numpy as np

from tfp_lambert.distributions.links import Link
from tfp_lambert.estimation.likelihood import Likelihood
from tfp_lambert.estimation.masses import PointMasses
from tfp_lambert.estimation.observations import Observations, check_distinct
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.rows import Rows
from tfp_lambert.estimation.support import MINIMUM_SIZE

# A count this far from the median is taken as exact: its density has more digits than the
# difference of two probabilities.
_FAR_COUNT = 1e4


@dataclasses.dataclass(frozen=True)
class Sample:
    """The body of the data, whose linked values are `center + spread * rows.values`.

    No estimator then depends on the units.

    Attributes:
        places: `[len(rows)]`, where each row stands in `data`.
    """

    data: Observations
    masses: PointMasses
    link: Link
    rows: Rows
    places: np.ndarray
    center: float
    spread: float

    @classmethod
    def of(cls, data: Observations) -> "Sample":
        """Under the identity link. Raises a ValueError that names what cannot be fitted."""
        masses = PointMasses.of(data, np.empty((len(data.values), 0)))
        return cls(data, masses, Link(), *standard_body(data, Link()))

    def under(self, name: str) -> Self:
        """The same data under another link."""
        if name == self.link.name:
            return self
        data = self.data
        if name == "log" and data.support.low < 0.0:
            if data.values.min() <= 0.0:
                raise ValueError(
                    f"The log link needs positive values, or zeros at a bound, but one is "
                    f"{data.values.min():.12g}. Use the identity."
                )
            data = dataclasses.replace(data, support=dataclasses.replace(data.support, low=0.0))
        return self._linked(data, data.support.link(name))

    def likelihood(self, options: FitOptions) -> Likelihood:
        """The likelihood that takes `rows`."""
        return dataclasses.replace(options.likelihood, predictors=self.rows.predictors.shape[1])

    def log_likelihood(self, likelihood: Likelihood, theta: np.ndarray) -> float:
        """Of all the data, in their own units."""
        rows = self.rows
        is_exact = slice(None) if rows.ends is None else rows.ends[0] == rows.ends[1]
        stretches = self.link.log_derivative(self.data.values[self.places[is_exact]])
        jacobian = float(rows.weights[is_exact] @ (stretches - math.log(self.spread)))
        return likelihood.total(rows.merged(), theta)[0] + jacobian + self.masses.log_likelihood

    def is_plain(self, likelihood: Likelihood, theta: np.ndarray) -> bool:
        """Whether all the linked values are exact draws from the family."""
        return not self.masses.sides.size and likelihood.is_plain(self.rows, theta)

    def _linked(self, data: Observations, link: Link) -> Self:
        rows, places, center, spread = standard_body(data, link)
        return dataclasses.replace(
            self, data=data, link=link, rows=rows, places=places, center=center, spread=spread
        )


@np.errstate(all="ignore")
def standard_body(data: Observations, link: Link) -> tuple[Rows, np.ndarray, float, float]:
    """The sorted rows that are at no point mass, their places in `data`, the center and spread."""
    start, end = max(data.support.edges[0], link.low), data.support.edges[1]
    lower, upper = np.clip(data.unrounded(), start, end)
    says_nothing = (lower == start) & (upper == end)
    places = np.flatnonzero((data.weights > 0.0) & ~data.at_masses.any(axis=0) & ~says_nothing)
    lower, upper, values = lower[places], upper[places], data.values[places]
    _check_body(data, places)

    if data.support.is_count:
        is_far = ~data.limits.is_censored[places] & (abs(values - np.median(values)) > _FAR_COUNT)
        is_far &= lower > start
        lower, upper = np.where(is_far, values, [lower, upper])
    middles = np.where(np.isinf(lower), upper, lower + 0.5 * (upper - lower))
    points = link.forward(np.where(np.isinf(data.limits.upper[places]), lower, middles))
    ends = link.forward(np.stack([lower, upper])) if np.any(lower < upper) else None
    bounds = link.forward(np.array([[start], [end]]))
    weights, variances = data.weights[places], data.variances[places]
    rows = Rows(points, ends, bounds, weights, variances, np.empty((len(places), 0)))

    order = np.argsort(points) if ends is None else np.lexsort([upper, points])
    rows, places = rows[order], places[order]
    center = rows.median
    spread = float(np.median(np.abs(points[points != center] - center)))
    rows = rows.standardized(center, spread)
    if not np.all(np.abs(rows.values[[0, -1]]) < 1e150):
        raise ValueError("The values span too many orders of magnitude. Fit their logarithms.")
    return rows, places, center, spread


def _check_body(data: Observations, places: np.ndarray) -> None:
    size = round(data.weights[places].sum())
    if size < MINIMUM_SIZE:
        raise ValueError(
            f"Too few values lie off the bounds: a fit needs at least {MINIMUM_SIZE}, not {size}."
        )
    check_distinct(data.values[places], "Off its bounds, the sample")
