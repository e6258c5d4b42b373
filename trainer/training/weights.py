"""The model's weights, and one step of learning from a shard."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainer.shards.dataset import Shard
from trainer.training.objective import PRECISION
from trainer.training.optimizer import RowAdagrad
from trainer.training.rows import read_rows
from trainer.training.start import Start
from trainer.training.vectors import Learned


class Weights(keras.layers.Layer):
    """A row of weights for each key of each side, and one for the likelihood.

    Gathers and scatters are plain ops on the variables, wherever those live. All the arithmetic
    between them is one XLA program on tensors of fixed shapes.
    """

    def __init__(self, start: Start, symmetric: bool, seed: int) -> None:
        super().__init__(name="weights", dtype="float32")
        self.objective, self._symmetric, self._seed = start.objective, symmetric, seed
        self.tied = len(start.tables) == 1
        self.rows = self._add("rows", start.tables[0], True)
        self.columns = self.rows if self.tied else self._add("columns", start.tables[1], True)
        self.shared = self._add("shared", start.shared, True) if start.shared.size else None
        self.row_constants = self._add("row_constants", start.constants[0], False)
        self.column_constants = self._add("column_constants", start.constants[1], False)
        self.signs = self._add("signs", start.signs[None], False)
        self._propose = tf.function(self._proposals, jit_compile=True, autograph=False)
        self._loss = tf.function(self._plain_loss, jit_compile=True, autograph=False)
        self.built = True

    def learn(
        self, optimizer: RowAdagrad, shard: Shard, rate: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        """Update the shard's rows. Returns `[loss, filled cells]` from before the update."""
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        totals = tf.zeros(2)
        for turn, view in enumerate(self._views(shard)):
            touched = self._touched(view)
            squares = [optimizer.read_squares(*own) for own in touched]
            seed = tf.stack([step * 2 + turn, self._seed * 4099 % 2**30 + replica])
            loss, proposals = self._propose(view, *self._read(view), squares, rate, seed)
            for own, proposal in zip(touched, proposals, strict=True):
                optimizer.commit(*own, *proposal)
            totals += loss
        return totals

    def measure(self, shard: Shard) -> tf.Tensor:
        """`[loss, filled cells]` of a shard."""
        return tf.add_n([self._loss(view, *self._read(view)) for view in self._views(shard)])

    def learned(self) -> tuple[Learned, Learned]:
        """Both sides as NumPy arrays, without the padding."""
        sides = []
        table = self.rows.numpy()[1:]
        for side, constants in enumerate((self.row_constants, self.column_constants)):
            if side and not self.tied:
                table = self.columns.numpy()[1:]
            factors, _, log_deviations = self.objective.parts(table)
            numbers = self.objective.numbers(table, constants.numpy()[1:])
            if side and self.tied:
                factors = factors * self.signs.numpy()
            if self._symmetric:  # only a table's new rows are fitted against the prior later
                del numbers[PRECISION]
            deviations = np.exp(log_deviations) if self.objective.posterior else None
            sides.append(Learned(factors, numbers, deviations))
        return sides[0], sides[1]

    def shared_numbers(self) -> dict[str, float]:
        values = self.shared.numpy()[0].tolist() if self.shared is not None else []
        return dict(zip(self.objective.shared, values, strict=True))

    def _add(self, name: str, value: np.ndarray, trainable: bool) -> keras.Variable:
        # Keras keeps an initializer, and so would keep a second copy of a table.
        weight = self.add_weight(value.shape, "zeros", name=name, trainable=trainable)
        weight.assign(value)
        return weight

    def _views(self, shard: Shard) -> list[Shard]:
        """A symmetric matrix's shard stands for its mirror image too, which tied sides share."""
        if not self._symmetric or self.tied:
            return [shard]
        return [shard, {**shard, "rows": shard["columns"], "columns": shard["rows"]}]

    def _touched(self, shard: Shard) -> list[tuple[keras.Variable, tf.Tensor]]:
        touched = [(self.rows, shard["rows"]["ids"]), (self.columns, shard["columns"]["ids"])]
        return touched if self.shared is None else [*touched, (self.shared, tf.constant([0]))]

    def _read(self, shard: Shard) -> tuple[list[tf.Tensor], list[tf.Tensor], tf.Tensor]:
        constants = [
            read_rows(self.row_constants, shard["rows"]["ids"]),
            read_rows(self.column_constants, shard["columns"]["ids"]),
        ]
        rows = [read_rows(*own) for own in self._touched(shard)]
        return rows, constants, read_rows(self.signs, tf.constant([0]))

    def _proposals(
        self,
        shard: Shard,
        rows: list[tf.Tensor],
        constants: list[tf.Tensor],
        signs: tf.Tensor,
        squares: list[tf.Tensor],
        rate: tf.Tensor,
        seed: tf.Tensor,
    ) -> tuple[tf.Tensor, Any]:
        loss, gradients = self.objective.gradients(shard, rows, constants, signs, seed)
        pairs = zip(gradients, squares, strict=True)
        return _totals(shard, loss), [RowAdagrad.propose(*pair, rate) for pair in pairs]

    def _plain_loss(
        self, shard: Shard, rows: list[tf.Tensor], constants: list[tf.Tensor], signs: tf.Tensor
    ) -> tf.Tensor:
        # XLA drops the gradients, which nothing reads.
        return _totals(shard, self.objective.gradients(shard, rows, constants, signs, None)[0])


def _totals(shard: Shard, loss: tf.Tensor) -> tf.Tensor:
    filled = tf.reduce_sum(tf.cast(shard["rows"]["places"] > 0, tf.float32))
    return tf.stack([loss, shard["weight"] * filled])
