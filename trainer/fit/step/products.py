"""The matrix products of a dense shard, in the form that XLA runs fastest."""

import functools
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

# Smaller products take little of a step's time, so they keep all their digits.
_FEWEST_ROUNDED_CELLS = 2**18


def product_type(precision: str, cells: int) -> tf.DType:
    """The type to which the operands of a shard's products are rounded. Sums stay in float32."""
    if precision == "auto":
        return tf.bfloat16 if cells >= _FEWEST_ROUNDED_CELLS and _has_bfloat16() else tf.float32
    return tf.as_dtype(precision)


def all_products(rows: tf.Tensor, columns: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """The float32 grid θβᵀ of `[rows, dim]` and `[columns, dim]` factors, rounded to `dtype`."""
    return _contract(tf.cast(rows, dtype), tf.cast(columns, dtype), 1)


def factor_gradients(in_grid: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> list[tf.Tensor]:
    """The gradients in θ and in β, from the gradient in θβᵀ, which has the rounded type."""
    dtype = in_grid.dtype
    # On a CPU, XLA has no fast kernel for a transposed left operand. The barriers keep it from
    # folding these two small transposes into the product.
    (transposed_rows,) = barrier(tf.transpose(tf.cast(rows, dtype)))
    (in_transposed_columns,) = barrier(_contract(transposed_rows, in_grid, 0))
    in_rows = _contract(in_grid, tf.cast(columns, dtype), 0)
    return [in_rows, tf.transpose(in_transposed_columns)]


def barrier(*tensors: tf.Tensor) -> Any:
    """The same tensors, all computed before anything that uses one of them."""
    return tensors if tf.executing_eagerly() else xla.optimization_barrier(*tensors)


def _contract(left: tf.Tensor, right: tf.Tensor, axis: int) -> tf.Tensor:
    """Sum over the last axis of `left` and this axis of `right`."""
    if left.dtype == tf.float32 or tf.executing_eagerly():
        left, right = tf.cast(left, tf.float32), tf.cast(right, tf.float32)
        return tf.matmul(left, right, transpose_b=axis == 1)
    axes = xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=[1], rhs_contracting_dimensions=[axis]
    )
    return xla.dot_general(left, right, axes, preferred_element_type=tf.float32, use_v2=True)


@functools.cache
def _has_bfloat16() -> bool:
    """Whether there is a GPU that multiplies bfloat16 faster. XLA gains nothing by it on a CPU."""
    gpus = tf.config.get_visible_devices("GPU")
    details = tf.config.experimental.get_device_details(gpus[0]) if gpus else {}
    return details.get("compute_capability", (0,))[0] >= 8
