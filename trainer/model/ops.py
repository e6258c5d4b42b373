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
minimum, maximum, log1p = map(_either, ("minimum", "maximum", "log1p"))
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


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    return (_tf(condition, if_true, if_false) or np).where(condition, if_true, if_false)


def take(table: Any, positions: Any) -> Any:
    return tf.gather(table, positions) if (tf := _tf(table, positions)) else table[positions]


def sums_by(values: Any, owners: Any, count: Any) -> Any:
    """`[count, ...]` sums of the `[n, ...]` values of each owner."""
    if tf := _tf(values):
        return tf.math.unsorted_segment_sum(values, owners, count)
    if values.ndim == 1:
        return np.bincount(owners, values, count).astype(values.dtype)
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    np.add.at(sums, owners, values)
    return sums


def spans(starts: Any, positions: Any) -> tuple[Any, Any]:
    """For each entry of some lists, which one of `positions` it belongs to, and its place."""
    first, end = take(starts, positions), take(starts, positions + 1)
    if tf := _tf(first):
        splits, places = tf.raw_ops.RaggedRange(
            starts=first, limits=end, deltas=tf.ones([], end.dtype)
        )
        return tf.searchsorted(splits, tf.range(splits[-1]), "right", tf.int64) - 1, places
    sizes = end - first
    owners = np.repeat(np.arange(len(positions)), sizes)
    return owners, np.arange(len(owners)) + (end - np.cumsum(sizes))[owners]


def spread(rows: Any, columns: Any, values: Any, shape: tuple[Any, int]) -> Any:
    """A dense matrix of some distinct cells; for tensors, a cell that stands twice is summed."""
    if tf := _tf(values):
        cells = tf.stack([tf.cast(x, tf.int64) for x in (rows, columns)], 1)
        return tf.scatter_nd(cells, values, [tf.cast(size, tf.int64) for size in shape])
    dense = np.zeros(shape, values.dtype)
    dense[rows, columns] = values
    return dense


def sparse_product(
    rows: Any, columns: Any, values: Any, square: Any, shape: tuple[Any, int]
) -> Any:
    """What `spread` would give, times a matrix that is `(starts, columns, values)` by rows."""
    starts, targets, weights = square
    if _tf(values):
        at, places = spans(starts, columns)
        products = take(values, at) * take(weights, places)
        return spread(take(rows, at), take(targets, places), products, shape)
    from scipy import sparse  # slow to import

    left = sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape)
    return (left @ sparse.csr_array((weights, targets, starts), (shape[1],) * 2)).toarray()
