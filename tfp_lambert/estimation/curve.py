"""A fitted distribution on arrays: what `BoundedLambertW` is on tensors."""

import dataclasses
import functools
import math

import numpy as np
from scipy import special
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.links import Link
from tfp_lambert.distributions.skew import SkewLambertW, SkewLambertWNormal
from tfp_lambert.distributions.tail import TailLambertW, TailLambertWNormal
from tfp_lambert.estimation.bases import StudentT
from tfp_lambert.estimation.likelihood import Likelihood, log_difference, normal_scores
from tfp_lambert.estimation.support import Support
from tfp_lambert.estimation.transforms import Tail


@dataclasses.dataclass(frozen=True)
class Curve:
    """The distribution of `y`, where `link(y) = center + spread * error` in its body.

    An error follows `likelihood` at `theta`, cut at the support's edges. An error at an edge
    stands for the point mass there. Callers turn off NumPy's warnings about infinities.

    Attributes:
        center: A number, or `[m, 1]` for the rows of a regression. Arguments broadcast with it.
        log_odds: `[2, ...]`, of the lower and the upper point mass against the body.
    """

    likelihood: Likelihood
    theta: np.ndarray
    center: np.ndarray | float
    spread: float
    link: Link = dataclasses.field(default_factory=Link)
    support: Support = dataclasses.field(default_factory=Support)
    log_odds: np.ndarray = dataclasses.field(default_factory=lambda: np.full(2, -np.inf))

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        """The errors at the edges: `[2, ...]`."""
        return np.stack([self.to_errors(np.array(edge)) for edge in self.support.edges])

    @functools.cached_property
    def log_masses(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log probabilities of the lower point mass, the body and the upper point mass."""
        low, high = self.log_odds
        body = -np.logaddexp(0.0, np.logaddexp(low, high))
        return low + body, body, high + body

    def to_errors(self, y: np.ndarray) -> np.ndarray:
        return (self.link.forward(y) - self.center) / self.spread

    def to_unrounded(self, errors: np.ndarray) -> np.ndarray:
        low, high = self.support.low, self.support.high
        y = np.clip(self.link.inverse(self.center + self.spread * errors), low, high)
        return np.where(errors <= self.bounds[0], low, np.where(errors >= self.bounds[1], high, y))

    def to_values(self, errors: np.ndarray) -> np.ndarray:
        y = self.to_unrounded(errors)
        return np.ceil(y - 0.5) + 0.0 if self.support.is_count else y

    def log_shares(self, errors: np.ndarray) -> np.ndarray:
        """The log probabilities below and above some errors, point masses included: `[2, ...]`."""
        low, body, high = self.log_masses
        errors = np.clip(errors, *self.bounds)
        below, above = body + self.likelihood.log_shares(errors, self.bounds, self.theta)
        return np.stack([np.logaddexp(low, below), np.logaddexp(high, above)])

    def to_normal(self, errors: np.ndarray) -> np.ndarray:
        """Where a standard normal has the probability that lies below `errors`."""
        return normal_scores(self.log_shares(errors))

    def from_normal(self, u: np.ndarray) -> np.ndarray:
        """The inverse of `to_normal`."""
        likelihood, free = self.likelihood, self.theta[self.likelihood.free]
        low, body, high = self.log_masses
        start, end = likelihood.to_base(self.bounds, self.theta)
        retained = likelihood.log_between(start, end, free) - body
        inside_below = log_difference(special.log_ndtr(u), low)
        inside_above = log_difference(special.log_ndtr(-u), high)
        below = np.logaddexp(likelihood.base.log_cdf(start, free), inside_below + retained)
        above = np.logaddexp(likelihood.base.log_cdf(-end, free), inside_above + retained)
        z = likelihood.base.from_log_cdf(np.minimum(below, above), free)
        errors = likelihood.from_base(np.where(below < above, z, -z), self.theta)
        errors = np.where(inside_above == -np.inf, np.inf, errors)
        return np.clip(np.where(inside_below == -np.inf, -np.inf, errors), *self.bounds)

    def tails(self, y: np.ndarray) -> np.ndarray:
        """`P(Y <= y)` and `P(Y > y)`: `[2, ...]`."""
        limit = np.floor(y) + 0.5 if self.support.is_count else y
        below, above = np.exp(self.log_shares(self.to_errors(limit)))
        is_past = y >= self.support.high
        is_outside = is_past | (y < self.support.low)
        return np.where(is_outside, [is_past, ~is_past], [below, above])

    def log_prob(self, y: np.ndarray) -> np.ndarray:
        """For `[n]` values: a log probability at a point mass and of a count, else a density."""
        likelihood, (low, body, high) = self.likelihood, self.log_masses
        if self.support.is_count:
            ends = self.to_errors(y + np.array([[-0.5], [0.5]]))
            value = likelihood.interval_terms(ends, self.theta)[0]
        else:
            errors = self.to_errors(y)
            value = likelihood.density_terms(errors, self.theta)[0] - math.log(self.spread)
            value = np.where(np.isinf(errors), -np.inf, value + self.link.log_derivative(y))
        value += body - likelihood.interval_terms(self.bounds[:, None], self.theta)[0]
        start, end = self.support.edges
        value = np.where((y < start) | (y > end), -np.inf, value)
        return np.select(list(self.support.at_masses(y)), [low, high], value)

    def family(self) -> SkewLambertW | TailLambertW:
        """The TFP distribution of `link(y)` before it is cut, in float64."""
        loc, scale = self.center + self.spread * self.theta[0], self.spread * self.theta[1]
        shape = list(self.theta[self.likelihood.shape]) or [0.0]
        base, has_tails = self.likelihood.base, isinstance(self.likelihood.transform, Tail)
        if not isinstance(base, StudentT):
            return (TailLambertWNormal if has_tails else SkewLambertWNormal)(loc, scale, *shape)
        student = tfd.StudentT(np.float64(base.df or self.theta[-1]), 0.0, 1.0)
        return (TailLambertW if has_tails else SkewLambertW)(student, loc, scale, *shape)

    def bounded(self) -> BoundedLambertW:
        """The TFP distribution of `y`."""
        low, _, high = np.exp(self.log_masses)
        return self.support.distribution(self.family(), self.link.name, low, high)

    @np.errstate(all="ignore")
    def is_family(self, tolerance: float) -> bool:
        """Whether `y` follows `family()`, apart from a probability of `tolerance`."""
        support, free = self.support, self.theta[self.likelihood.free]
        start, end = self.likelihood.to_base(self.bounds, self.theta)
        cut = self.likelihood.base.cdf(np.array([start, -end]), free).sum()
        has_atoms = support.is_count or support.has_low_mass or support.has_high_mass
        return self.link.name == "identity" and not has_atoms and cut <= tolerance

    def distribution(self) -> SkewLambertW | TailLambertW | BoundedLambertW:
        """`bounded()`, or `family()` if no float64 probability can tell them apart."""
        return self.family() if self.is_family(math.ulp(1.0)) else self.bounded()

    def moment(self, order: int) -> float:
        """`E[Y^order]`, which may be infinite or NaN."""
        distribution = self.distribution()
        is_standard = self.center == self.theta[0] == 0.0 and self.spread == self.theta[1] == 1.0
        if is_standard and isinstance(distribution, SkewLambertWNormal | TailLambertWNormal):
            return float(distribution._raw_moment(order))
        return float(self.bounded()._moment(order, np.float64(0.0)))
