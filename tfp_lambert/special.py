"""The Lambert W function on tensors.

Everything is a fixed sequence of ordinary elementwise ops: no loop and no custom gradient. It
therefore behaves the same under XLA, `tf.vectorized_map`, forward mode and in a SavedModel.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import tensorflow as tf

from tfp_lambert import series
from tfp_lambert.series import INVERSE_E, KNOT, KNOT_SLOPE, KNOT_VALUE

_EXACT_INVERSE_E = Fraction("0.3678794411714423215955237701614608674458")
_BRANCH_GAP = 0.05**2 / (2 * math.e)  # closer to -1/e than this, the Taylor step loses digits


@tf.autograph.experimental.do_not_convert
def lambertw(x: Any, name: str = "lambertw") -> tf.Tensor:
    """The principal branch of the Lambert W function: the `w >= -1` with `w exp(w) = x`.

    >>> lambertw([-1 / math.e, 0.0, math.e]).numpy().round(6)
    array([-1.,  0.,  1.], dtype=float32)

    The result is NaN below -1/e and infinite at infinity. Derivatives are right up to the third;
    higher ones are not.

    Args:
        x: Floating-point tensor of any shape.
        name: Name of the ops' scope.
    """
    with tf.name_scope(name):
        x = _as_float(x)
        if x.dtype.size < 4:
            return tf.cast(lambertw(tf.cast(x, tf.float32)), x.dtype)
        # W is infinitely steep at -1/e, so the distance to it needs 1/e in two pieces. In both
        # float widths the rounded piece is the larger, and the float nearest -1/e gives -1.
        rounded = float(x.dtype.as_numpy_dtype(INVERSE_E))
        rest = float(_EXACT_INVERSE_E - Fraction(rounded))
        gap = x + rounded
        is_close, is_infinite = gap < _BRANCH_GAP, tf.equal(x, math.inf)
        exact_gap = tf.where(is_close, gap, _BRANCH_GAP) + rest
        exact_gap -= tf.stop_gradient(tf.where(tf.equal(gap, 0.0), exact_gap, 0.0))
        close = series.near_branch_point(tf.sqrt(2 * math.e * exact_gap))
        regular = regular_lambertw(fill_where(is_close | is_infinite, 0.0, x))
        return tf.where(is_close, close, fill_where(is_infinite, math.inf, regular))


@tf.autograph.experimental.do_not_convert
def lambertw_extended(x: Any, name: str = "lambertw_extended") -> tf.Tensor:
    """The paper's `W_e`: W above `d = -0.9/e`, and W's tangent at `d` below it.

    It is increasing, differentiable, and finite for every finite `x`: where the tangent would
    overflow, the result is the lowest float.

    Args:
        x: Floating-point tensor of any shape.
        name: Name of the ops' scope.
    """
    with tf.name_scope(name):
        x = _as_float(x)
        if x.dtype.size < 4:
            wide = lambertw_extended(tf.cast(x, tf.float32))
            return tf.where(tf.math.is_inf(x), x, tf.cast(saturate(wide, x.dtype), x.dtype))
        finite = saturate(x, x.dtype)
        tangent = saturate(KNOT_VALUE + KNOT_SLOPE * (finite - KNOT), x.dtype)
        extended = tf.where(x < KNOT, tangent, regular_lambertw(tf.maximum(finite, KNOT)))
        return tf.where(tf.math.is_inf(x), x, extended)


def regular_lambertw(x: tf.Tensor) -> tf.Tensor:
    """W for finite `x` that is not close to -1/e."""
    fixed = tf.stop_gradient(x)
    guess = tf.where(tf.abs(fixed) < series.NEAR_ZERO, fixed, _guess(tf.sqrt(fixed + INVERSE_E)))
    guess = _refine(guess, lambda w: fixed * tf.exp(-w))
    return guess + series.taylor_step(guess, x * tf.exp(-guess))


def lambertw_of_square(x: tf.Tensor, weight: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """`w = W(weight x²)` and `x exp(-w/2)` for finite `x`, even where `x²` overflows."""

    def ratio(shrunk: tf.Tensor) -> tf.Tensor:
        return weight * shrunk * shrunk

    size = tf.stop_gradient(tf.minimum(tf.sqrt(weight) * tf.abs(x), x.dtype.max / 2))
    square = tf.square(size)
    root = tf.where(size > 1e9, size, tf.sqrt(square + INVERSE_E))
    guess = tf.where(square < series.NEAR_ZERO, square, _guess(root))
    guess = _refine(guess, lambda w: ratio(x * tf.exp(-0.5 * w)))
    shrunk = x * tf.exp(-0.5 * guess)
    step = series.taylor_step(guess, ratio(shrunk))
    return guess + step, shrunk * tf.exp(-0.5 * step)


def fill_where(condition: tf.Tensor, constant: float, otherwise: tf.Tensor) -> tf.Tensor:
    """`tf.where(condition, constant, otherwise)`, which in a graph makes `constant` a float32."""
    return tf.where(condition, tf.constant(constant, otherwise.dtype), otherwise)


def saturate(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """`x` limited to the finite range of `dtype`."""
    return tf.maximum(tf.minimum(x, float(dtype.max)), float(dtype.min))


def _guess(root: tf.Tensor) -> tf.Tensor:
    return series.first_guess(tf.math.log(1.0 + 2.0 * root))


def _refine(guess: tf.Tensor, ratio: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """A constant guess from which one more Taylor step reaches the precision of its dtype."""
    if guess.dtype == tf.float64:
        guess += series.taylor_step(guess, ratio(guess))
    return tf.stop_gradient(guess)


def _as_float(x: Any) -> tf.Tensor:
    is_numpy_float = isinstance(x, np.ndarray | np.floating) and x.dtype.kind == "f"
    x = tf.convert_to_tensor(x, dtype_hint=None if is_numpy_float else tf.float32, name="x")
    if not x.dtype.is_floating:
        raise TypeError(f"Argument `x` must be real floating point, but is {x.dtype.name}.")
    return x
