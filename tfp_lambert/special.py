"""The Lambert W function on tensors.

Everything is a fixed sequence of ordinary elementwise ops: no loop and no custom gradient. It
therefore behaves the same under XLA, `tf.vectorized_map`, forward mode and in a SavedModel.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
import tensorflow as tf

from tfp_lambert import formulas
from tfp_lambert.formulas import INVERSE_E, KNOT, KNOT_SLOPE, KNOT_VALUE

_EXACT_INVERSE_E = Fraction("0.3678794411714423215955237701614608674458")
_BRANCH_GAP = 0.05**2 / (2 * math.e)  # closer to -1/e than this, the Taylor step loses digits


def fill_where(condition: tf.Tensor, value: Any, otherwise: Any) -> tf.Tensor:
    """`tf.where(condition, value, otherwise)`, which in a graph makes a float `value` a float32."""
    if isinstance(value, float):
        value = tf.constant(value, otherwise.dtype)
    return tf.where(condition, value, otherwise)


def saturate(x: tf.Tensor) -> tf.Tensor:
    """`x` limited to the finite range of its dtype."""
    return tf.maximum(tf.minimum(x, float(x.dtype.max)), float(x.dtype.min))


def _refine(guess: tf.Tensor, ratio: formulas.Ratio) -> tf.Tensor:
    """The first guess is close enough for float32. In float64 the derivatives need a better one."""
    if guess.dtype == tf.float64:
        guess += formulas.taylor_step(guess, ratio(guess))
    return tf.stop_gradient(guess)


TENSOR_OPS = formulas.Ops(
    abs=tf.abs,
    exp=tf.exp,
    log=tf.math.log,
    log1p=tf.math.log1p,
    sqrt=tf.sqrt,
    maximum=tf.maximum,
    minimum=tf.minimum,
    is_inf=tf.math.is_inf,
    where=fill_where,
    stop_gradient=tf.stop_gradient,
    saturate=saturate,
    refine=_refine,
)
"""Makes the functions of `formulas` work on tensors."""


@tf.autograph.experimental.do_not_convert
def lambertw(x: Any, name: str = "lambertw") -> tf.Tensor:
    """The principal branch of the Lambert W function: the `w >= -1` with `w exp(w) = x`.

    Examples:
        >>> lambertw([-1 / math.e, 0.0, math.e]).numpy().round(6)
        array([-1.,  0.,  1.], dtype=float32)

    The result is NaN below -1/e and infinite at infinity. Derivatives are right up to the third;
    higher ones are not. It is elementwise and keeps the input's float type. It has no loop or
    custom gradient, so it works under XLA, in forward mode and in a SavedModel.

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
        is_close = gap < _BRANCH_GAP
        is_infinite = tf.equal(x, math.inf)
        exact_gap = tf.where(is_close, gap, _BRANCH_GAP) + rest
        exact_gap -= tf.stop_gradient(tf.where(tf.equal(gap, 0.0), exact_gap, 0.0))
        close = formulas.near_branch_point(tf.sqrt(2 * math.e * exact_gap))
        regular = formulas.regular_lambertw(fill_where(is_close | is_infinite, 0.0, x), TENSOR_OPS)
        return tf.where(is_close, close, fill_where(is_infinite, math.inf, regular))


@tf.autograph.experimental.do_not_convert
def lambertw_extended(x: Any, name: str = "lambertw_extended") -> tf.Tensor:
    """The paper's `W_e`: W above `d = -0.9/e`, and W's tangent at `d` below it.

    It is increasing, differentiable, and finite for every finite `x`: where the tangent would
    overflow, the result is the lowest float. Its derivatives are as for `lambertw`.

    Args:
        x: Floating-point tensor of any shape.
        name: Name of the ops' scope.
    """
    with tf.name_scope(name):
        x = _as_float(x)
        if x.dtype.size < 4:
            wide = lambertw_extended(tf.cast(x, tf.float32))
            narrow = tf.cast(tf.maximum(wide, float(x.dtype.min)), x.dtype)
            return tf.where(tf.math.is_inf(x), x, narrow)
        finite = saturate(x)
        tangent = saturate(KNOT_VALUE + KNOT_SLOPE * (finite - KNOT))
        curved = formulas.regular_lambertw(tf.maximum(finite, KNOT), TENSOR_OPS)
        extended = tf.where(x < KNOT, tangent, curved)
        return tf.where(tf.math.is_inf(x), x, extended)


def _as_float(x: Any) -> tf.Tensor:
    is_numpy_float = isinstance(x, np.ndarray | np.floating) and x.dtype.kind == "f"
    x = tf.convert_to_tensor(x, dtype_hint=None if is_numpy_float else tf.float32, name="x")
    if not x.dtype.is_floating:
        raise TypeError(f"Argument `x` must be real floating point, but is {x.dtype.name}.")
    return x
