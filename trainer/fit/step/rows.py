"""Reads and adds to a few rows of a variable, at a cost that does not grow with its size.

These use the resource ops directly. Under a strategy, `tf.gather` would read the whole variable,
and `assign_add` would lose the updates of other workers.
"""

import keras
import tensorflow as tf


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
