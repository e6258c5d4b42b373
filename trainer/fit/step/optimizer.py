"""Adagrad on only the rows that a shard touches, at a cost that does not grow with the table.

It uses the resource ops directly. Under a strategy, `tf.gather` would read the whole variable, and
`assign_add` would lose the updates of other workers.
"""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

_FIRST_SQUARES = 0.1


class RowAdagrad(keras.optimizers.Optimizer):
    """Keras's own optimizers make a sparse gradient dense, and so slow down with the vocabulary.

    A step is three calls, so that the middle one can be compiled together with the gradient.
    """

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        self._places = {variable.name: place for place, variable in enumerate(variables)}
        start = keras.initializers.Constant(_FIRST_SQUARES)
        self._squares = [
            self.add_variable(v.shape, start, name=f"{v.name}_squares") for v in variables
        ]

    def add_inertia(self, variable: keras.Variable, squares: np.ndarray) -> None:
        """Start each of a table's rows as if it had met gradients with these `[rows]` squares."""
        own = self._squares[self._places[variable.name]]
        own.assign(np.broadcast_to(np.float32(_FIRST_SQUARES + squares[:, None]), own.shape))

    def read_squares(self, variable: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
        return read_rows(self._squares[self._places[variable.name]], ids)

    @staticmethod
    def propose(
        gradient: tf.Tensor, squares: tf.Tensor, rate: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """What to add to the rows, and to their sums of squares."""
        square = tf.square(gradient)
        return -rate * gradient * tf.math.rsqrt(squares + square), square

    def commit(
        self, variable: keras.Variable, ids: tf.Tensor, step: tf.Tensor, square: tf.Tensor
    ) -> None:
        """Apply every replica's proposal, in the same order on each, so that they stay equal."""
        for rows, steps, squares in share_rows(ids, step, square):
            add_rows(variable, rows, steps)
            add_rows(self._squares[self._places[variable.name]], rows, squares)

    def apply_rows(
        self, variable: keras.Variable, ids: tf.Tensor, gradient: tf.Tensor, rate: tf.Tensor
    ) -> None:
        """All three calls as one pass over the rows, for a step that is not all XLA's."""
        var, accum = _handle(variable), _handle(self._squares[self._places[variable.name]])
        for rows, grad in share_rows(ids, gradient):
            tf.raw_ops.ResourceSparseApplyAdagrad(
                var=var, accum=accum, lr=rate, grad=grad, indices=rows
            )


def decay(progress: float) -> float:
    """The rate's factor: 1 for the first half of a run, then a straight line down to 0."""
    return min(1.0, 2 * (1 - progress))


def read_rows(variable: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
    """Inside a replica, from its own copy; outside, from the first one."""
    rows = tf.raw_ops.ResourceGather(resource=_handle(variable), indices=ids, dtype=tf.float32)
    return tf.ensure_shape(rows, [ids.shape[0], variable.shape[1]])


def share_rows(*tensors: tf.Tensor) -> list[tuple[tf.Tensor, ...]]:
    """These tensors as every synchronous replica has them. Nothing else is exchanged."""
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return [tensors]
    gathered = context.all_gather([tensor[None] for tensor in tensors], axis=0)
    replicas = context.num_replicas_in_sync
    return list(zip(*(tf.unstack(tensor, replicas) for tensor in gathered), strict=True))


def add_rows(variable: keras.Variable, ids: tf.Tensor, updates: tf.Tensor) -> None:
    """Add to this replica's own copy."""
    tf.raw_ops.ResourceScatterAdd(resource=_handle(variable), indices=ids, updates=updates)


def copy_first_replica(variable: tf.Variable) -> None:
    """Inside a replica: overwrite its own copy with that of the first replica."""
    context = tf.distribute.get_replica_context()
    own = tf.where(tf.equal(context.replica_id_in_sync_group, 0), variable, 0.0)
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=context.all_reduce("sum", own))


def _handle(variable: keras.Variable) -> tf.Tensor:
    value = variable.value
    context = tf.distribute.get_replica_context()
    if context is None or not tf.distribute.has_strategy():
        value = getattr(value, "values", [value])[0]
    return value.handle
