"""The tails of a base distribution, with the digits that some of TFP's own lose.

TFP computes the upper tail of a Student-t or a Cauchy as `1 - cdf`, which in float32 is 0 beyond
1e-7, and its logarithm of the lower tail underflows. Other bases answer for themselves.
"""

import math

import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.special import fill_where, saturate

# Up to here no Student-t's tail underflows a float32. From here on, that many terms of the series
# reach the precision of a float64.
_FAR = 12.0
_SERIES_TERMS = 13


def log_cdf(base: tfd.Distribution, z: tf.Tensor) -> tf.Tensor:
    """`log P(Z <= z)`."""
    if not _is_student_t(base):
        return base.log_cdf(z)
    return _student_log_cdf(base, (z - base.loc) / tf.abs(base.scale))


def log_survival_function(base: tfd.Distribution, z: tf.Tensor) -> tf.Tensor:
    """`log P(Z > z)`."""
    if not _is_student_t(base):
        return base.log_survival_function(z)
    return _student_log_cdf(base, (base.loc - z) / tf.abs(base.scale))


def cdf(base: tfd.Distribution, z: tf.Tensor) -> tf.Tensor:
    """`P(Z <= z)`."""
    if not _is_student_t(base):
        return base.cdf(z)
    return _standard(base).cdf((z - base.loc) / tf.abs(base.scale))


def survival_function(base: tfd.Distribution, z: tf.Tensor) -> tf.Tensor:
    """`P(Z > z)`."""
    if not _is_student_t(base):
        return base.survival_function(z)
    return _standard(base).cdf((base.loc - z) / tf.abs(base.scale))


def _is_student_t(base: tfd.Distribution) -> bool:
    return isinstance(base, tfd.StudentT | tfd.Cauchy)


def _standard(base: tfd.StudentT | tfd.Cauchy) -> tfd.StudentT:
    """The base with location 0 and scale 1. A Cauchy is a Student-t with one degree of freedom."""
    df = base.df if isinstance(base, tfd.StudentT) else 1.0
    return tfd.StudentT(tf.convert_to_tensor(df, base.dtype), 0.0, 1.0)


def _student_log_cdf(base: tfd.StudentT | tfd.Cauchy, t: tf.Tensor) -> tf.Tensor:
    """`log P(T <= t)` for the standard form of `base`."""
    standard = _standard(base)
    is_upper = t > 0.0
    distance = tf.where(is_upper, t, -t)  # `tf.abs` would lose the gradient at 0
    is_far = distance > _FAR
    near = tf.math.log(standard.cdf(-fill_where(is_far, _FAR, distance)))
    finite = saturate(fill_where(~is_far, _FAR, distance))
    log_tail = tf.where(is_far, _log_far_tail(standard, finite), near)
    log_tail = fill_where(tf.math.is_inf(t), -math.inf, log_tail)
    return tf.where(is_upper, tf.math.log1p(-tf.exp(log_tail)), log_tail)


def _log_far_tail(standard: tfd.StudentT, t: tf.Tensor) -> tf.Tensor:
    """`log P(T > t)` for a large `t`.

    With ν degrees of freedom it is `pdf(t) (1/t + t/ν) ₂F₁(1/2, 1; ν/2 + 1; -ν/t²)`. The series of
    that function alternates, and for any ν its nth term is below `(2n - 1)!! / t²ⁿ`.
    """
    df = standard.df
    inverse_square = tf.square(1.0 / t)
    series = tf.ones_like(t)
    for n in reversed(range(_SERIES_TERMS)):
        series = 1.0 - series * inverse_square * df * (n + 0.5) / (0.5 * df + 1.0 + n)
    return standard.log_prob(t) + tf.math.log(t) + tf.math.log((inverse_square + 1.0 / df) * series)
