"""The distributions in float64 NumPy. Parameters and arguments all broadcast together."""

import abc
import dataclasses
import math
from typing import Any

import numpy as np
from scipy import special

from trainer.model.distributions.lambert import formulas
from trainer.model.distributions.quantiles import SCORES, along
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
    def log_prob(self, x: Any) -> np.ndarray: ...

    @abc.abstractmethod
    def survival(self, x: Any) -> np.ndarray:
        """`P(X > x)`."""

    def at_least(self, x: Any) -> np.ndarray:
        """`P(X >= x)`, for an `x` that is not a count of 0."""
        return self.survival(np.ceil(x) - 1 if self.discrete else x)

    def mean(self) -> np.ndarray:
        """Only bounded values are sure to have one."""
        raise NotImplementedError

    def inverse_survival(self, share: Any) -> np.ndarray:
        """The least `x` with `P(X > x) <= share`, which is the quantile at `1 - share`."""
        return self._search_counts(share) if self.discrete else self._search_floats(share)

    def _search_counts(self, share: Any) -> np.ndarray:
        span = 1.0
        while span < LARGEST_COUNT and (self.survival(span - 1) > share).any():
            span *= 8
        found: Any = (self.survival(-1.0) > share) * 0.0
        while (span := span / 2) >= 1:
            found += span * (self.survival(found + span - 1) > share)
        return found

    def _search_floats(self, share: Any) -> np.ndarray:
        """Bisection on the bits of a float32 takes 32 steps at any scale."""

        def number(bits: np.ndarray) -> np.ndarray:
            return np.sign(bits) * np.int32(abs(bits)).view(np.float32).astype(np.float64)

        high: Any = np.int64(np.finfo(np.float32).max.view(np.int32))
        low = -high
        for _ in range(32):
            middle = (low + high + 1) // 2
            reached = self.survival(number(middle)) <= share
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return number(high)


@dataclasses.dataclass
class Poisson(Twin):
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
    total_count: Any
    logits: Any
    discrete = True

    def log_prob(self, x: Any) -> np.ndarray:
        shape = self.total_count
        ways = np.where(x == 0, 0.0, -special.betaln(x + 1, shape) - np.log(x + shape))
        return ways + shape * special.log_expit(-self.logits) + x * special.log_expit(self.logits)

    def survival(self, x: Any) -> np.ndarray:
        # A chance this near to 1 has few digits, so its complement stands in.
        flip, shape, count = self.logits > 15, self.total_count, np.floor(x) + 1
        chance = special.expit(np.where(flip, -self.logits, self.logits))
        tail = special.betainc(np.where(flip, shape, count), np.where(flip, count, shape), chance)
        return np.where(x < 0, 1.0, np.where(flip, 1 - tail, tail))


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
        z, log_slope = formulas.unskew((x - self.loc) / self.scale, self.skewness)
        return z, log_slope - np.log(self.scale)

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        (z, log_slope), df = self.to_base(x), self.df
        if df is None:
            return log_slope - z**2 / 2 - _LOG_SQRT_TWO_PI
        constant = np.log(df) / 2 + special.betaln(0.5, df / 2)
        return log_slope - (df + 1) / 2 * np.log1p(z**2 / df) - constant

    def survival(self, x: Any) -> np.ndarray:
        z, _ = self.to_base(x)
        return special.ndtr(-z) if self.df is None else special.stdtr(self.df, -z)

    @_quiet
    def inverse_survival(self, share: Any) -> np.ndarray:
        z = -(special.ndtri(share) if self.df is None else special.stdtrit(self.df, share))
        return self.loc + self.scale * formulas.skew(z, self.skewness)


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
        low, high, step = dataclasses.astuple(self.range)
        (below, log_slope), (above, _) = (self._to_base(x + h) for h in (-step / 2, step / 2))
        from_below, to_above = special.log_expit(-below), special.log_expit(above)
        inner = from_below + to_above + (np.log(-np.expm1(below - above)) if step else log_slope)
        inner = np.where(x >= high - step / 2, from_below, inner)
        return np.where(
            self.range.is_on_step(x), np.where(x <= low + step / 2, to_above, inner), -np.inf
        )

    def survival(self, x: Any) -> np.ndarray:
        inner = np.where(x >= self.range.high, 0.0, self._exceeds(self.range.edge(x)))
        return np.where(x < self.range.low, 1.0, inner)

    def at_least(self, x: Any) -> np.ndarray:
        low, _, step = dataclasses.astuple(self.range)
        return np.where(x <= low + step / 2, 1.0, self._exceeds(x - step / 2))

    @_quiet
    def inverse_survival(self, share: Any) -> np.ndarray:
        return self.range.nearest(
            self.loc + self.scale * formulas.skew(-special.logit(share), self.skewness)
        )

    def mean(self) -> np.ndarray:
        low, high, cuts = self.range.low, self.range.high, self.range.cuts
        return low + (high - low) * np.asarray(sum(map(self._exceeds, cuts))) / len(cuts)

    def _to_base(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        return Skewed(self.loc, self.scale, self.skewness).to_base(x)

    def _exceeds(self, draw: Any) -> np.ndarray:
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
            scale = np.sqrt(
                formulas.log_count_variance(log_rate) + (0 if literal else scale_floor**2)
            )
        self.discrete, self._literal = discrete, literal
        self._size: Skewed | _Measured = Skewed(loc, scale, skewness)
        self._log_rate, self._rate = log_rate, np.exp(log_rate)
        self._nonzero = -np.expm1(-self._rate)
        self._bound = math.exp(-1) if literal and not discrete else 0.0

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        # Below this the rate may underflow, and equals the chance of a count anyway.
        filled = np.where(self._log_rate < -40, self._log_rate, np.log(self._nonzero))
        filled = filled + (self._log_mass(x) if self.discrete else self._log_density(x))
        return np.where(x == 0, -self._rate, np.where(x <= self._bound, -np.inf, filled))

    @_quiet
    def survival(self, x: Any) -> np.ndarray:
        z, _ = self._to_normal(np.floor(x) + 0.5 if self.discrete else x)
        is_below = x < 1 if self.discrete else x <= self._bound
        return np.where(x < 0, 1.0, self._nonzero * np.where(is_below, 1.0, special.ndtr(-z)))

    @_quiet
    def inverse_survival(self, share: Any) -> np.ndarray:
        draw = self._size.inverse_survival(share / self._nonzero)
        count = np.exp(_elu(draw) if self._literal else draw)
        count = np.maximum(np.ceil(count - 0.5), 1) if self.discrete else count
        return np.where(share >= self._nonzero, 0.0, count)

    def _to_normal(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """The standard normal draw that gives a count, and the log of its derivative."""
        log_count = np.log(x)
        before_elu = np.log1p(np.minimum(log_count, 0)) if self._literal else 0.0
        z, log_slope = self._size.to_base(np.where(before_elu < 0, before_elu, log_count))
        return z, log_slope - before_elu - log_count

    def _log_density(self, x: Any) -> np.ndarray:
        z, log_slope = self._to_normal(x)
        return log_slope - z**2 / 2 - _LOG_SQRT_TWO_PI

    def _log_mass(self, x: Any) -> np.ndarray:
        """Of the values that round to `x`. All below 1.5 round to 1."""
        is_one = x < 1.5
        low, low_slope = self._to_normal(x - 0.5)
        high, high_slope = self._to_normal(np.where(is_one, 1.5, x + 0.5))
        low = np.where(is_one, -np.inf, low)
        # Mirrored into the lower tail, where the logarithm of the CDF keeps its digits.
        inner, outer = map(special.log_ndtr, (np.minimum(high, -low), np.minimum(low, -high)))
        wide = inner + np.log(-np.expm1(outer - inner))
        # Where the ends are too close to subtract, the log density between them is a straight line.
        middle, length = abs(low + high) / 2, np.exp((low_slope + high_slope) / 2)
        fall = np.maximum(middle * length, 1e-100)
        narrow = np.log(-np.expm1(-fall) / fall * length) + (fall - middle**2) / 2
        is_narrow = ~is_one & (length < 1e-4 * np.maximum(middle / 20, 1))
        return np.where(is_narrow, narrow - _LOG_SQRT_TWO_PI, wide)


class _Measured:
    """A log count with these `[..., levels]` quantiles."""

    def __init__(self, quantiles: np.ndarray) -> None:
        self._knots = list(np.moveaxis(quantiles, -1, 0).copy())

    def to_base(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        z, slope = along(x, self._knots, SCORES, np.where)
        return z, np.log(slope)

    def inverse_survival(self, share: Any) -> np.ndarray:
        return along(-special.ndtri(share), SCORES, self._knots, np.where)[0]


class MeasuredCounts(LambertCounts):
    """`LambertCounts`, but `log C | C > 0` has these `[..., levels]` quantiles."""

    def __init__(self, log_rate: Any, quantiles: np.ndarray, discrete: bool = False) -> None:
        super().__init__(log_rate, 0.0, loc=0.0, scale=1.0, discrete=discrete)
        self._size = _Measured(quantiles)


class Mixture(Twin):
    """Mixes the last axis of `components`. Real quantiles have the precision of a float32."""

    def __init__(self, logits: np.ndarray, components: Twin) -> None:
        self._weights, self._components = special.softmax(logits), components
        self.discrete = components.discrete

    @_quiet
    def log_prob(self, x: Any) -> np.ndarray:
        each = self._components.log_prob(np.expand_dims(x, -1))
        top = np.nan_to_num(each.max(-1))
        return top + np.log(np.exp(each - top[..., None]) @ self._weights)

    def survival(self, x: Any) -> np.ndarray:
        return np.minimum(self._components.survival(np.expand_dims(x, -1)) @ self._weights, 1)

    def at_least(self, x: Any) -> np.ndarray:
        return np.minimum(self._components.at_least(np.expand_dims(x, -1)) @ self._weights, 1)

    def mean(self) -> np.ndarray:
        return self._components.mean() @ self._weights

    def inverse_survival(self, share: Any) -> np.ndarray:
        found, own = super().inverse_survival(share), self._components
        return own.range.nearest(found) if isinstance(own, Bounded) else found


def _elu(x: np.ndarray) -> np.ndarray:
    return np.where(x < 0, np.expm1(x), x)
