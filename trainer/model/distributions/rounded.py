"""`LambertCounts.log_prob` of whole counts above 0, in the form that a training step needs.

Autodiff through the distribution's own form gives XLA a hundred small programs to compile, which
takes longer than all the steps on most tables. This form has one branch, and its gradient is
written out. It is for float32, and has no second derivatives.
"""

import math
from collections.abc import Callable

import tensorflow as tf

from tfp_lambert import LambertCounts, formulas
from tfp_lambert.distributions.counts import log_prob_nonzero
from tfp_lambert.special import TENSOR_OPS

_SQRT_TWO_PI = math.sqrt(2 * math.pi)
# The ends of a shorter interval, in units of the scale, are too close to subtract in float32.
_SHORTEST = 0.01
# Beyond this many scales from the median, the shortest interval grows with the distance.
_FAR = 10.0
# A least-squares fit of `_scaled_tail(z) / k` in `k = 4 / (4 + z)`. Its relative error is 4e-8.
_TAIL_COEFFICIENTS = (
    0.0997355662,
    0.0997365411,
    0.0934627616,
    0.0816474928,
    0.0587062072,
    0.0645983555,
    -0.0334570073,
    0.0975326623,
    -0.0820257236,
    0.0200631485,
)


def rounded_log_prob(distribution: LambertCounts, counts: tf.Tensor) -> tf.Tensor:
    """The log-probabilities of `counts`, under a discrete distribution with `loc` and `scale`."""
    loc, scale = map(tf.convert_to_tensor, (distribution.loc, distribution.scale))
    # The logarithms of the values that round to a count fill an interval.
    is_lowest = counts < 1.5
    width = tf.math.log1p(1 / (counts - 0.5))
    middle = (tf.math.log(counts + 0.5) - width / 2 - loc) / scale

    # A short one is widened about its middle, and takes its share of the wider one's mass.
    shortest = tf.stop_gradient(_SHORTEST * scale * tf.maximum(tf.abs(middle) / _FAR, 1.0))
    widened = tf.where(is_lowest, width, tf.maximum(width, shortest))
    half = widened / (2 * scale)
    skewness = tf.broadcast_to(distribution.skewness, tf.shape(middle))
    log_mass = _log_mass(middle - half, middle + half, skewness, is_lowest)
    return log_prob_nonzero(distribution.log_rate) + log_mass + tf.math.log(width / widened)


def _log_mass(
    low: tf.Tensor, high: tf.Tensor, skewness: tf.Tensor, is_lowest: tf.Tensor
) -> tf.Tensor:
    """`log P(low < X < high)` for a skewed standard normal. The lowest intervals have no `low`."""

    @tf.custom_gradient
    def log_mass(
        low: tf.Tensor, high: tf.Tensor, skewness: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
        z_low, low_by_end, low_by_skewness = _unskewed(low, skewness)
        z_high, high_by_end, high_by_skewness = _unskewed(high, skewness)
        value, by_low, by_high = _normal_log_mass(z_low, z_high, is_lowest)

        def backward(upstream: tf.Tensor) -> list[tf.Tensor]:
            by_skewness = by_low * low_by_skewness + by_high * high_by_skewness
            derivatives = by_low * low_by_end, by_high * high_by_end, by_skewness
            return [upstream * derivative for derivative in derivatives]

        return value, backward

    return log_mass(low, high, skewness)


def _unskewed(x: tf.Tensor, skewness: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The normal draw that `LambertWSkew` turns into `x`, and its derivatives in the two."""
    z, log_derivative = formulas.unskew(x, skewness, TENSOR_OPS)
    derivative = tf.exp(log_derivative)
    is_straight = skewness * x < formulas.KNOT
    on_tangent = -formulas.KNOT_INTERCEPT / tf.square(skewness)
    return z, derivative, tf.where(is_straight, on_tangent, -z * x * derivative)


def _normal_log_mass(
    low: tf.Tensor, high: tf.Tensor, is_lowest: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """`log(Φ(high) - Φ(low))`, and its derivatives in `low` and in `high`."""
    # An interval is mirrored, if need be, so that its middle is above 0.
    is_mirrored = is_lowest | (low + high < 0)
    near = tf.where(is_mirrored, -high, low)
    far = tf.where(is_mirrored, -low, high)

    # Densities and masses are divided by `exp(-peak² / 2)`, so that none underflows.
    peak = tf.maximum(near, 0.0)
    at_near = tf.exp(-0.5 * tf.square(near - peak))
    at_far = tf.where(is_lowest, 0.0, tf.exp(-0.5 * (far - peak) * (far + peak)))
    near_tail = at_near * _scaled_tail(tf.abs(near))
    mass = tf.where(near < 0, 1 - near_tail, near_tail) - at_far * _scaled_tail(tf.abs(far))

    per_density = 1 / (_SQRT_TWO_PI * mass)
    by_low = -per_density * tf.where(is_mirrored, at_far, at_near)
    by_high = per_density * tf.where(is_mirrored, at_near, at_far)
    return tf.math.log(mass) - 0.5 * tf.square(peak), by_low, by_high


def _scaled_tail(z: tf.Tensor) -> tf.Tensor:
    """`Φ(-z) exp(z² / 2)` for `z >= 0`."""
    k = 4 / (4 + z)
    return k * tf.math.polyval(list(reversed(_TAIL_COEFFICIENTS)), k)
