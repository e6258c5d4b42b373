"""Functions that take NumPy arrays and tensors alike. Only a tensor imports TensorFlow.

The score and the losses are written with these, so that training, queries and the SavedModel
share one copy of each formula.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def _tensorflow_for(*values: Any) -> Any:
    """The `tensorflow` module if any of `values` is a tensor, and otherwise None."""
    if all(isinstance(value, np.ndarray | np.generic | float | int) for value in values):
        return None
    import tensorflow as tf

    return tf


def _elementwise(name: str, on_arrays: Callable[..., Any]) -> Callable[..., Any]:
    """A function that calls `tf.math.<name>` on tensors, and `on_arrays` on anything else."""

    def function(*arguments: Any) -> Any:
        tf = _tensorflow_for(*arguments)
        if tf:
            return getattr(tf.math, name)(*arguments)
        return on_arrays(*arguments)

    return function


def _lgamma_of_array(x: np.ndarray) -> np.ndarray:
    from scipy import special  # slow to import

    return special.gammaln(x)


exp = _elementwise("exp", np.exp)
expm1 = _elementwise("expm1", np.expm1)
lgamma = _elementwise("lgamma", _lgamma_of_array)
log = _elementwise("log", np.log)
log1p = _elementwise("log1p", np.log1p)
maximum = _elementwise("maximum", np.maximum)
minimum = _elementwise("minimum", np.minimum)
softplus = _elementwise("softplus", functools.partial(np.logaddexp, 0))
sqrt = _elementwise("sqrt", np.sqrt)
square = _elementwise("square", np.square)
tanh = _elementwise("tanh", np.tanh)


def paired_products(rows: Any, columns: Any) -> Any:
    """The `[n]` dot products of two `[n, dim]` matrices, row by row."""
    tf = _tensorflow_for(rows)
    if tf:
        return tf.reduce_sum(rows * columns, -1)
    return np.vecdot(rows, columns)


def all_products(rows: Any, columns: Any) -> Any:
    """The `[m, n]` dot products of `[m, dim]` rows and `[n, dim]` columns."""
    tf = _tensorflow_for(rows)
    if tf:
        return tf.matmul(rows, columns, transpose_b=True)
    return rows @ columns.T


def side_by_side(parts: Sequence[Any]) -> Any:
    """Concatenate matrices along their second axis."""
    tf = _tensorflow_for(*parts)
    if tf:
        return tf.concat(parts, 1)
    return np.hstack(parts)


def stop_gradient(x: Any) -> Any:
    """`x` as a constant for automatic differentiation."""
    tf = _tensorflow_for(x)
    return tf.stop_gradient(x) if tf else x


def cap(x: Any, highest: float) -> Any:
    """`minimum(x, highest)`, with a gradient that stays 1 above `highest`."""
    tf = _tensorflow_for(x)
    if tf:
        return tf.grad_pass_through(lambda x: minimum(x, highest))(x)
    return minimum(x, highest)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose elementwise between two values, which broadcast with `condition`."""
    library = _tensorflow_for(condition, if_true, if_false) or np
    return library.where(condition, if_true, if_false)


def take(table: Any, positions: Any) -> Any:
    """Gather `positions` from the first axis of `table`."""
    tf = _tensorflow_for(table, positions)
    if tf:
        return tf.gather(table, positions)
    return table[positions]


def nonzero(values: Any) -> Any:
    """The positions of those of `[n]` values that are not 0."""
    tf = _tensorflow_for(values)
    if tf:
        return tf.reshape(tf.where(values != 0), [-1])
    return values.nonzero()[0]


def sums_by(values: Any, owners: Any, count: Any) -> Any:
    """Sum values by segment.

    Args:
        values: `[n, ...]`.
        owners: `[n]` segment ids, in any order.
        count: The number of segments.

    Returns:
        The `[count, ...]` sums.
    """
    tf = _tensorflow_for(values)
    if tf:
        return tf.math.unsorted_segment_sum(values, owners, count)
    if values.ndim == 1:
        return np.bincount(owners, values, count).astype(values.dtype)
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    np.add.at(sums, owners, values)
    return sums


def spans(starts: Any, positions: Any) -> tuple[Any, Any]:
    """Find the entries of some rows of a ragged or CSR array.

    Args:
        starts: `[rows + 1]` offsets at which the rows begin.
        positions: `[n]` rows.

    Returns:
        For each entry of those rows, its row's index in `positions`, and its offset in the array.
    """
    first = take(starts, positions)
    end = take(starts, positions + 1)
    tf = _tensorflow_for(first)
    if tf:
        splits, offsets = tf.raw_ops.RaggedRange(
            starts=first, limits=end, deltas=tf.ones([], end.dtype)
        )
        owners = tf.searchsorted(splits, tf.range(splits[-1]), "right", tf.int64) - 1
        return owners, offsets
    sizes = end - first
    owners = np.repeat(np.arange(len(positions)), sizes)
    shifts = end - np.cumsum(sizes)
    return owners, np.arange(len(owners)) + shifts[owners]


def spread(rows: Any, columns: Any, values: Any, shape: tuple[Any, int]) -> Any:
    """Scatter `[n]` distinct cells into a dense matrix. For tensors, a repeated cell is summed."""
    tf = _tensorflow_for(values)
    if tf:
        indices = tf.stack([tf.cast(rows, tf.int64), tf.cast(columns, tf.int64)], 1)
        return tf.scatter_nd(indices, values, [tf.cast(size, tf.int64) for size in shape])
    dense = np.zeros(shape, values.dtype)
    dense[rows, columns] = values
    return dense


def sparse_product(
    rows: Any, columns: Any, values: Any, square: Any, shape: tuple[Any, int]
) -> Any:
    """Multiply two sparse matrices.

    Args:
        rows, columns, values: The `[n]` cells of the left matrix.
        square: The right matrix in CSR form: `(starts, columns, values)`.
        shape: The shape of the left matrix, and so of the product.

    Returns:
        The dense product.
    """
    starts, targets, weights = square
    if _tensorflow_for(values):
        cells, offsets = spans(starts, columns)
        products = take(values, cells) * take(weights, offsets)
        return spread(take(rows, cells), take(targets, offsets), products, shape)
    from scipy import sparse  # slow to import

    left = sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape)
    right = sparse.csr_array((weights, targets, starts), (shape[1], shape[1]))
    return (left @ right).toarray()
