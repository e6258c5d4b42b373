"""Skewed Lambert W distributions (Goerg's type s)."""

import math
from typing import Any

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd
from tensorflow_probability.python.internal import dtype_util, parameter_properties, tensor_util

from tfp_lambert.bijectors.skew import LambertWSkew
from tfp_lambert.distributions.family import (
    LambertWFamily,
    base_event_ndims,
    elementwise,
    location_scale_properties,
    standard_normal,
)
from tfp_lambert.formulas import KNOT, KNOT_SLOPE, KNOT_VALUE
from tfp_lambert.special import fill_where

# At this skewness the knot is 60 standard deviations out, and no float64 sees the mass beyond it.
_NEGLIGIBLE_SKEWNESS = 0.01


class SkewLambertW(LambertWFamily):
    """The distribution of `loc + scale Z exp(skewness Z)`, where `Z` follows `base`.

    The short tail is continued by a straight line (see `LambertWSkew`), so a base on the whole
    real line gives a density on the whole real line. A skewed Student-t has no mean.

    It is a `tfd.TransformedDistribution`. Densities, probabilities, quantiles and samples need the
    same method of the base, and samples are reparameterized if the base's are. Far tails are as
    precise as the base's, and for a Student-t or a Cauchy more so. With any base but the constant
    `Normal(0, 1)`, the moments and the mode raise `NotImplementedError`.

    Examples:
        >>> skewed = SkewLambertW(tfd.StudentT(4.0, 0.0, 1.0), loc=10.0, scale=2.0, skewness=0.1)
        >>> skewed.quantile([0.05, 0.5, 0.95]).numpy().round(2)
        array([ 6.55, 10.  , 15.28], dtype=float32)
    """

    def __init__(
        self,
        base: tfd.Distribution,
        loc: Any,
        scale: Any,
        skewness: Any,
        validate_args: bool = False,
        name: str = "SkewLambertW",
        allow_nan_stats: bool = True,
    ) -> None:
        """Make the distribution. The base's batch and the parameters broadcast together.

        Args:
            base: Any continuous distribution, usually one with location 0 and scale 1.
            loc: Floating-point tensor.
            scale: Positive floating-point tensor.
            skewness: The paper's γ. Positive values lengthen the right tail.
            validate_args: Whether to check the parameters, at some cost in speed.
            name: Name of the ops' scope.
            allow_nan_stats: If false, here or in the base, an undefined moment is an error.
        """
        parameters = dict(locals())
        with tf.name_scope(name) as name:
            dtype = dtype_util.common_dtype([base, loc, scale, skewness], dtype_hint=tf.float32)
            skewness = tensor_util.convert_nonref_to_tensor(skewness, dtype=dtype, name="skewness")
            transform = LambertWSkew(skewness, validate_args)
            super().__init__(base, loc, scale, transform, validate_args, name, allow_nan_stats)
            self._parameters = parameters

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {
            "base": parameter_properties.BatchedComponentProperties(),
            **location_scale_properties(dtype, base_event_ndims),
            "skewness": elementwise(base_event_ndims),
        }

    @property
    def skewness(self) -> tf.Tensor:
        """The parameter γ. The third standardized moment is `skewness_coefficient()`."""
        return self._transform.skewness

    def _raw_moment(self, order: int) -> tf.Tensor:
        skewness = tf.cast(tf.convert_to_tensor(self.skewness), tf.float64)
        # A negative γ mirrors a positive one. `tf.abs` would lose the gradient at 0.
        sign = tf.where(skewness < 0.0, -tf.ones_like(skewness), 1.0)
        gamma = sign * skewness
        knot = KNOT_VALUE / tf.maximum(gamma, _NEGLIGIBLE_SKEWNESS)
        # On the curve, the factor `exp(order γ z)` shifts the normal density by `order γ`.
        shift = order * gamma
        curved = tf.exp(0.5 * shift**2) * _moment_above(order, knot, shift, 1.0)
        corner = knot * KNOT / KNOT_VALUE
        straight = _moment_above(order, -corner, knot / KNOT_SLOPE - corner, 1.0 / KNOT_SLOPE)
        return (curved + (-1) ** order * straight) * (sign if order % 2 else 1.0)

    def _standard_mode(self) -> tf.Tensor:
        # The density peaks where `γz² + (1 + γ²)z + 2γ = 0`, or in a cusp at the knot.
        gamma = tf.convert_to_tensor(self.skewness)
        has_smooth_peak = tf.abs(gamma) < math.sqrt(2.0) - 1.0
        mild = tf.where(has_smooth_peak, gamma, 0.0)
        linear = 1.0 + tf.square(mild)
        peak = -4.0 * mild / (linear + tf.sqrt(tf.square(linear) - 8.0 * tf.square(mild)))
        knot = KNOT_VALUE / fill_where(
            tf.abs(gamma) < _NEGLIGIBLE_SKEWNESS, _NEGLIGIBLE_SKEWNESS, gamma
        )

        def height(z: tf.Tensor) -> tf.Tensor:
            return -0.5 * tf.square(z) - self._transform.forward_log_det_jacobian(z)

        is_peak_highest = has_smooth_peak & (height(peak) > height(knot))
        return self._transform.forward(tf.where(is_peak_highest, peak, knot))


class SkewLambertWNormal(SkewLambertW):
    """`SkewLambertW` on a standard normal base, with exact moments and mode.

    `loc` is the median, and `skewness = 0` gives `Normal(loc, scale)`.

    Examples:
        >>> skewed = SkewLambertWNormal(loc=0.0, scale=1.0, skewness=0.2)
        >>> round(float(skewed.mean()), 3), round(float(skewed.kurtosis()), 3)
        (0.204, 5.638)
    """

    def __init__(
        self,
        loc: Any,
        scale: Any,
        skewness: Any,
        validate_args: bool = False,
        name: str = "SkewLambertWNormal",
        allow_nan_stats: bool = True,
    ) -> None:
        """Make the distribution. The arguments are those of `SkewLambertW`."""
        parameters = dict(locals())
        base = standard_normal(loc, scale, skewness)
        super().__init__(base, loc, scale, skewness, validate_args, name, allow_nan_stats)
        self._parameters = parameters

    @classmethod
    def _parameter_properties(cls, dtype: tf.DType, num_classes: Any = None) -> dict[str, Any]:
        return {**location_scale_properties(dtype, event_ndims=0), "skewness": elementwise(0)}


def _moment_above(order: int, bound: tf.Tensor, mean: tf.Tensor, stddev: float) -> tf.Tensor:
    """`E[X^order; X > bound]` for a normal `X`, by repeated integration by parts."""
    z = (bound - mean) / stddev
    edge = stddev * tf.exp(-0.5 * tf.square(z)) / math.sqrt(2.0 * math.pi)
    previous, moment = tf.zeros_like(z), 0.5 * tf.math.erfc(z / math.sqrt(2.0))
    for power in range(order):
        previous, moment = moment, mean * moment + power * stddev**2 * previous + edge
        edge *= bound
    return moment
