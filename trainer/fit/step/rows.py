"""Reads and changes some rows of a variable, at a cost that does not grow with the table.

These use the resource operations directly. Under a strategy, `tf.gather` would read the whole
variable, and Keras's `assign_add` would lose the updates of other workers.
"""

from collections.abc import Callable

import keras
import tensorflow as tf


def read_rows(variable: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
    """The `[n, width]` rows at `[n]` ids. A gradient tape gives their gradient as `IndexedSlices`.

    A replica reads its own copy of the variable. Code outside a replica reads the first copy.
    """
    handle = local_handle(variable)
    copies = [copy for copy in _copies(variable) if copy.handle is handle]
    if copies:  # unlike the bare operation, this makes a tape watch the variable
        rows = copies[0].sparse_read(ids)
    else:  # the cores of a TPU share one handle, which belongs to none of the copies
        rows = tf.raw_ops.ResourceGather(resource=handle, indices=ids, dtype=variable.dtype)
    return tf.ensure_shape(rows, [ids.shape[0], *variable.shape[1:]])


def read_rows_densely(variable: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
    """Like `read_rows`, but the gradient is a whole table, in which a repeated row's are summed."""

    @tf.custom_gradient
    def with_dense_gradient(table: tf.Tensor) -> tuple[tf.Tensor, Callable[..., tf.Tensor]]:
        return table, lambda gradient: tf.convert_to_tensor(gradient)

    return tf.gather(with_dense_gradient(tf.convert_to_tensor(variable.value)), ids)


def add_rows(variable: keras.Variable, ids: tf.Tensor, updates: tf.Tensor) -> None:
    """Adds `[n, width]` updates to the rows at `[n]` ids, in this replica's copy."""
    tf.raw_ops.ResourceScatterAdd(resource=local_handle(variable), indices=ids, updates=updates)


def assign_rows(variable: keras.Variable, ids: tf.Tensor, values: tf.Tensor) -> None:
    """Overwrites the rows at `[n]` ids with `[n, width]` values, in every copy."""
    for copy in _copies(variable):
        tf.raw_ops.ResourceScatterUpdate(resource=copy.handle, indices=ids, updates=values)


def add_to_all(variable: keras.Variable, update: tf.Tensor) -> None:
    """Adds a tensor of the variable's shape to this replica's copy."""
    update = tf.cast(update, variable.dtype)
    tf.raw_ops.AssignAddVariableOp(resource=local_handle(variable), value=update)


def assign_all(variable: keras.Variable, value: tf.Tensor) -> None:
    """Overwrites this replica's copy."""
    tf.raw_ops.AssignVariableOp(resource=local_handle(variable), value=value)


def free_rows(variable: keras.Variable) -> None:
    """Leaves every copy of a table without rows, so that it takes no memory and is of no use."""
    nothing = tf.zeros([0, *variable.shape[1:]], variable.dtype)
    for copy in _copies(variable):
        tf.raw_ops.AssignVariableOp(resource=copy.handle, value=nothing)


def local_handle(variable: keras.Variable) -> tf.Tensor:
    """The resource of this replica's copy, or of the first copy outside a replica."""
    in_replica = tf.distribute.has_strategy() and not tf.distribute.in_cross_replica_context()
    return variable.value.handle if in_replica else _copies(variable)[0].handle


def _copies(variable: keras.Variable) -> tuple[tf.Variable, ...]:
    if isinstance(variable.value, tf.distribute.DistributedValues):
        return variable.value.values
    return (variable.value,)
