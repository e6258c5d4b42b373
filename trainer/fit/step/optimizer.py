"""The default optimizer: Adagrad on only the rows that a gradient touches."""

import functools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainer.counting.shards.devices import current_device
from trainer.fit.step.rows import add_rows, add_to_all, assign_all, local_handle, read_rows

# Each weight's sum of squared gradients starts here, as in Keras's Adagrad.
_FIRST_SQUARES = 0.1


@keras.saving.register_keras_serializable("tfp_lambert")
class RowAdagrad(keras.optimizers.Optimizer):
    """Adagrad whose step costs the same however large the vocabulary is.

    Keras's own optimizers make a sparse gradient dense. This one changes only the rows that an
    `IndexedSlices` names, and replicas exchange only those. If a row is named twice, each of its
    gradients takes a step from the sums of squares as they were before the update.

    Args:
        learning_rate: a number or a schedule. During `fit`, it is multiplied by a factor that is 1
            for the first half of the run, and then falls in a straight line to 0.
        turns: a sparse gradient is cut into this many equal parts, each an update of its own.
        name: the optimizer's name.
    """

    def __init__(self, learning_rate: Any = 0.1, turns: int = 1, name: str | None = None) -> None:
        super().__init__(learning_rate, name=name)
        self.turns = turns
        self._on_cpu = current_device().has_kernels
        # See `plan_decay`. It is no Keras variable, since a saved optimizer has no run under way.
        self._decay_plan = tf.Variable([0, 0, 1], dtype=tf.int64, trainable=False)

    def get_config(self) -> dict[str, Any]:
        """The arguments that make this optimizer again."""
        learning_rate = super().get_config()["learning_rate"]
        return {"name": self.name, "learning_rate": learning_rate, "turns": self.turns}

    def build(self, variables: Sequence[keras.Variable]) -> None:
        """Makes the sums of squared gradients, one for each weight."""
        if self.built:
            return
        super().build(variables)

        def start(shape: Sequence[int], dtype: str) -> tf.Tensor:
            """Keras's `Constant` would make two such tables on the way."""
            return tf.fill(shape, tf.constant(_FIRST_SQUARES, dtype))

        self._squares = [
            self.add_variable(variable.shape, start, name=f"{variable.name}_squares")
            for variable in variables
        ]

    def add_inertia(self, variable: keras.Variable, squares: np.ndarray) -> None:
        """Starts each row of a table as if it had met gradients with these `[rows]` squares."""
        sums = self._squares_of(variable)
        sums.assign(np.broadcast_to(np.float32(_FIRST_SQUARES + squares[:, None]), sums.shape))

    def plan_decay(self, steps: int, steps_taken: int = 0, updates_per_step: int = 1) -> None:
        """Lets the learning rate fall to 0 over the second half of a run.

        Args:
            steps: the length of the run. With 0, the rate does not fall.
            steps_taken: how many of those steps are over.
            updates_per_step: the calls of `apply` in each step.
        """
        first_iteration = int(self.iterations.numpy()) - steps_taken * updates_per_step
        self._decay_plan.assign([first_iteration, steps, updates_per_step])

    def apply(self, grads: Sequence[Any], trainable_variables: Any = None) -> None:
        """Updates the variables by the gradients of every replica, and counts one iteration.

        A variable's `constraint` is then applied to all of it, as Keras's optimizers do.

        Args:
            grads: for each variable, `IndexedSlices`, a dense tensor, or `None` to skip it.
            trainable_variables: by default, those that the optimizer was built with.
        """
        variables = list(trainable_variables or self._trainable_variables)
        self.build(variables)
        self._check_variables_are_known(variables)
        learning_rate = tf.convert_to_tensor(self.learning_rate, tf.float32) * self._decay()
        for gradient, variable in zip(grads, variables, strict=True):
            if gradient is not None:
                # `apply_gradients` may be given the TensorFlow variable behind a Keras one.
                known = self._trainable_variables[self._get_variable_index(variable)]
                self.update_step(gradient, known, learning_rate)
                if known.constraint is not None:
                    assign_all(known, known.constraint(tf.convert_to_tensor(known.value)))
        add_to_all(self.iterations, 1)

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        """Updates one variable. All replicas make the same update, so their copies stay equal."""
        squares = self._squares_of(variable)
        if not isinstance(gradient, tf.IndexedSlices):
            total = tf.distribute.get_replica_context().all_reduce("sum", gradient)
            step, square = _adagrad_step(total, squares.value, learning_rate)
            add_to_all(variable, step)
            add_to_all(squares, square)
            return

        if self.turns == 1 or gradient.indices.shape[0] % self.turns:
            self._update_rows(variable, gradient.indices, gradient.values, learning_rate)
            return
        parts = tf.split(gradient.indices, self.turns), tf.split(gradient.values, self.turns)
        for ids, values in zip(*parts, strict=True):
            self._update_rows(variable, ids, values, learning_rate)

    def _update_rows(
        self, variable: keras.Variable, ids: tf.Tensor, values: tf.Tensor, learning_rate: Any
    ) -> None:
        ids, values = _from_all_replicas(ids), _from_all_replicas(values)
        update = variable, self._squares_of(variable), ids, values, learning_rate
        in_one_pass = functools.partial(_update_in_one_pass, *update)
        by_scatter = functools.partial(_update_by_scatter, *update)
        if not self._on_cpu:  # a TPU has neither the one-pass operation nor `tf.unique`
            by_scatter()
        elif ids.shape[0] == 1:
            in_one_pass()
        else:
            tf.cond(_are_distinct(ids, values), in_one_pass, by_scatter)

    def _squares_of(self, variable: keras.Variable) -> keras.Variable:
        return self._squares[self._get_variable_index(variable)]

    def _decay(self) -> tf.Tensor:
        """The factor of the learning rate at this iteration."""
        first_iteration, steps, updates_per_step = tf.unstack(self._decay_plan)
        iterations = tf.cast(self.iterations.value, tf.int64)
        steps_left = steps - (iterations - first_iteration) // updates_per_step
        falling = 2 * tf.cast(steps_left, tf.float32) / tf.cast(steps, tf.float32)
        return tf.where(steps > 0, tf.clip_by_value(falling, 0.0, 1.0), 1.0)


def _from_all_replicas(tensor: tf.Tensor) -> tf.Tensor:
    """Every synchronous replica's tensor, joined along the first axis in the replicas' order."""
    context = tf.distribute.get_replica_context()
    return tensor if context.num_replicas_in_sync == 1 else context.all_gather(tensor, axis=0)


def _are_distinct(ids: tf.Tensor, gradients: tf.Tensor) -> tf.Tensor:
    """Whether no row has two gradients. Row 0 pads a block, and may repeat with none at all."""
    is_padding = ids == 0
    padding_is_idle = tf.reduce_all(tf.gather(gradients, tf.where(is_padding)) == 0)
    repeats = tf.size(ids) - tf.size(tf.unique(ids).y)
    repeats_of_padding = tf.reduce_sum(tf.cast(is_padding, tf.int32)) - 1
    return (repeats == 0) | (padding_is_idle & (repeats == repeats_of_padding))


def _update_in_one_pass(
    variable: keras.Variable,
    squares: keras.Variable,
    ids: tf.Tensor,
    gradients: tf.Tensor,
    learning_rate: tf.Tensor,
) -> None:
    """The quicker way on a CPU. Its threads would race on a row that has two gradients."""
    tf.raw_ops.ResourceSparseApplyAdagrad(
        var=local_handle(variable),
        accum=local_handle(squares),
        lr=learning_rate,
        grad=gradients,
        indices=ids,
    )


def _update_by_scatter(
    variable: keras.Variable,
    squares: keras.Variable,
    ids: tf.Tensor,
    gradients: tf.Tensor,
    learning_rate: tf.Tensor,
) -> None:
    steps, new_squares = _adagrad_step(gradients, read_rows(squares, ids), learning_rate)
    add_rows(variable, ids, steps)
    add_rows(squares, ids, new_squares)


@tf.function(
    jit_compile=True, autograph=False, input_signature=[tf.TensorSpec(None, tf.float32)] * 3
)
def _adagrad_step(
    gradient: tf.Tensor, squares: tf.Tensor, learning_rate: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """What to add to some weights, and to their sums of squares."""
    square = tf.square(gradient)
    return -learning_rate * gradient * tf.math.rsqrt(squares + square), square
