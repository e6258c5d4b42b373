"""Builds the layers that a subclass calls only in its loss or its step."""

import json
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


class _IdleOptimizer(keras.optimizers.Optimizer):
    """Stands in for the real one, which must not be built before all the weights exist."""

    def apply(self, grads: Any, trainable_variables: Any = None) -> None:
        """Changes nothing."""


def build_layers(model: keras.Model, shard_spec: Any) -> None:
    """Traces `train_step` without running it, so that each layer in it makes its weights.

    Args:
        shard_spec: the `element_spec` of a dataset of shards.
    """
    strategy = model.distribute_strategy

    def step(shard: Any) -> None:
        with tf.variable_creator_scope(_create_eagerly):
            strategy.run(model.train_step, (shard,))

    optimizer = getattr(model, "optimizer", None)
    with strategy.scope():
        model.optimizer = _IdleOptimizer(learning_rate=0.0)
        try:
            tf.function(step, autograph=False).get_concrete_function(shard_spec)
        finally:
            model.optimizer = optimizer


def _create_eagerly(create: Callable[..., tf.Variable], **arguments: Any) -> tf.Variable:
    """A mirrored variable cannot be initialized inside a graph."""
    with tf.init_scope():
        return create(**arguments)


def spec_to_json(shard_spec: Any) -> str:
    """Nested dicts of `tf.TensorSpec`s, with a shape and a type's name in place of each."""
    return json.dumps(shard_spec, default=lambda spec: [spec.shape.as_list(), spec.dtype.name])


def spec_from_json(text: str) -> Any:
    """The inverse of `spec_to_json`."""

    def with_specs(entries: dict[str, Any]) -> dict[str, Any]:
        return {
            name: tf.TensorSpec(*entry) if isinstance(entry, list) else entry
            for name, entry in entries.items()
        }

    return json.loads(text, object_hook=with_specs)
