"""Runs training steps under a distribution strategy, several to a call."""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from trainer.shards.dataset import Shard

# A shard, the learning rate and the step's number give `[loss, filled cells]`.
Step = Callable[[Shard, tf.Tensor, tf.Tensor], tf.Tensor]
# A reader's number, and the number of readers, give its endless shards.
Stream = Callable[[int, int], tf.data.Dataset]


class SynchronousRunner:
    """Every replica takes a shard, and all apply all the updates: one device, mirrors or a TPU."""

    def __init__(self, strategy: tf.distribute.Strategy, step: Step, eagerly: bool) -> None:
        self._strategy, self._step = strategy, step
        self._steps = self._loop if eagerly else tf.function(self._loop, autograph=False)

    def feed(self, stream: Stream) -> Any:
        """What `fit` iterates over."""
        return self._strategy.distribute_datasets_from_function(
            lambda context: stream(context.input_pipeline_id, context.num_input_pipelines)
        )

    def run(self, shards: Iterator[Any], first: int, rates: list[float]) -> Any:
        """Take a step at each rate, and return the sum of their results."""
        padded = tf.constant(rates + [0.0] * (-len(rates) % 64), tf.float32)
        return self._steps(shards, tf.constant(first), tf.constant(len(rates)), padded).numpy()

    def _loop(
        self, shards: Iterator[Any], first: tf.Tensor, count: tf.Tensor, rates: tf.Tensor
    ) -> tf.Tensor:
        def body(done: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            results = self._strategy.run(self._step, (next(shards), rates[done], first + done))
            return done + 1, totals + self._strategy.reduce("sum", results, axis=None)

        start = tf.constant(0), tf.zeros(2)
        return tf.while_loop(lambda done, _: done < count, body, start, parallel_iterations=1)[1]


def make_runner(strategy: tf.distribute.Strategy, step: Step, eagerly: bool) -> SynchronousRunner:
    return SynchronousRunner(strategy, step, eagerly)
