"""Adagrad on only the rows that a shard touches."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from trainer.fit.step.rows import add_rows, read_rows, share_rows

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


def decay(progress: float) -> float:
    """The rate's factor: 1 for the first half of a run, then a straight line down to 0."""
    return min(1.0, 2 * (1 - progress))
