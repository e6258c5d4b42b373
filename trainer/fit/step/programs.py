"""The arithmetic of a step as XLA programs, which models of the same form share.

TensorFlow keeps every program that it has compiled until the process ends, at tens of megabytes
each. It finds one again only through the same `tf.function`.
"""

import dataclasses
import functools
import json
from typing import Any

import tensorflow as tf

from trainer.batches.dataset import Shard
from trainer.fit.blueprint import Blueprint
from trainer.fit.step.objective import shard_gradients
from trainer.fit.step.optimizer import RowAdagrad

# These reach a step as tensors, or not at all.
_NOT_COMPILED_IN = ("seed", "prior", "learning_rate", "preset", "epochs")


class Programs:
    """Pure functions of a shard, and of what has been read for it from the weights."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self.propose = as_graph(self._propose, jit_compile=True)
        self.loss = as_graph(self._loss, jit_compile=True)

    def _propose(self, shard: Shard, read: Any, squares: Any, rate: Any, seed: Any) -> Any:
        loss, gradients = shard_gradients(self._blueprint, shard, *read, seed=seed)
        pairs = zip(gradients, squares, strict=True)
        return _totals(shard, loss), [RowAdagrad.propose(*pair, rate) for pair in pairs]

    def _loss(self, shard: Shard, read: Any) -> tf.Tensor:
        # XLA drops the gradients, which nothing reads.
        return _totals(shard, shard_gradients(self._blueprint, shard, *read, seed=None)[0])


def as_graph(method: Any, jit_compile: bool | None = None) -> Any:
    """A `tf.function`. Given a bare method, TensorFlow takes each new model for a retracing."""
    return tf.function(functools.partial(method), jit_compile=jit_compile, autograph=False)


def programs_for(blueprint: Blueprint) -> Programs:
    """They are made from their key alone, so they cannot depend on anything that it leaves out."""
    config = dataclasses.asdict(blueprint)
    for part in (config["options"], config["recipe"]):
        part.update(dict.fromkeys(part.keys() & _NOT_COMPILED_IN))
    form = config | {"vocabulary": None, "vectors": {}, "shared": dict.fromkeys(blueprint.shared)}
    return _programs(json.dumps(form))


@functools.lru_cache(4)
def _programs(form: str) -> Programs:
    return Programs(Blueprint.from_config(json.loads(form)))


def _totals(shard: Shard, loss: tf.Tensor) -> tf.Tensor:
    filled = tf.reduce_sum(tf.cast(shard["rows"]["places"] > 0, tf.float32))
    return tf.stack([loss, shard["weight"] * filled])
