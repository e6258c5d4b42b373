"""A Lambert W distribution with bounds, point masses at them, and whole values."""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import (
    parameter_properties,
    prefer_static,
    samplers,
    tensor_util,
)

from tfp_lambert.distributions import base_tails
from tfp_lambert.distributions.family import LambertWFamily
from tfp_lambert.distributions.links import Link, body_edges
from tfp_lambert.distributions.skew import SkewLambertW
from tfp_lambert.distributions.tail import TailLambertW
from tfp_lambert.special import TENSOR_OPS, fill_where

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(128)
# A count's moments sum this many whole numbers on each side of the median, and integrate the rest.
_SUMMED_COUNTS = 128
# The moments' integrals reach this far into a normal base's tail, and into a Student-t's.
_NORMAL_REACH, _STUDENT_REACH = 37.0, 1e30


class _Tails(NamedTuple):
    """The logarithms of the uncut distribution's probabilities below and above a value."""

    below: tf.Tensor
    above: tf.Tensor


class BoundedLambertW(tfd.AutoCompositeTensorDistribution):
    """A value that is at one of its bounds, or else follows a Lambert W distribution between them.

    ```none
    P(Y = low)  = low_mass
    P(Y = high) = high_mass
    otherwise,  link(Y) ~ distribution, given that low < Y < high
    ```

    The last part is the body. With `discrete` its values are rounded to whole numbers.

    Examples:
        >>> from tfp_lambert import SkewLambertWNormal
        >>> rain = BoundedLambertW(SkewLambertWNormal(2.0, 4.0, 0.3), low=0.0, low_mass=0.4)
        >>> rain.quantile([0.25, 0.5, 0.99]).numpy().round(1)
        array([ 0. ,  1. , 19.7], dtype=float32)

    `log_prob` is a log probability at a point mass and for a count, and elsewhere a log density.
    Moments come from quadrature, to about four digits, and are infinite where they diverge.
    It has no `mode`, and its samples are not reparameterized.
    """

    def __init__(
        self,
        distribution: LambertWFamily,
        low: float | None = None,
        high: float | None = None,
        low_mass: Any = None,
        high_mass: Any = None,
        link: str = "identity",
        discrete: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "BoundedLambertW",
    ) -> None:
        """Make the distribution. The batch of `distribution` and the masses broadcast together.

        Args:
            distribution: A Lambert W distribution on a standard normal or Student-t base, or a
                skewed one on a standard `TailLambertWNormal` with one weight.
            low: The lowest value, as a Python number, or None for no bound.
            high: The highest value, likewise.
            low_mass: The probability of `low` itself, or None for no point mass.
            high_mass: The probability of `high` itself. The two sum to less than 1.
            link: "identity", "log", or "logit" for the log-odds of the place between the bounds.
            discrete: Whether values are whole numbers. `log_prob` then rounds its argument.
            validate_args: Whether to check the arguments of methods.
            allow_nan_stats: As for any TFP distribution.
            name: Name of the ops' scope.

        Raises:
            ValueError: If the bounds are out of order, or a mass or the link lacks its bound.
        """
        parameters = dict(locals())
        self._low = -math.inf if low is None else float(low)
        self._high = math.inf if high is None else float(high)
        if not self._low < self._high:
            raise ValueError(f"`low` must be below `high`, but they are {low} and {high}.")
        for side, bound, mass in ("low", self._low, low_mass), ("high", self._high, high_mass):
            if mass is not None and math.isinf(bound):
                raise ValueError(f"`{side}_mass` needs the bound `{side}`.")
        self._distribution, self._discrete = distribution, discrete
        self._edges = body_edges(
            self._low, self._high, low_mass is not None, high_mass is not None, discrete
        )
        self._link = Link.named(link, *self._edges)
        with tf.name_scope(name) as name:
            dtype = distribution.dtype
            self._low_mass = tensor_util.convert_nonref_to_tensor(low_mass, dtype=dtype)
            self._high_mass = tensor_util.convert_nonref_to_tensor(high_mass, dtype=dtype)
            super().__init__(
                dtype=dtype,
                reparameterization_type=tfd.NOT_REPARAMETERIZED,
                validate_args=validate_args,
                allow_nan_stats=allow_nan_stats,
                parameters=parameters,
                name=name,
            )

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        mass = parameter_properties.ParameterProperties(
            default_constraining_bijector_fn=parameter_properties.BIJECTOR_NOT_IMPLEMENTED
        )
        return {
            "distribution": parameter_properties.BatchedComponentProperties(),
            "low_mass": mass,
            "high_mass": mass,
        }

    @property
    def distribution(self) -> LambertWFamily:
        """The distribution of the linked value, before it is cut."""
        return self._distribution

    @property
    def low(self) -> float:
        """The lowest value, or minus infinity."""
        return self._low

    @property
    def high(self) -> float:
        """The highest value, or infinity."""
        return self._high

    @property
    def low_mass(self) -> tf.Tensor | None:
        """The probability of `low`, or None if it has no point mass."""
        return self._low_mass

    @property
    def high_mass(self) -> tf.Tensor | None:
        """The probability of `high`, or None if it has no point mass."""
        return self._high_mass

    @property
    def link(self) -> str:
        """The name of the link."""
        return self._link.name

    @property
    def discrete(self) -> bool:
        """Whether values are whole numbers."""
        return self._discrete

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.constant([], tf.int32)

    def _default_event_space_bijector(self) -> None:
        return None

    def _log_prob(self, y: tf.Tensor) -> tf.Tensor:
        if self.discrete:
            y = tf.round(y)
        is_outside = (y < self._edges[0]) | (y > self._edges[1])
        inside = fill_where(is_outside, self._interior, y)
        body = self._log_count(inside) if self.discrete else self._log_density(inside)
        value = fill_where(is_outside, -math.inf, body + self._log_body_factor())
        for bound, mass in (self.low, self.low_mass), (self.high, self.high_mass):
            if mass is not None:
                value = tf.where(tf.equal(y, bound), tf.math.log(mass), value)
        return value

    def _log_cdf(self, y: tf.Tensor) -> tf.Tensor:
        body = _log_between(self._tails_at_edge(0), self._tails(self._body_limit(y)))
        value = _log_plus(body + self._log_body_factor(), self.low_mass)
        return fill_where(y < self.low, -math.inf, fill_where(y >= self.high, 0.0, value))

    def _log_survival_function(self, y: tf.Tensor) -> tf.Tensor:
        body = _log_between(self._tails(self._body_limit(y)), self._tails_at_edge(1))
        value = _log_plus(body + self._log_body_factor(), self.high_mass)
        return fill_where(y < self.low, 0.0, fill_where(y >= self.high, -math.inf, value))

    def _cdf(self, y: tf.Tensor) -> tf.Tensor:
        return tf.exp(self._log_cdf(y))

    def _survival_function(self, y: tf.Tensor) -> tf.Tensor:
        return tf.exp(self._log_survival_function(y))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        low_mass, high_mass = self._masses()
        share = tf.clip_by_value((p - low_mass) / (1.0 - low_mass - high_mass), 0.0, 1.0)
        y = self._body_quantile(share)
        if self.discrete:
            first, last = self._edges[0] + 0.5, self._edges[1] - 0.5
            y = tf.clip_by_value(tf.math.ceil(y - 0.5), self._constant(first), last) + 0.0
        if self.low_mass is not None:
            y = fill_where(p <= low_mass, self.low, y)
        if self.high_mass is not None:
            y = fill_where(p > 1.0 - high_mass, self.high, y)
        return y

    def _sample_n(self, n: Any, seed: Any = None) -> tf.Tensor:
        shape = prefer_static.concat([[n], self.batch_shape_tensor()], axis=0)
        tiny = np.finfo(self.dtype.as_numpy_dtype).tiny
        return self._quantile(samplers.uniform(shape, tiny, 1.0, self.dtype, seed))

    def _mean(self) -> tf.Tensor:
        median = self._body_median()
        return median + self._moment(1, median)

    def _variance(self) -> tf.Tensor:
        return self._central_moment(2)

    def skewness_coefficient(self, name: str = "skewness_coefficient") -> tf.Tensor:
        """The third standardized moment."""
        with self._name_and_control_scope(name):
            return self._central_moment(3) / self._central_moment(2) ** 1.5

    def kurtosis(self, name: str = "kurtosis") -> tf.Tensor:
        """The fourth standardized moment. A normal's is 3."""
        with self._name_and_control_scope(name):
            return self._central_moment(4) / self._central_moment(2) ** 2

    def has_moment(self, order: int) -> tf.Tensor:
        """Whether `E[|Y|^order]` is finite."""
        return ~(self._diverges(order, -1) | self._diverges(order, 1))

    def _constant(self, value: Any) -> tf.Tensor:
        return tf.constant(value, self.dtype)

    def _masses(self) -> list[tf.Tensor]:
        masses = self.low_mass, self.high_mass
        return [self._constant(0.0) if m is None else tf.convert_to_tensor(m) for m in masses]

    @property
    def _interior(self) -> float:
        """A value of the body. It stands in for others, whose gradients would be NaN."""
        low, high = max(self._edges[0], self._link.low), self._edges[1]
        if math.isfinite(high - low):
            return 0.5 * (low + high)
        return min(max(0.0, low + 0.5), high - 0.5)

    def _body_limit(self, y: tf.Tensor) -> tf.Tensor:
        """The value of the body up to which `Y <= y`."""
        limit = tf.floor(y) + 0.5 if self.discrete else y
        return tf.clip_by_value(limit, *map(self._constant, self._edges))

    def _linked(self, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """`y` with a stand-in where its linked value is infinite, and a mask of those places."""
        is_at_end = (y <= self._link.low) | (y >= self._link.high)
        return fill_where(is_at_end, self._interior, y), is_at_end

    def _log_density(self, y: tf.Tensor) -> tf.Tensor:
        y, is_at_end = self._linked(y)
        value = self.distribution.log_prob(self._link.forward(y, TENSOR_OPS))
        return fill_where(is_at_end, -math.inf, value + self._link.log_derivative(y, TENSOR_OPS))

    def _log_count(self, y: tf.Tensor) -> tf.Tensor:
        """Where the difference of two probabilities would lose its digits, the density serves."""
        lower, upper = self._tails(y - 0.5), self._tails(y + 0.5)
        gap = tf.maximum(upper.below - lower.below, lower.above - upper.above)
        is_narrow = gap < np.finfo(self.dtype.as_numpy_dtype).eps ** 0.5
        return tf.where(is_narrow, self._log_density(y), _log_between(lower, upper))

    def _tails(self, y: tf.Tensor) -> _Tails:
        inside, is_at_end = self._linked(y)
        z = self.distribution._to_base(self._link.forward(inside, TENSOR_OPS))
        is_upper = z > 0.0
        smaller = base_tails.log_cdf(self.distribution.base, tf.where(is_upper, -z, z))
        smaller = fill_where(is_at_end, -math.inf, smaller)
        larger = tf.math.log1p(-tf.exp(smaller))
        is_upper = tf.where(is_at_end, y >= self._link.high, is_upper)
        return _Tails(tf.where(is_upper, larger, smaller), tf.where(is_upper, smaller, larger))

    def _is_cut(self, side: int) -> bool:
        """Whether the lower (0) or the upper (1) edge takes anything off the distribution."""
        return self._link.low < self._edges[side] < self._link.high

    def _tails_at_edge(self, side: int) -> _Tails:
        if self._is_cut(side):
            return self._tails(self._constant(self._edges[side]))
        nothing, everything = self._constant(-math.inf), self._constant(0.0)
        return _Tails(everything, nothing) if side else _Tails(nothing, everything)

    def _log_body_factor(self) -> tf.Tensor:
        """What turns a log probability of the uncut distribution into one of `Y`."""
        low_mass, high_mass = self._masses()
        retained = _log_between(self._tails_at_edge(0), self._tails_at_edge(1))
        return tf.math.log1p(-low_mass - high_mass) - retained

    def _to_base(self, y: tf.Tensor) -> tf.Tensor:
        return self.distribution._to_base(self._link.forward(y, TENSOR_OPS))

    def _from_base(self, z: tf.Tensor) -> tf.Tensor:
        body = self.distribution
        return self._link.inverse(body.loc + body.scale * body._transform.forward(z), TENSOR_OPS)

    def _body_quantile(self, share: tf.Tensor) -> tf.Tensor:
        """The unrounded value that has `share` of the body below it."""
        start, end = self._tails_at_edge(0), self._tails_at_edge(1)
        below = (1.0 - share) * tf.exp(start.below) + share * tf.exp(end.below)
        above = (1.0 - share) * tf.exp(start.above) + share * tf.exp(end.above)
        z = self.distribution.base.quantile(tf.minimum(below, above))
        y = self._from_base(tf.where(below < above, z, -z))
        # If all that the bounds retain underflows, it lies next to the nearer of them.
        y = fill_where(tf.equal(tf.exp(start.above), 0.0), self._edges[0], y)
        y = fill_where(tf.equal(tf.exp(end.below), 0.0), self._edges[1], y)
        return tf.clip_by_value(y, *map(self._constant, self._edges))

    def _body_median(self) -> tf.Tensor:
        median = self._body_quantile(tf.fill(self.batch_shape_tensor(), self._constant(0.5)))
        return tf.round(median) if self.discrete else median

    def _central_moment(self, order: int) -> tf.Tensor:
        mean = self._mean()
        return self._moment(order, tf.where(tf.math.is_finite(mean), mean, self._body_median()))

    def _moment(self, order: int, center: tf.Tensor) -> tf.Tensor:
        """`E[(Y - center)^order]`, where `center` has the batch's shape."""
        start, end = map(self._constant, self._edges)
        median = self._body_median()
        reach = _SUMMED_COUNTS + 0.5 if self.discrete else 0.0
        total = self._integral(order, center, tf.maximum(median - reach, start), start)
        total += self._integral(order, center, tf.minimum(median + reach, end), end)
        if self.discrete:
            counts = median + self._on_first_axis(np.arange(-_SUMMED_COUNTS, _SUMMED_COUNTS + 1))
            terms = self.prob(counts) * (counts - center) ** order
            total += tf.reduce_sum(fill_where((counts < start) | (counts > end), 0.0, terms), 0)
        for bound, mass in (self.low, self.low_mass), (self.high, self.high_mass):
            if mass is not None:
                total += mass * (bound - center) ** order
        for sign in -1, 1:
            infinity = self._constant(sign**order * math.inf)
            total += fill_where(~self._diverges(order, sign), 0.0, infinity)
        return total

    def _integral(
        self, order: int, center: tf.Tensor, inner: tf.Tensor, outer: tf.Tensor
    ) -> tf.Tensor:
        """The part of `_moment` between two values of the body, by quadrature in `asinh(z)`."""
        base = self.distribution.base
        near, far = self._to_base(inner), self._to_base(outer)
        reach = _NORMAL_REACH if isinstance(base, tfd.Normal) else _STUDENT_REACH
        near = fill_where(tf.math.is_inf(near), 0.0, near)
        far = tf.maximum(tf.minimum(far, near + reach), near - reach)
        width = fill_where(tf.equal(inner, outer), 0.0, tf.asinh(far) - tf.asinh(near))
        t = tf.asinh(near) + width * self._on_first_axis(0.5 * (_NODES + 1.0))
        z = tf.sinh(t)
        distance = self._from_base(z) - center
        log_weights = base.log_prob(z) + self._log_body_factor() + tf.math.log(tf.cosh(t))
        sizes = tf.exp(log_weights + order * tf.math.log(abs(distance)))
        terms = tf.sign(distance) ** order * sizes
        terms = fill_where(~tf.math.is_finite(terms), 0.0, terms)
        return 0.5 * abs(width) * tf.reduce_sum(terms * self._on_first_axis(_NODE_WEIGHTS), 0)

    def _on_first_axis(self, values: np.ndarray) -> tf.Tensor:
        """`[k]` values with an axis of 1 for each of the batch's."""
        ones = tf.ones_like(self.batch_shape_tensor())
        return tf.reshape(self._constant(values.astype(float)), tf.concat([[-1], ones], 0))

    def _diverges(self, order: int, sign: int) -> tf.Tensor:
        """Whether the tail on the side of `sign` makes a moment infinite."""
        if math.isfinite(self._edges[sign > 0]) or (self.link == "log" and sign < 0):
            return tf.constant(False)
        body = self.distribution
        is_skew = isinstance(body, SkewLambertW)
        if is_skew:
            stretch = sign * tf.convert_to_tensor(body.skewness)
        elif sign > 0 and body.right_tailweight is not None:
            stretch = tf.convert_to_tensor(body.right_tailweight)
        else:
            stretch = tf.convert_to_tensor(body.tailweight)
        if isinstance(body.base, TailLambertW):
            return (stretch > 0.0) | (order * body.base.tailweight >= 1.0) | (self.link == "log")
        if not isinstance(body.base, tfd.Normal):
            return (stretch > 0.0) | (body.base.df <= order) | (self.link == "log")
        if self.link == "log":
            return stretch > 0.0
        return (order * stretch >= 1.0) & (not is_skew)


def _log_between(lower: _Tails, upper: _Tails) -> tf.Tensor:
    """The log probability between two values, from the side on which it keeps its digits."""
    is_left = upper.below < lower.above
    larger = tf.where(is_left, upper.below, lower.above)
    smaller = tf.where(is_left, lower.below, upper.above)
    is_empty = larger <= smaller
    gap = fill_where(is_empty, -1.0, smaller - larger)
    return fill_where(is_empty, -math.inf, larger + tf.math.log(-tf.math.expm1(gap)))


def _log_plus(log_probability: tf.Tensor, mass: tf.Tensor | None) -> tf.Tensor:
    if mass is not None:
        log_probability = tf.math.log(tf.exp(log_probability) + mass)
    return tf.minimum(log_probability, 0.0)
