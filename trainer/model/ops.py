"""Functions that take NumPy arrays and tensors alike. Only a tensor imports TensorFlow."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def _tf(*values: Any) -> Any:
    """TensorFlow, if any of these is a tensor; else `None`."""
    if all(isinstance(value, np.ndarray | np.generic | float | int) for value in values):
        return None
    import tensorflow as tf

    return tf


def _either(name: str, of_arrays: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """The function of this name in `tf.math` or in NumPy."""
    of_arrays = of_arrays or getattr(np, name)
    return lambda *x: (getattr(tf.math, name) if (tf := _tf(*x)) else of_arrays)(*x)


def _lgamma(x: np.ndarray) -> np.ndarray:
    from scipy import special  # slow to import

    return special.gammaln(x)


exp, log, sqrt, square, tanh = map(_either, ("exp", "log", "sqrt", "square", "tanh"))
minimum, maximum = _either("minimum"), _either("maximum")
softplus, lgamma = (
    _either("softplus", functools.partial(np.logaddexp, 0)),
    _either("lgamma", _lgamma),
)


def paired_products(rows: Any, columns: Any) -> Any:
    """`[n]` dot products of two `[n, dim]`."""
    return tf.reduce_sum(rows * columns, -1) if (tf := _tf(rows)) else np.vecdot(rows, columns)


def all_products(rows: Any, columns: Any) -> Any:
    """`[m, n]` dot products of `[m, dim]` and `[n, dim]`."""
    return tf.matmul(rows, columns, transpose_b=True) if (tf := _tf(rows)) else rows @ columns.T


def side_by_side(parts: Sequence[Any]) -> Any:
    return tf.concat(parts, 1) if (tf := _tf(*parts)) else np.hstack(parts)


def stop_gradient(x: Any) -> Any:
    return tf.stop_gradient(x) if (tf := _tf(x)) else x


def cap(x: Any, highest: float) -> Any:
    """`minimum`, with a gradient that stays 1."""
    tf = _tf(x)
    return tf.grad_pass_through(lambda x: minimum(x, highest))(x) if tf else minimum(x, highest)
