"""The model's weights, and one step of learning from a shard."""

import dataclasses
from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import SIDES, Shard
from trainer.counting.shards.devices import has_kernels
from trainer.fit.model_config import ModelConfig
from trainer.fit.start.initial import make_start
from trainer.fit.step.objective import Gathered
from trainer.fit.step.optimizer import RowAdagrad, read_rows
from trainer.fit.step.programs import objective_for
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization


class Weights(keras.layers.Layer):
    """A row of weights and of constants for each key, after one of padding, and the shared numbers.

    Gathers and scatters are plain ops on the variables, wherever those live. All the arithmetic
    between them is the `objective`'s.
    """

    def __init__(self, model_config: ModelConfig) -> None:
        super().__init__(name="weights", dtype="float32")
        self._model_config, self._tied = model_config, model_config.recipe.tied

        def add(name: str, rows: int, width: int, trainable: bool = True) -> keras.Variable:
            return self.add_weight((rows, width), "zeros", name=name, trainable=trainable)

        (height, width), (first, second) = (
            np.add(model_config.shape, 1).tolist(),
            model_config.encoders,
        )
        self.rows = add("rows", height, first.width)
        self.columns = self.rows if self._tied else add("columns", width, second.width)
        self.shared = add("shared", 1, len(model_config.shared)) if model_config.shared else None
        self.row_constants = add("row_constants", height, len(first.constants), False)
        self.column_constants = add("column_constants", width, len(second.constants), False)
        self.signs = add("signs", 1, first.dim, False)
        self.objective = objective_for(model_config)
        # A posterior's factors are drawn, so the kernels cannot read them from the weights.
        self._has_kernels = has_kernels(tf.distribute.get_strategy()) and not first.posterior
        self.built = True

    @property
    def sides(self) -> list[tuple[keras.Variable, keras.Variable]]:
        """The weights and the constants of the rows, and of the columns."""
        return [(self.rows, self.row_constants), (self.columns, self.column_constants)]

    def starting_values(self, counts: Counts) -> dict[str, np.ndarray]:
        """A value for each variable, by its name."""
        return make_start(counts, self._model_config)

    def add_inertia(self, optimizer: RowAdagrad, squares: np.ndarray) -> None:
        """Starts Adagrad as if each key had met gradients with these `[keys + 1]` squares."""
        for variable, _ in self.sides:
            optimizer.add_inertia(variable, squares)

    def add_parts(self, model: Factorization, counts: Counts) -> Factorization:
        """A subclass adds what its further variables have learned to the trained `model`."""
        return model

    def encode(self, side: int, positions: tf.Tensor) -> Encoded:
        ids = tf.cast(positions, tf.int32) + 1
        own = self._model_config.encoders[side].encode(
            *(read_rows(x, ids) for x in self.sides[side])
        )
        return dataclasses.replace(own, factors=own.factors * self.signs.value) if side else own

    def learn(
        self, optimizer: RowAdagrad, shard: Shard, rate: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        """Update the shard's rows. Returns `[loss, filled cells]` from before the update."""
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        totals = tf.zeros(2)
        for turn, view in enumerate(self._views(shard)):
            seed = self._model_config.options.seed * 4099 % 2**30 + replica
            touched, read = self._touched(view), self._read(view, tf.stack([step * 2 + turn, seed]))
            if self._has_kernels and "for_kernels" in view:
                loss, gradients = self.objective.gradients_by_kernels(view, read)
                for own, gradient in zip(touched, gradients, strict=True):
                    optimizer.apply_rows(*own, gradient, rate)
            else:
                squares = [optimizer.read_squares(*own) for own in touched]
                loss, proposals = self.objective.propose(view, read, squares, rate)
                for own, proposal in zip(touched, proposals, strict=True):
                    optimizer.commit(*own, *proposal)
            totals += loss
        return totals

    def measure(self, shard: Shard) -> tf.Tensor:
        """`[loss, filled cells]` of a shard."""
        return tf.add_n(
            [self.objective.loss(view, self._read(view)) for view in self._views(shard)]
        )

    def learned(self) -> list[Encoded]:
        """Both sides as NumPy arrays."""
        sides, weights = [], self.rows.numpy()[1:]
        for side, encoder in enumerate(self._model_config.encoders):
            if side and not self._tied:
                weights = self.columns.numpy()[1:]
            own = encoder.encode(weights, self.sides[side][1].numpy()[1:])
            factors = own.factors * self.signs.numpy() if side and self._tied else own.factors
            sides.append(dataclasses.replace(own, factors=factors))
        return sides

    def get_shared(self) -> dict[str, float]:
        values = self.shared.numpy()[0].tolist() if self.shared is not None else []
        return dict(zip(self._model_config.shared, values, strict=True))

    def set_shared(self, numbers: Mapping[str, float]) -> None:
        """Those that `numbers` lacks stay as they are."""
        if self.shared is not None:
            self.shared.assign([[numbers.get(name, x) for name, x in self.get_shared().items()]])

    def _views(self, shard: Shard) -> list[Shard]:
        """A symmetric matrix's shard stands for its mirror image too, which tied sides share."""
        if self._tied or not self._model_config.kind.symmetric:
            return [shard]
        return [shard, {**shard, "rows": shard["columns"], "columns": shard["rows"]}]

    def _touched(self, shard: Shard) -> list[tuple[keras.Variable, tf.Tensor]]:
        touched = [(self.rows, shard["rows"]["ids"]), (self.columns, shard["columns"]["ids"])]
        return touched if self.shared is None else [*touched, (self.shared, tf.constant([0]))]

    def _read(self, shard: Shard, seed: tf.Tensor | None = None) -> Gathered:
        pairs = zip(self.sides, SIDES, strict=True)
        constants = [read_rows(own, shard[name]["ids"]) for (_, own), name in pairs]
        rows = [read_rows(*own) for own in self._touched(shard)]
        return Gathered(rows, constants, read_rows(self.signs, tf.constant([0])), seed)
