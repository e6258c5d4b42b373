"""The distributions in float64 NumPy. Parameters and arguments all broadcast together."""

import abc
import dataclasses
import math
from typing import Any

import numpy as np
from scipy import special

from trainer.model.distributions.lambert import formulas
from trainer.model.distributions.quantiles import (
    QUADRATURE_SCORES,
    QUADRATURE_WEIGHTS,
    SCORES,
    piecewise_linear,
)
from trainer.model.distributions.tempered import tempered_log_density
from trainer.model.range import Range

LARGEST_COUNT = 2.0**48
"""Where a search for a quantile ends. TFP's count distributions return NaN far beyond it."""

_LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2

# `np.where` computes both branches, and the one that it drops may be NaN.
_quiet = np.errstate(all="ignore")


class Twin(abc.ABC):
    """A distribution on arrays.

    It is given by its upper tail, not its CDF: most cells are all but surely 0, and `1 - cdf`
    would have no digits left for the rest.

    Attributes:
        discrete: whether all its mass is on whole numbers.
    """

    discrete: bool = False

    @abc.abstractmethod
    def log_prob(self, x: Any) -> np.ndarray:
        """The logarithm of the probability of `x`, or of the density there."""

    @abc.abstractmethod
    def survival(self, x: Any) -> np.ndarray:
        """`P(X > x)`."""

    def at_least(self, x: Any) -> np.ndarray:
        """`P(X >= x)`, for an `x` that is not a count of 0."""
        return self.survival(np.ceil(x) - 1 if self.discrete else x)

    def mean(self) -> np.ndarray:
        """The expected value. See `Probabilistic.has_mean`."""
        raise NotImplementedError

    def inverse_survival(self, tail: Any) -> np.ndarray:
        """The least `x` with `P(X > x) <= tail`, which is the quantile at `1 - tail`."""
        return self._search_counts(tail) if self.discrete else self._search_floats(tail)

    def _search_counts(self, tail: Any) -> np.ndarray:
        """Widen a span of counts until it holds every answer, and then bisect it."""
        span = 1.0
        while span < LARGEST_COUNT and (self.survival(span - 1) > tail).any():
            span *= 8
        found = np.zeros(np.shape(self.survival(-1.0) > tail))
        while span > 1:
            span /= 2
            found += span * (self.survival(found + span - 1) > tail)
        return found[()]

    def _search_floats(self, tail: Any) -> np.ndarray:
        """Bisection on the bits of a float32 takes 32 steps at any scale."""

        def from_bits(bits: np.ndarray) -> np.ndarray:
            return np.sign(bits) * np.int32(abs(bits)).view(np.float32).astype(np.float64)

        high: Any = np.int64(np.finfo(np.float32).max.view(np.int32))
        low = -high
        for _ in range(32):
            middle = (low + high + 1) // 2
            is_reached = self.survival(from_bits(middle)) <= tail
            low = np.where(is_reached, low, middle)
            high = np.where(is_reached, middle, high)
        return from_bits(high)


@dataclasses.dataclass
class Poisson(Twin):
    """See `tfd.Poisson`."""

    log_rate: Any
    discrete = True

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        return x * self.log_rate - np.exp(self.log_rate) - special.gammaln(x + 1)

    @_quiet
    def survival(self, x: Any) -> np.ndarray:
        return np.where(x < 0, 1.0, special.gammainc(np.floor(x) + 1, np.exp(self.log_rate)))


@dataclasses.dataclass
class NegativeBinomial(Twin):
    """See `tfd.NegativeBinomial`. `total_count` need not be whole."""

    total_count: Any
    logits: Any
    discrete = True

    def log_prob(self, x: Any) -> np.ndarray:
        shape = self.total_count
        log_ways = np.where(x == 0, 0.0, -special.betaln(x + 1, shape) - np.log(x + shape))
        log_failures = shape * special.log_expit(-self.logits)
        return log_ways + log_failures + x * special.log_expit(self.logits)

    def survival(self, x: Any) -> np.ndarray:
        shape = self.total_count
        count = np.floor(x) + 1
        # A probability this near to 1 has few digits, so its complement stands in.
        is_flipped = self.logits > 15
        probability = special.expit(np.where(is_flipped, -self.logits, self.logits))
        first = np.where(is_flipped, shape, count)
        second = np.where(is_flipped, count, shape)
        tail = special.betainc(first, second, probability)
        return np.where(x < 0, 1.0, np.where(is_flipped, 1 - tail, tail))


@dataclasses.dataclass
class Skewed(Twin):
    """`SkewLambertW` on a standard normal base or, with `df`, on Student's t."""

    loc: Any
    scale: Any
    skewness: Any
    df: Any = None

    @_quiet
    def to_base(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """The base's draw that gives `x`, and the log of its derivative."""
        z, log_det = formulas.unskew((x - self.loc) / self.scale, self.skewness)
        return z, log_det - np.log(self.scale)

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        z, log_det = self.to_base(x)
        df = self.df
        if df is None:
            return log_det - z**2 / 2 - _LOG_SQRT_TWO_PI
        log_normalizer = np.log(df) / 2 + special.betaln(0.5, df / 2)
        return log_det - (df + 1) / 2 * np.log1p(z**2 / df) - log_normalizer

    def survival(self, x: Any) -> np.ndarray:
        z, _ = self.to_base(x)
        return special.ndtr(-z) if self.df is None else special.stdtr(self.df, -z)

    @_quiet
    def inverse_survival(self, tail: Any) -> np.ndarray:
        z = -(special.ndtri(tail) if self.df is None else special.stdtrit(self.df, tail))
        return self.from_base(z)

    def from_base(self, z: Any) -> np.ndarray:
        """The value that a draw of the base gives."""
        return self.loc + self.scale * formulas.skew(z, self.skewness)


@dataclasses.dataclass
class Tempered(Twin):
    """`SkewLambertW` with the scale `width`, on the base `asinh(T scale / width)`.

    `T` is Student's t. Near the median this is `loc + scale T`, but the base's tails fall
    exponentially beyond `width`.
    """

    loc: Any
    scale: Any
    skewness: Any
    df: Any
    width: float

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        z, log_det = self._outer.to_base(x)
        return log_det + tempered_log_density(z, self.scale / self.width, self.df)

    @_quiet
    def survival(self, x: Any) -> np.ndarray:
        z, _ = self._outer.to_base(x)
        return special.stdtr(self.df, -np.sinh(z) * self.width / self.scale)

    @_quiet
    def inverse_survival(self, tail: Any) -> np.ndarray:
        draw = -special.stdtrit(self.df, tail)
        return self._outer.from_base(np.arcsinh(draw * self.scale / self.width))

    @property
    def _outer(self) -> Skewed:
        return Skewed(self.loc, self.width, self.skewness)


@dataclasses.dataclass
class NonNegative(Twin):
    """See `trainer.model.distributions.non_negative.NonNegative`."""

    latent_distribution: Any
    link: str
    zero_logit: Any = -math.inf

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        draw = self._to_latent(x)
        log_prob = self.latent_distribution.log_prob(draw)
        if self.link == "log":
            log_prob = log_prob + special.log_expit(-self.zero_logit) - draw
        if np.any(x == 0):
            log_prob = np.where(x == 0, self._log_prob_of_zero(), log_prob)
        return np.where(x < 0, -np.inf, log_prob)

    @_quiet
    def survival(self, x: Any) -> np.ndarray:
        of_draw = self.latent_distribution.survival(self._to_latent(x))
        return np.where(x < 0, 1.0, special.expit(-self.zero_logit) * of_draw)

    def at_least(self, x: Any) -> np.ndarray:
        return np.where(x <= 0, 1.0, self.survival(x))

    @_quiet
    def inverse_survival(self, tail: Any) -> np.ndarray:
        of_draw = tail / special.expit(-self.zero_logit)
        quantile = self._from_latent(self.latent_distribution.inverse_survival(of_draw))
        return np.where(of_draw >= 1, 0.0, quantile)

    @_quiet
    def mean(self) -> np.ndarray:
        """That of a normal base. Under the log link, the skewness must not be positive."""
        terms = (
            weight * self._from_latent(self.latent_distribution.from_base(score))
            for score, weight in zip(QUADRATURE_SCORES, QUADRATURE_WEIGHTS, strict=True)
        )
        return special.expit(-self.zero_logit) * sum(terms)

    def _to_latent(self, x: Any) -> Any:
        return np.log(x) if self.link == "log" else x

    def _from_latent(self, draw: Any) -> np.ndarray:
        return np.exp(draw) if self.link == "log" else np.maximum(draw, 0.0)

    def _log_prob_of_zero(self) -> np.ndarray:
        if self.link == "log":
            return special.log_expit(self.zero_logit)
        return quick_log_cdf(self.latent_distribution, 0.0)


@dataclasses.dataclass
class Tapered(Twin):
    """See `trainer.model.distributions.tapered.Tapered`."""

    distribution: Twin
    start: Any
    index: float

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        log_prob = self.distribution.log_prob(x)
        if not np.any(x > self.start):  # as is usual, and survival functions are slow
            return log_prob
        bound = self._bound(x)
        holds = bound < self.distribution.survival(x)
        return np.where(holds, np.log(bound * self.index / x), log_prob)

    def survival(self, x: Any) -> np.ndarray:
        return np.minimum(self.distribution.survival(x), self._bound(x))

    def at_least(self, x: Any) -> np.ndarray:
        return np.minimum(self.distribution.at_least(x), self._bound(x))

    @_quiet
    def inverse_survival(self, tail: Any) -> np.ndarray:
        ratio = self.distribution.survival(self.start) / tail
        bound = np.where(ratio > 1, self.start * ratio ** (1 / self.index), np.inf)
        return np.minimum(self.distribution.inverse_survival(tail), bound)

    @_quiet
    def _bound(self, x: Any) -> Any:
        """Pareto's survival function beyond `start`, and 1 before it."""
        is_beyond = x > self.start
        if not np.any(is_beyond):
            return 1.0
        pareto = self.distribution.survival(self.start) * (x / self.start) ** -self.index
        return np.where(is_beyond, pareto, 1.0)


@dataclasses.dataclass
class Bounded(Twin):
    """`SkewLambertW` on a logistic base, cut off at the ends of a range and rounded to its steps.

    Without steps, `log_prob` is a density with an atom at each end.
    """

    loc: Any
    scale: Any
    skewness: Any
    range: Range

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        half_step = self.range.step / 2
        # The logistic draws between these two are rounded to `x`.
        lower, log_det = self._to_base(x - half_step)
        upper, _ = self._to_base(x + half_step)
        log_above_lower = special.log_expit(-lower)
        log_below_upper = special.log_expit(upper)
        log_width = np.log(-np.expm1(lower - upper)) if self.range.step else log_det
        log_prob = log_above_lower + log_below_upper + log_width
        log_prob = np.where(x >= self.range.high - half_step, log_above_lower, log_prob)
        log_prob = np.where(x <= self.range.low + half_step, log_below_upper, log_prob)
        return np.where(self.range.is_on_step(x), log_prob, -np.inf)

    def survival(self, x: Any) -> np.ndarray:
        inner = np.where(x >= self.range.high, 0.0, self._exceeds(self.range.edge(x)))
        return np.where(x < self.range.low, 1.0, inner)

    def at_least(self, x: Any) -> np.ndarray:
        half_step = self.range.step / 2
        return np.where(x <= self.range.low + half_step, 1.0, self._exceeds(x - half_step))

    @_quiet
    def inverse_survival(self, tail: Any) -> np.ndarray:
        draw = self.loc + self.scale * formulas.skew(-special.logit(tail), self.skewness)
        return self.range.nearest(draw)

    def mean(self) -> np.ndarray:
        cuts = self.range.cuts
        exceedances = np.asarray(sum(self._exceeds(cut) for cut in cuts))
        return self.range.low + (self.range.high - self.range.low) * exceedances / len(cuts)

    def _to_base(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        return Skewed(self.loc, self.scale, self.skewness).to_base(x)

    def _exceeds(self, draw: Any) -> np.ndarray:
        """The probability of more than `draw`, before the cut and the rounding."""
        return special.expit(-self._to_base(draw)[0])


class LambertCounts(Twin):
    """See `tfp_lambert.LambertCounts`."""

    @_quiet
    def __init__(
        self,
        log_rate: Any,
        skewness: Any,
        scale_floor: Any = 0.5,
        loc: Any = None,
        scale: Any = None,
        discrete: bool = False,
        literal: bool = False,
    ) -> None:
        if loc is None:
            loc = log_rate if literal else _elu(log_rate)
        if scale is None:
            variance = formulas.log_count_variance(log_rate)
            scale = np.sqrt(variance if literal else variance + scale_floor**2)
        self.discrete = discrete
        self._literal = literal
        self._log_count: Skewed | _Measured = Skewed(loc, scale, skewness)
        self._log_rate = log_rate
        self._rate = np.exp(log_rate)
        self._prob_nonzero = -np.expm1(-self._rate)
        self._lower_bound = math.exp(-1) if literal and not discrete else 0.0

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        # Below this the rate may underflow, and equals the probability of a count anyway.
        log_nonzero = np.where(self._log_rate < -40, self._log_rate, np.log(self._prob_nonzero))
        filled = log_nonzero + (self._log_mass(x) if self.discrete else self._log_density(x))
        filled = np.where(x <= self._lower_bound, -np.inf, filled)
        return np.where(x == 0, -self._rate, filled)

    @_quiet
    def survival(self, x: Any) -> np.ndarray:
        z, _ = self._to_normal(np.floor(x) + 0.5 if self.discrete else x)
        is_below = x < 1 if self.discrete else x <= self._lower_bound
        given_nonzero = np.where(is_below, 1.0, special.ndtr(-z))
        return np.where(x < 0, 1.0, self._prob_nonzero * given_nonzero)

    @_quiet
    def inverse_survival(self, tail: Any) -> np.ndarray:
        draw = self._log_count.inverse_survival(tail / self._prob_nonzero)
        count = np.exp(_elu(draw) if self._literal else draw)
        count = np.maximum(np.ceil(count - 0.5), 1) if self.discrete else count
        return np.where(tail >= self._prob_nonzero, 0.0, count)

    def _to_normal(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """The standard normal draw that gives a count, and the log of its derivative."""
        log_count = np.log(x)
        before_elu = np.log1p(np.minimum(log_count, 0)) if self._literal else 0.0
        z, log_det = self._log_count.to_base(np.where(before_elu < 0, before_elu, log_count))
        return z, log_det - before_elu - log_count

    def _log_density(self, x: Any) -> np.ndarray:
        z, log_det = self._to_normal(x)
        return log_det - z**2 / 2 - _LOG_SQRT_TWO_PI

    def _log_mass(self, x: Any) -> np.ndarray:
        """The log probability, given `C > 0`, of the values that round to `x`.

        All below 1.5 round to 1.
        """
        is_one = x < 1.5
        low, low_log_det = self._to_normal(x - 0.5)
        high, high_log_det = self._to_normal(np.where(is_one, 1.5, x + 0.5))
        low = np.where(is_one, -np.inf, low)
        # Mirrored into the lower tail, where the logarithm of the CDF keeps its digits.
        inner = special.log_ndtr(np.minimum(high, -low))
        outer = special.log_ndtr(np.minimum(low, -high))
        wide = inner + np.log(-np.expm1(outer - inner))
        # Where the ends are too close to subtract, the log density between them is a straight line.
        middle = abs(low + high) / 2
        length = np.exp((low_log_det + high_log_det) / 2)
        fall = np.maximum(middle * length, 1e-100)
        narrow = np.log(-np.expm1(-fall) / fall * length) + (fall - middle**2) / 2
        is_narrow = ~is_one & (length < 1e-4 * np.maximum(middle / 20, 1))
        return np.where(is_narrow, narrow - _LOG_SQRT_TWO_PI, wide)


class _Measured:
    """A log count with these `[..., levels]` quantiles."""

    def __init__(self, quantiles: np.ndarray) -> None:
        self._knots = list(np.moveaxis(quantiles, -1, 0).copy())

    def to_base(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        z, slope = piecewise_linear(x, self._knots, SCORES)
        return z, np.log(slope)

    def inverse_survival(self, tail: Any) -> np.ndarray:
        return piecewise_linear(-special.ndtri(tail), SCORES, self._knots)[0]


class MeasuredCounts(LambertCounts):
    """`LambertCounts`, but `log C | C > 0` has these `[..., levels]` quantiles."""

    def __init__(self, log_rate: Any, quantiles: np.ndarray, discrete: bool = False) -> None:
        super().__init__(log_rate, 0.0, loc=0.0, scale=1.0, discrete=discrete)
        self._log_count = _Measured(quantiles)


class Mixture(Twin):
    """Mixes the last axis of `components`. Real quantiles have the precision of a float32."""

    def __init__(self, logits: np.ndarray, components: Twin) -> None:
        self._weights = special.softmax(logits)
        self._components = components
        self.discrete = components.discrete

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        log_probs = self._components.log_prob(np.expand_dims(x, -1))
        largest = np.nan_to_num(log_probs.max(-1))
        return largest + np.log(np.exp(log_probs - largest[..., None]) @ self._weights)

    def survival(self, x: Any) -> np.ndarray:
        return np.minimum(self._components.survival(np.expand_dims(x, -1)) @ self._weights, 1)

    def at_least(self, x: Any) -> np.ndarray:
        return np.minimum(self._components.at_least(np.expand_dims(x, -1)) @ self._weights, 1)

    def mean(self) -> np.ndarray:
        return self._components.mean() @ self._weights

    def inverse_survival(self, tail: Any) -> np.ndarray:
        quantile = super().inverse_survival(tail)
        if isinstance(self._components, Bounded):
            return self._components.range.nearest(quantile)
        return quantile


@_quiet
def quick_log_cdf(skewed: Skewed, x: float) -> np.ndarray:
    """The log CDF. On arrays, the exact one is quick."""
    z, _ = skewed.to_base(x)
    return special.log_ndtr(z) if skewed.df is None else np.log(special.stdtr(skewed.df, z))


def _elu(x: np.ndarray) -> np.ndarray:
    return np.where(x < 0, np.expm1(x), x)
