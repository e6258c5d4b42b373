"""The matrix products of a shard, in the form that XLA runs fastest."""

import dataclasses
from typing import Any, Self

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

from trainer.fit.step.form import LossForm

# Smaller products take little of a step's time, so they keep all their digits.
_FEWEST_ROUNDED_CELLS = 2**18


@dataclasses.dataclass(frozen=True)
class Multiplier:
    """Multiplies matrices at one precision. Sums are always in float32.

    Attributes:
        dtype: the type to which operands are rounded.
        forbids_rounding: whether the hardware must be told to keep all of float32. A GPU would
            round it to TF32, and a TPU to bfloat16.
    """

    dtype: tf.DType
    forbids_rounding: bool

    @classmethod
    def for_grid(cls, form: LossForm, cells: int) -> Self:
        """That of a dense shard with so many cells."""
        gains = form.device.has_bfloat16 and cells >= _FEWEST_ROUNDED_CELLS
        if form.precision == "bfloat16" or (form.precision == "auto" and gains):
            return cls(tf.bfloat16, forbids_rounding=False)
        return cls.in_float32(form)

    @classmethod
    def in_float32(cls, form: LossForm) -> Self:
        """One that leaves any rounding to the hardware, and only if the user allows it."""
        # Some of a parameter server's workers may have a GPU, even if others have none.
        return cls(tf.float32, form.precision == "float32" and not form.device.has_kernels)

    def all_products(self, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        """The grid θβᵀ of `[rows, dim]` and `[columns, dim]` factors."""
        return self.contract(rows, columns, 1)

    def factor_gradients(
        self, in_grid: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor
    ) -> list[tf.Tensor]:
        """The gradients in θ and in β, from the gradient in θβᵀ."""
        in_grid = tf.cast(in_grid, self.dtype)
        # On a CPU, XLA has no fast kernel for a transposed left operand. The barriers keep it from
        # folding these two small transposes into the product.
        (transposed_rows,) = barrier(tf.transpose(tf.cast(rows, self.dtype)))
        (in_transposed_columns,) = barrier(self.contract(transposed_rows, in_grid, 0))
        return [self.contract(in_grid, columns, 0), tf.transpose(in_transposed_columns)]

    def contract(self, left: tf.Tensor, right: tf.Tensor, axis: int) -> tf.Tensor:
        """Sums over the last axis of `left` and this axis of `right`."""
        left, right = tf.cast(left, self.dtype), tf.cast(right, self.dtype)
        is_plain = self.dtype == tf.float32 and not self.forbids_rounding
        if is_plain or tf.executing_eagerly():
            left, right = tf.cast(left, tf.float32), tf.cast(right, tf.float32)
            return tf.matmul(left, right, transpose_b=axis == 1)
        axes = xla_data_pb2.DotDimensionNumbers(
            lhs_contracting_dimensions=[1], rhs_contracting_dimensions=[axis]
        )
        precision = None
        if self.forbids_rounding:
            precision = xla_data_pb2.PrecisionConfig(operand_precision=["HIGHEST", "HIGHEST"])
        return xla.dot_general(
            left, right, axes, precision, preferred_element_type=tf.float32, use_v2=True
        )


def barrier(*tensors: tf.Tensor) -> Any:
    """The same tensors, all computed before anything that uses one of them."""
    return tensors if tf.executing_eagerly() else xla.optimization_barrier(*tensors)
