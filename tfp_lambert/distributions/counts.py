"""The count model of Lambert Matrix Factorization."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import bijectors as tfb
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import (
    assert_util,
    distribution_util,
    dtype_util,
    parameter_properties,
    prefer_static,
    samplers,
    special_math,
    tensor_util,
)
from tensorflow_probability.python.math import generic

from tfp_lambert import formulas
from tfp_lambert.bijectors.elu import Elu
from tfp_lambert.bijectors.skew import skew_chain
from tfp_lambert.distributions.family import standard_normal
from tfp_lambert.special import TENSOR_OPS, fill_where

_LOG_SQRT_TWO_PI = 0.5 * math.log(2.0 * math.pi)
_EXTREME_LOG_RATE = 10.0  # above it P(C > 0) is 1; below its negative, a short series is exact


class LambertCounts(tfd.AutoCompositeTensorDistribution):
    """A count `C` that is either zero or has a skewed logarithm.

    ```none
    P(C = 0)      = exp(-exp(log_rate))
    log C | C > 0 ~ SkewLambertWNormal(loc, scale, skewness)
    loc           = elu(log_rate)
    scale²        = 0.318 / cosh(log_rate - 1) + scale_floor²
    ```

    By default `log_prob` is a density in `C` with an atom at zero, which suits weighted counts.
    With `discrete=True` it is the probability of a whole number, comparable with a Poisson's.

    Examples:
        >>> counts = LambertCounts(log_rate=3.0, discrete=True)
        >>> counts.quantile([0.05, 0.5, 0.95]).numpy()
        array([ 7., 20., 45.], dtype=float32)

    Densities, probabilities, quantiles and samples all come from `log_count_distribution`.
    `log_prob` of a constant zero is just `-exp(log_rate)`, so it is cheap on a dense block.
    It has no moments, and its samples are not reparameterized.

    References:
        Klami, Lagus and Sakaya (2018). Lambert Matrix Factorization. ECML PKDD. Equation 6.
    """

    def __init__(
        self,
        log_rate: Any,
        skewness: Any = -0.1,
        scale_floor: Any = 0.5,
        loc: Any = None,
        scale: Any = None,
        discrete: bool = False,
        literal: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "LambertCounts",
    ) -> None:
        """Make the distribution. All tensors broadcast together.

        Args:
            log_rate: The paper's μ, the logarithm of the expected count.
            skewness: The paper's γ.
            scale_floor: The least scale of `log C`. Without it, one rare pair can swamp a loss.
            loc: The median of `log C` given `C > 0`, in place of the function of `log_rate`.
            scale: The scale of `log C` given `C > 0`, in place of the function of `log_rate`.
            discrete: Round positive counts to whole numbers; all below 1.5 become 1.
            literal: Use equation 6 as printed: `loc = log_rate`, no floor whatever `scale_floor`
                says, and `log C` is the ELU of the skewed draw, so that `C > 1/e`.
            validate_args: Whether to check parameters and counts, at some cost in speed.
            allow_nan_stats: Accepted as by every TFP distribution; no statistic here is NaN.
            name: Name of the ops' scope.
        """
        parameters = dict(locals())
        with tf.name_scope(name) as name:
            dtype = dtype_util.common_dtype(
                [log_rate, skewness, scale_floor, loc, scale], dtype_hint=tf.float32
            )

            def convert(value: Any, name: str) -> Any:
                return tensor_util.convert_nonref_to_tensor(value, dtype=dtype, name=name)

            self._log_rate = convert(log_rate, "log_rate")
            self._skewness = convert(skewness, "skewness")
            self._scale_floor = convert(scale_floor, "scale_floor")
            self._loc = convert(loc, "loc")
            self._scale = convert(scale, "scale")
            self._discrete = discrete
            self._literal = literal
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
        def positive() -> tfb.Bijector:
            return tfb.Softplus(low=dtype_util.eps(dtype))

        describe = parameter_properties.ParameterProperties
        return {
            "log_rate": describe(),
            "skewness": describe(),
            "scale_floor": describe(default_constraining_bijector_fn=positive),
            "loc": describe(is_preferred=False),
            "scale": describe(default_constraining_bijector_fn=positive, is_preferred=False),
        }

    @property
    def log_rate(self) -> tf.Tensor:
        """The paper's μ."""
        return self._log_rate

    @property
    def skewness(self) -> tf.Tensor:
        """The paper's γ."""
        return self._skewness

    @property
    def scale_floor(self) -> tf.Tensor:
        """The least scale of `log C`."""
        return self._scale_floor

    @property
    def loc(self) -> tf.Tensor | None:
        """The location of `log C`, or None if it follows `log_rate`."""
        return self._loc

    @property
    def scale(self) -> tf.Tensor | None:
        """The scale of `log C`, or None if it follows `log_rate`."""
        return self._scale

    @property
    def discrete(self) -> bool:
        """Whether counts are whole numbers."""
        return self._discrete

    @property
    def literal(self) -> bool:
        """Whether this is the paper's equation 6 as printed."""
        return self._literal

    @property
    def log_count_distribution(self) -> tfd.TransformedDistribution:
        """The distribution of `log C` given `C > 0`, before any rounding.

        It is a standard normal pushed through `Chain([Shift, Scale, LambertWSkew])`. With
        `literal=True` an ELU stands first in that chain. It is made from the parameters' current
        values, so read it inside a gradient tape.

        Examples:
            >>> chain = LambertCounts(log_rate=3.0).log_count_distribution.bijector
            >>> [type(step).__name__ for step in chain.bijectors]
            ['Shift', 'Scale', 'LambertWSkew']
        """
        loc, scale = self._loc_and_scale()
        chain = skew_chain(loc, scale, self.skewness)
        if self.literal:
            chain = tfb.Chain([Elu(), *chain.bijectors])
        return tfd.TransformedDistribution(standard_normal(loc), chain)

    def prob_nonzero(self, name: str = "prob_nonzero") -> tf.Tensor:
        """`P(C > 0)`, in the batch shape."""
        with self._name_and_control_scope(name):
            return self._broadcast(tf.exp(log_prob_nonzero(tf.convert_to_tensor(self.log_rate))))

    def _event_shape(self) -> tf.TensorShape:
        return tf.TensorShape([])

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.constant([], tf.int32)

    def _log_prob(self, count: tf.Tensor) -> tf.Tensor:
        log_rate = tf.convert_to_tensor(self.log_rate)
        known = tf.get_static_value(count)
        if known is not None and not np.any(known):
            return self._broadcast(-tf.exp(log_rate), count)
        is_zero = tf.equal(count, 0.0)
        is_outside = count <= (math.exp(-1.0) if self.literal and not self.discrete else 0.0)
        positive = fill_where(is_outside, 1.0, count)
        given_nonzero = self._log_mass(positive) if self.discrete else self._log_density(positive)
        filled = log_prob_nonzero(log_rate) + given_nonzero
        empty = -tf.exp(tf.where(is_zero, log_rate, 0.0))
        return self._broadcast(tf.where(is_zero, empty, fill_where(is_outside, -math.inf, filled)))

    def _log_density(self, count: tf.Tensor) -> tf.Tensor:
        """The log density of `C` given `C > 0`."""
        log_count = tf.math.log(count)
        return self.log_count_distribution.log_prob(log_count) - log_count

    def _log_mass(self, count: tf.Tensor) -> tf.Tensor:
        """The log probability, given `C > 0`, of a value that rounds to `count`."""
        bijector = self.log_count_distribution.bijector
        is_lowest = count < 1.5
        start = fill_where(is_lowest, 1.0, count) - 0.5
        width = tf.math.log1p(1.0 / start)
        # The interval's ends, as draws of the standard normal. The lowest interval has no lower
        # end: its `low` is a stand-in that the last line drops.
        low = bijector.inverse(tf.math.log(tf.maximum(start, 1.0)))
        high = bijector.inverse(tf.math.log(start + 1.0))
        middle = 0.5 * (low + high)

        # Where the ends are too close to subtract, the interval's length comes from the Jacobian,
        # and the normal density across it is taken as the exponential of a straight line.
        log_dets = bijector.forward_log_det_jacobian(low) + bijector.forward_log_det_jacobian(high)
        log_length = tf.math.log(width) - 0.5 * log_dets
        length = tf.exp(log_length)
        eps = float(dtype_util.eps(self.dtype))
        is_short = length < eps**0.25 * tf.maximum(0.05 * tf.abs(middle), 1.0)
        is_narrow = is_short | (width < eps**0.5)
        narrow = (
            log_length
            - 0.5 * tf.square(middle)
            - _LOG_SQRT_TWO_PI
            + _log_sinhc(0.5 * tf.abs(middle) * length)
            - tf.square(length) / 24.0
        )

        # Mirrored into the lower tail, where the logarithm of the CDF keeps its digits.
        is_mirrored = (middle > 0.0) & ~is_lowest
        inner = special_math.log_ndtr(tf.where(is_mirrored, -low, high))
        outer = special_math.log_ndtr(tf.where(is_mirrored, -high, low))
        wide = inner + generic.log1mexp(fill_where(is_narrow | is_lowest, 1.0, inner - outer))
        return tf.where(is_lowest, inner, tf.where(is_narrow, narrow, wide))

    def _log_cdf(self, count: tf.Tensor) -> tf.Tensor:
        log_rate = tf.convert_to_tensor(self.log_rate)
        is_below, log_edge = self._upper_edge(count)
        log_zero = -tf.exp(log_rate)
        log_filled = log_prob_nonzero(log_rate) + self.log_count_distribution.log_cdf(log_edge)
        log_cdf = tf.minimum(generic.log_add_exp(log_zero, log_filled), 0.0)
        log_cdf = tf.where(is_below, log_zero, log_cdf)
        return self._broadcast(fill_where(count < 0.0, -math.inf, log_cdf))

    def _log_survival_function(self, count: tf.Tensor) -> tf.Tensor:
        log_rate = tf.convert_to_tensor(self.log_rate)
        is_below, log_edge = self._upper_edge(count)
        given_nonzero = self.log_count_distribution.log_survival_function(log_edge)
        log_survival = log_prob_nonzero(log_rate) + fill_where(is_below, 0.0, given_nonzero)
        return self._broadcast(fill_where(count < 0.0, 0.0, log_survival))

    def _upper_edge(self, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Where `count` is below every nonzero count, and the largest `log C` with `C <= count`."""
        if self.discrete:
            is_below = count < 1.0
            edge = tf.floor(count) + 0.5
        else:
            is_below = count <= (math.exp(-1.0) if self.literal else 0.0)
            edge = count
        return is_below, tf.math.log(fill_where(is_below, 1.0, edge))

    def _survival_function(self, count: tf.Tensor) -> tf.Tensor:
        return tf.exp(self._log_survival_function(count))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        log_rate = tf.convert_to_tensor(self.log_rate)
        prob_zero = tf.exp(-tf.exp(log_rate))
        is_zero = p <= prob_zero
        prob_nonzero = fill_where(is_zero, 1.0, tf.exp(log_prob_nonzero(log_rate)))
        below, above = (p - prob_zero) / prob_nonzero, (1.0 - p) / prob_nonzero
        z = tf.math.ndtri(fill_where(is_zero, 0.5, tf.minimum(below, above)))
        count = self._count_from_normal(tf.where(below < above, z, -z))
        return self._broadcast(fill_where(is_zero, 0.0, count))

    def _sample_n(self, n: tf.Tensor, seed: Any = None) -> tf.Tensor:
        log_rate = tf.convert_to_tensor(self.log_rate)
        shape = prefer_static.concat([[n], self.batch_shape_tensor()], axis=0)
        zero_seed, size_seed = samplers.split_seed(seed, salt="LambertCounts")
        uniform = samplers.uniform(shape, dtype=self.dtype, seed=zero_seed)
        z = samplers.normal(shape, dtype=self.dtype, seed=size_seed)
        is_zero = uniform < tf.exp(-tf.exp(log_rate))
        return fill_where(is_zero, 0.0, self._count_from_normal(z))

    def _loc_and_scale(self) -> tuple[tf.Tensor, tf.Tensor]:
        log_rate = tf.convert_to_tensor(self.log_rate)
        loc, scale = self.loc, self.scale
        if loc is None:
            loc = log_rate if self.literal else tf.nn.elu(log_rate)
        if scale is None:
            variance = formulas.log_count_variance(log_rate, TENSOR_OPS)
            scale = tf.sqrt(variance if self.literal else variance + tf.square(self.scale_floor))
        return tf.convert_to_tensor(loc), tf.convert_to_tensor(scale)

    def _count_from_normal(self, z: tf.Tensor) -> tf.Tensor:
        """The nonzero count that a standard normal draw gives."""
        count = tf.exp(self.log_count_distribution.bijector.forward(z))
        return tf.maximum(tf.math.ceil(count - 0.5), 1.0) if self.discrete else count

    def _broadcast(self, result: tf.Tensor, *values: tf.Tensor) -> tf.Tensor:
        """`result` spread over the parameters and values that did not enter it."""
        shape = prefer_static.shape(result)
        for other in (self.batch_shape_tensor(), *map(prefer_static.shape, values)):
            shape = prefer_static.broadcast_shape(shape, other)
        return tf.broadcast_to(result, shape)

    def _default_event_space_bijector(self) -> None:
        return None

    def _parameter_control_dependencies(self, is_init: bool) -> list[Any]:
        if not self.validate_args:
            return []
        rules = [
            ("skewness", self.skewness, assert_util.assert_finite, "finite"),
            ("scale_floor", self.scale_floor, assert_util.assert_non_negative, "non-negative"),
            ("scale", self.scale, assert_util.assert_positive, "positive"),
        ]
        return [
            check(tf.convert_to_tensor(value), message=f"Argument `{name}` must be {rule}.")
            for name, value, check, rule in rules
            if value is not None and is_init != tensor_util.is_ref(value)
        ]

    def _sample_control_dependencies(self, count: tf.Tensor) -> list[Any]:
        if not self.validate_args:
            return []
        checks = [assert_util.assert_non_negative(count, message="Counts must be non-negative.")]
        if self.discrete:
            message = "Discrete counts must be whole numbers."
            checks.append(distribution_util.assert_integer_form(count, message=message))
        return checks


def log_prob_nonzero(log_rate: tf.Tensor) -> tf.Tensor:
    """`log(1 - exp(-exp(log_rate)))`, with a finite gradient for every finite `log_rate`."""
    rate = tf.exp(tf.minimum(log_rate, _EXTREME_LOG_RATE))
    is_rare = log_rate < -_EXTREME_LOG_RATE
    common = tf.math.log(-tf.math.expm1(-fill_where(is_rare, 1.0, rate)))
    return tf.where(is_rare, log_rate - rate * (0.5 - rate / 24.0), common)


def _log_sinhc(x: tf.Tensor) -> tf.Tensor:
    """`log(sinh(x) / x)` for `x >= 0`."""
    is_small = x < 0.02
    large = fill_where(is_small, 1.0, x)
    square = tf.square(tf.where(is_small, x, 0.0))
    return tf.where(
        is_small,
        square * (1 / 6 - square / 180.0),
        large + tf.math.log(-tf.math.expm1(-2.0 * large) / (2.0 * large)),
    )
