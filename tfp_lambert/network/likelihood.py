"""What a network's outputs mean, and the likelihood that trains them.

A linked and standardized value is `loc + scale skew(tail(Z))` for a standard normal `Z`. That fits
as well as a skewed Student-t, and its distribution function is cheap enough for every step.

`Likelihood.log_prob` is that of `Likelihood.distribution`, less a constant. It takes the link and
the bounds as data, in standard units, so that float32 is enough and one program trains all links.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability.python.internal import special_math

from tfp_lambert import formulas
from tfp_lambert.distributions.bounded import BoundedLambertW
from tfp_lambert.distributions.links import Link
from tfp_lambert.distributions.skew import SkewLambertW
from tfp_lambert.distributions.tail import TailLambertWNormal
from tfp_lambert.estimation.support import Support
from tfp_lambert.network.sampling import Rows
from tfp_lambert.special import TENSOR_OPS, fill_where


class Outputs(NamedTuple):
    """The last axis of a network's output. The masses are log-odds against the body."""

    loc: Any
    log_scale: Any
    skewness: Any
    tailweight: Any
    low_mass: Any
    high_mass: Any


# How fast each output comes to depend on the row. A shape takes more rows to learn than a median.
PACES = np.array(Outputs(1.0, 1.0, 0.3, 0.3, 1.0, 1.0), np.float32)

_FIRST_TAILWEIGHT = -2.5  # 0.08, which is about a Student-t with 9 degrees of freedom
_LOG_SCALE_LIMIT = 10.0
_NORMAL_IQR = 1.349
_FARTHEST = 1e15
_FARTHEST_SCORE = 1e4
# In float32 a count's probability loses its digits in a narrower interval, so the density serves.
_NARROW = 0.002


class _Targets(NamedTuple):
    """The last axis of the targets. A value is from `lower` to `upper`, and exact if they agree."""

    lower: Any
    upper: Any
    floor: Any
    ceiling: Any
    is_low_mass: Any
    is_high_mass: Any
    is_censored: Any


@dataclasses.dataclass(frozen=True)
class Scaling:
    """From values to standard units: the link, and then a center and a spread.

    Attributes:
        highest_exact: The highest value that is not censored.
    """

    support: Support
    link: Link
    center: float
    spread: float
    highest_exact: float

    @classmethod
    def of(cls, support: Support, link_name: str, rows: Rows) -> "Scaling":
        link = support.link(link_name)
        body = rows.y[~support.at_masses(rows.y).any(axis=0)]
        # The logarithm of a count of 0 is infinite, but that of the values that round to it is not.
        linked = link.forward(np.maximum(body, link.low + 0.25) if support.is_count else body)
        lower, center, upper = np.quantile(linked, [0.25, 0.5, 0.75])
        spread = (upper - lower) / _NORMAL_IQR or np.abs(linked - center).mean()
        highest_exact = float(rows.y[~rows.censored].max())
        return cls(support, link, float(center), float(spread) or 1.0, highest_exact)

    def exceeded(self, limits: np.ndarray) -> np.ndarray:
        """What censored values lie above. A count such as "5 or more" may equal its limit."""
        return limits - (self.support.is_count & (limits > self.highest_exact))

    @np.errstate(all="ignore")
    def targets(self, y: np.ndarray, censored: np.ndarray) -> np.ndarray:
        """`[rows, 7]` float32 targets from `[rows]` values and the marks of lower limits."""
        floor, ceiling = self._standard(np.array(self.support.edges))
        y = np.where(censored, self.exceeded(y), y)
        half_step = 0.5 * self.support.is_count
        lower, upper = self._standard(y - half_step), self._standard(y + half_step)
        is_exact = ~(upper - lower > _NARROW)
        lower = np.where(censored, upper, np.where(is_exact, self._standard(y), lower))
        upper = np.where(censored, ceiling, np.where(is_exact, lower, upper))
        at_masses = self.support.at_masses(y) & ~censored
        lower, upper = np.where(at_masses.any(axis=0), 0.0, [np.maximum(lower, floor), upper])
        columns = _Targets(lower, upper, floor, ceiling, at_masses[0], at_masses[1], censored)
        return np.stack(np.broadcast_arrays(*columns), axis=-1).astype(np.float32)

    def log_derivatives(self, y: np.ndarray, censored: np.ndarray) -> np.ndarray:
        """What turns each of `[rows]` log-likelihoods in standard units into one in `y`'s."""
        targets = _Targets(*self.targets(y, censored).T)
        is_other = targets.is_low_mass + targets.is_high_mass + targets.is_censored > 0.0
        is_density = (targets.lower == targets.upper) & ~is_other
        terms = np.zeros(len(y))
        terms[is_density] = self.link.log_derivative(y[is_density]) - math.log(self.spread)
        return terms

    def _standard(self, y: np.ndarray) -> np.ndarray:
        standard = (self.link.forward(y) - self.center) / self.spread
        return np.where(np.isinf(standard), standard, standard.clip(-_FARTHEST, _FARTHEST))


@dataclasses.dataclass(frozen=True)
class Likelihood:
    """The family behind the outputs. With both limits at 0 it is a normal distribution."""

    support: Support
    has_censoring: bool
    max_skewness: float = 1.0
    max_tailweight: float = 1.0

    def start(self, y: np.ndarray) -> np.ndarray:
        """The `[p]` outputs that suit the values `y` before any predictor is known."""
        at_masses = self.support.at_masses(y).sum(axis=1)
        log_odds = np.log((at_masses + 0.5) / (len(y) - at_masses.sum()))
        return np.array(Outputs(0.0, 0.0, 0.0, _FIRST_TAILWEIGHT, *log_odds))

    def distribution(self, outputs: tf.Tensor, scaling: Scaling) -> BoundedLambertW:
        """The distribution of the values, in their own units, for `[rows, p]` float64 outputs."""
        raw = Outputs(*tf.unstack(outputs, axis=-1))
        log_scale, skewness, tailweight = self._shape(raw)
        base = TailLambertWNormal(np.float64(0.0), np.float64(1.0), tailweight)
        loc, scale = scaling.center + scaling.spread * raw.loc, scaling.spread * tf.exp(log_scale)
        _, low_mass, high_mass = map(tf.exp, self._log_shares(raw))
        body = SkewLambertW(base, loc, scale, skewness)
        return self.support.distribution(body, scaling.link.name, low_mass, high_mass)

    def log_prob(self, targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """`[...]` from targets `[..., 7]` and outputs `[..., p]`, which broadcast together."""
        given, raw = _Targets(*tf.unstack(targets, axis=-1)), Outputs(*tf.unstack(outputs, axis=-1))
        has_intervals = self.has_censoring or self.support.is_count
        is_cut = any(map(math.isfinite, self.support.edges))
        points = [
            given.lower,
            *[given.upper] * has_intervals,
            *[given.floor, given.ceiling] * is_cut,
        ]
        scores, log_slopes = self._normal_scores(tf.stack(points), raw)

        body = log_slopes[0] - 0.5 * tf.square(scores[0]) - 0.5 * math.log(2.0 * math.pi)
        if has_intervals:
            is_exact = tf.equal(given.lower, given.upper) & tf.equal(given.is_censored, 0.0)
            body = tf.where(is_exact, body, _log_between(scores[0], scores[1]))
        if is_cut:
            body -= _log_between(scores[-2], scores[-1])

        in_body, at_low, at_high = self._log_shares(raw)
        value = in_body + body
        if self.support.has_high_mass:
            above = tf.reduce_logsumexp(tf.stack([value, at_high]), axis=0)
            value = tf.where(given.is_censored > 0.0, above, value)
            value = tf.where(given.is_high_mass > 0.0, at_high, value)
        return tf.where(given.is_low_mass > 0.0, at_low, value)

    def _shape(self, raw: Outputs) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        return (
            tf.clip_by_value(raw.log_scale, -_LOG_SCALE_LIMIT, _LOG_SCALE_LIMIT),
            self.max_skewness * tf.tanh(raw.skewness),
            self.max_tailweight * tf.sigmoid(raw.tailweight),
        )

    def _log_shares(self, raw: Outputs) -> list[tf.Tensor]:
        """The log probabilities of the body, of the lower point mass and of the upper."""
        zeros = tf.zeros_like(raw.loc)
        low = raw.low_mass if self.support.has_low_mass else zeros - _FARTHEST_SCORE
        high = raw.high_mass if self.support.has_high_mass else zeros - _FARTHEST_SCORE
        return tf.unstack(tf.nn.log_softmax(tf.stack([zeros, low, high], axis=-1)), axis=-1)

    def _normal_scores(self, points: tf.Tensor, raw: Outputs) -> tuple[tf.Tensor, tf.Tensor]:
        """The `Z` that becomes each point, and the logarithm of its derivative."""
        log_scale, skewness, tailweight = self._shape(raw)
        is_infinite = tf.math.is_inf(points)
        standard = (fill_where(is_infinite, 0.0, points) - raw.loc) * tf.exp(-log_scale)
        unskewed, skew_slope = formulas.unskew(standard, skewness, TENSOR_OPS)
        scores, tail_slope = formulas.untail(unskewed, tailweight, TENSOR_OPS)
        scores = tf.where(is_infinite, points, scores)
        scores = tf.clip_by_value(scores, -_FARTHEST_SCORE, _FARTHEST_SCORE)
        return scores, skew_slope + tail_slope - log_scale


def _log_between(lower: tf.Tensor, upper: tf.Tensor) -> tf.Tensor:
    """`log P(lower < Z < upper)`, from the tail in which it keeps its digits."""
    is_right = lower + upper > 0.0
    ends = tf.where(is_right, tf.stack([-upper, -lower]), tf.stack([lower, upper]))
    smaller, larger = tf.unstack(special_math.log_ndtr(ends))
    return larger + tf.math.log(-tf.math.expm1(tf.minimum(smaller - larger, -1e-7)))
