"""Many steps in one XLA program, on shards that stay in the device's memory."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from trainer.counting.shards.dataset import Shard
from trainer.counting.shards.resident import Schedule, shard_at
from trainer.fit.step.programs import as_program

Logs = dict[str, Any]
Step = Callable[[Shard], Logs]


def make_program(step: Step) -> Any:
    """`take_steps` with this step, as a `tf.function` that XLA compiles whole."""
    return as_program(functools.partial(take_steps, step))


def take_steps(step: Step, cells: Shard, schedule: Schedule, count: tf.Tensor) -> Logs:
    """Takes the first `count` steps of a schedule, and returns the logs of the last.

    No shape depends on `count`, so a run is one program wherever its epochs end or it is resumed.

    Args:
        step: the model's own, which updates its variables.
        cells, schedule: from `ResidentShards`.
        count: a scalar, which may be 0.
    """

    def step_at(index: tf.Tensor) -> Logs:
        logs = step(shard_at(cells, schedule, index))
        return {name: tf.cast(value, tf.float32) for name, value in logs.items()}

    # A loop's variables are declared before its body, and only the step knows what the logs hold.
    traced = tf.function(step_at, autograph=False).get_concrete_function(tf.TensorSpec([], "int32"))
    no_logs = {name: tf.zeros(log.shape) for name, log in traced.structured_outputs.items()}
    _, logs = tf.while_loop(
        lambda index, _: index < count,
        lambda index, _: (index + 1, traced(index)),
        (tf.constant(0), no_logs),
        parallel_iterations=1,
    )
    return logs
