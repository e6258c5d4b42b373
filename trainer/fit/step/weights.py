"""The model's variables, and how a shard reads them."""

import collections
import dataclasses
from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from trainer.counting import paging
from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import SIDES, Shard, cell_places
from trainer.counting.shards.devices import current_device
from trainer.errors import InputError
from trainer.fit.model_config import ModelConfig
from trainer.fit.start.initial import make_start
from trainer.fit.step import copying
from trainer.fit.step.encoding import Fixed, Gathered, encoding_for
from trainer.fit.step.form import EncodingForm, LossForm, measured_tensors
from trainer.fit.step.gradients import Parameters
from trainer.fit.step.objective import objective_for
from trainer.fit.step.optimizer import RowAdagrad
from trainer.fit.step.rows import read_rows, read_rows_densely
from trainer.model.encoder import Encoded
from trainer.model.factorization import Factorization
from trainer.model.scorer import Cells, Scorer


class Weights(keras.layers.Layer):
    """A row of weights and a row of constants for each key, and the parameters of all cells.

    Row 0 of each table is padding, so key `n` has row `n + 1`. Reads are plain operations on the
    variables, wherever those live. The `encoding` and the `objective` do all the arithmetic.

    Attributes:
        has_sparse_gradients: whether a tape gives `IndexedSlices`. Those may name a row twice, and
            Keras's optimizers would square the two parts and not their sum.
        constant_tables: the variables that are never learned.
    """

    update_turns = 1  # the `turns` of the default optimizer

    def __init__(self, model_config: ModelConfig) -> None:
        super().__init__(name="weights", dtype="float32")
        self._model_config = model_config
        self._tied = model_config.training.tied
        self._device = current_device()
        self.encoding = encoding_for(EncodingForm.of(model_config))
        self.objective = objective_for(LossForm.of(model_config, self._device))
        self.has_sparse_gradients = False
        self.constant_tables: list[keras.Variable] = []

        row_encoder, column_encoder = model_config.encoders
        rows = model_config.shape[0] + 1
        columns = model_config.shape[1] + 1
        self.rows = self._add_table("rows", rows, row_encoder.width)
        if self._tied:
            self.columns = self.rows
        else:
            self.columns = self._add_table("columns", columns, column_encoder.width)
        self.shared = None
        if model_config.shared:
            self.shared = self._add_table("shared", 1, len(model_config.shared))
        self.row_constants = self._add_constants("row_constants", rows, len(row_encoder.constants))
        self.column_constants = self._add_constants(
            "column_constants", columns, len(column_encoder.constants)
        )
        self.signs = self._add_constants("signs", 1, row_encoder.dim)
        self.built = True

    @classmethod
    def learned_rows(cls, model_config: ModelConfig) -> int:
        """At most how many rows its tables of weights will have."""
        return sum(model_config.shape)

    def epochs_needed(self, epochs: float) -> float:
        """The epochs in which these weights learn as much as plain ones do in `epochs`."""
        return epochs

    def epoch_share(self, shard: Shard) -> float:
        """The part of an epoch that one shard is, as the part of the matrix that it stands for."""
        # A side's `share` is 1 over the other side's blocks, and over the periods.
        share = float(shard["rows"]["share"]) * float(shard["columns"]["share"])
        images = 2 * float(shard["weight"]) if self._model_config.kind.symmetric else 1
        return share * images * max(1, self._model_config.periods)

    @property
    def sides(self) -> list[tuple[keras.Variable, keras.Variable]]:
        """The weights and the constants of the rows, and of the columns."""
        return [(self.rows, self.row_constants), (self.columns, self.column_constants)]

    @property
    def needs_mirror_images(self) -> bool:
        """Whether each shard must also be trained on with its rows and columns swapped.

        A symmetric matrix's shard stands for its mirror image too. Tied sides make the two one.
        """
        return self._model_config.kind.symmetric and not self._tied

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

    def read(self, shard: Shard, seed: tf.Tensor | None = None) -> tuple[Parameters, tf.Tensor]:
        """The parameters of a shard's two blocks, and the prior's term: see `Encoding.encode`.

        Args:
            shard: names the blocks.
            seed: `[2]`, for a draw from the posterior. `None` takes its mean.
        """
        return self.encoding.encode(self._gather(shard), self._fixed(shard, seed))

    def loss(self, shard: Shard, parameters: Parameters, training: bool) -> tf.Tensor:
        """The summed loss of a shard that has `cell_weights`, at parameters from `read`."""
        shard = shard | {"measured": measured_tensors(self._model_config.likelihood_settings)}
        if not training:
            return self.objective.test_loss(shard, parameters)
        by_kernels = self._device.has_kernels and "for_kernels" in shard
        return self.objective.training_loss(shard, parameters, by_kernels)

    def filled_cells(self, shard: Shard, parameters: Parameters) -> Cells:
        """A shard's `[cells]` filled cells, padding included, at parameters from `read`."""
        row, column = (
            {name: tf.gather(values, places) for name, values in per_key.items()}
            for per_key, places in zip(parameters.per_key, cell_places(shard), strict=True)
        )
        products = self.objective.filled_products(shard, parameters.factors)
        return Cells(products, row, column, parameters.shared, Scorer(self._model_config.terms))

    def cells(self, rows: tf.Tensor, columns: tf.Tensor) -> Cells:
        """The cells at two `[n]` positions among the keys. A posterior gives its mean."""
        encoded_rows = self._encode(0, rows)
        encoded_columns = self._encode(1, columns)
        beta = encoded_columns.factors * self.signs.value
        shared = {}
        if self.shared is not None:
            shared = dict(zip(self._model_config.shared, tf.unstack(self.shared[0]), strict=True))
        scorer = Scorer(self._model_config.terms)
        return scorer.pairs(encoded_rows, Encoded(beta, encoded_columns.parameters), shared)

    def learned(self) -> list[Encoded]:
        """The rows and the columns as NumPy arrays, without padding."""
        rows, columns = self._learned_side(0), self._learned_side(1)
        if self._tied:
            signs = self.signs.numpy()
            factors = paging.transformed(lambda part: part * signs, columns.factors)
            columns = dataclasses.replace(columns, factors=factors)
        return [rows, columns]

    def get_shared(self) -> dict[str, float]:
        """The parameters that all cells share, by name."""
        values = self.shared.numpy()[0].tolist() if self.shared is not None else []
        return dict(zip(self._model_config.shared, values, strict=True))

    def set_shared(self, values: Mapping[str, float]) -> None:
        """Sets some of the shared parameters. Those that `values` lacks stay as they are."""
        if self.shared is not None:
            row = [values.get(name, old) for name, old in self.get_shared().items()]
            self.shared.assign([row])

    def _learned_side(self, side: int) -> Encoded:
        weights, constants = self.sides[side]
        encoder, all_constants = self._model_config.encoders[side], constants.numpy()
        factors, deviations = paging.ArrayBuilder(), paging.ArrayBuilder()
        parameters = collections.defaultdict(list)
        for rows, values in copying.read_parts(weights):
            keys = slice(1 if rows.start == 0 else 0, None)  # the table's first row is padding
            part = encoder.encode(values[keys], all_constants[rows][keys])
            factors.append(part.factors)
            if encoder.posterior:
                deviations.append(part.deviations)
            for name, array in part.parameters.items():
                parameters[name].append(array)
        return Encoded(
            factors.build(),
            {name: np.concatenate(arrays) for name, arrays in parameters.items()},
            deviations.build() if encoder.posterior else None,
        )

    def _add_table(self, name: str, rows: int, width: int) -> keras.Variable:
        return self.add_weight((rows, width), "zeros", name=name)

    def _add_constants(self, name: str, rows: int, width: int) -> keras.Variable:
        table = self.add_weight((rows, width), "zeros", name=name, trainable=False)
        self.constant_tables.append(table)
        return table

    def _read_learned(self, variable: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
        """The `[n, width]` rows at `[n]` ids, with the gradient that the optimizer needs."""
        read = read_rows if self.has_sparse_gradients else read_rows_densely
        return read(variable, ids)

    def _encode(self, side: int, positions: tf.Tensor) -> Encoded:
        ids = _checked(positions, self._model_config.shape[side], SIDES[side]) + 1
        weights, constants = self.sides[side]
        encoder = self._model_config.encoders[side]
        return encoder.encode(self._read_learned(weights, ids), read_rows(constants, ids))

    def _gather(self, shard: Shard) -> Gathered:
        """Reads each variable once, so that its gradient is one `IndexedSlices`."""
        row_ids, column_ids = shard["rows"]["ids"], shard["columns"]["ids"]
        read = self._read_learned
        if self._tied:
            weights = [read(self.rows, tf.concat([row_ids, column_ids], 0))]
        else:
            weights = [read(self.rows, row_ids), read(self.columns, column_ids)]
        shared = [] if self.shared is None else [read(self.shared, tf.constant([0]))]
        return Gathered(weights, shared)

    def _fixed(self, shard: Shard, seed: tf.Tensor | None) -> Fixed:
        prior_shares = [
            tf.where(shard[side]["ids"] > 0, shard["weight"] * shard[side]["share"], 0.0)
            for side in SIDES
        ]
        signs = read_rows(self.signs, tf.constant([0]))
        return Fixed(self._constants(shard), signs, prior_shares, seed)

    def _constants(self, shard: Shard) -> list[tf.Tensor]:
        return [
            read_rows(self.row_constants, shard["rows"]["ids"]),
            read_rows(self.column_constants, shard["columns"]["ids"]),
        ]


def _checked(positions: tf.Tensor, count: int, side: str) -> tf.Tensor:
    """Positions among `count` keys, as int32. A gather would take -1 for the padding row."""
    positions = tf.cast(positions, tf.int64)
    are_valid = tf.reduce_all((positions >= 0) & (positions < count))
    message = f"A position among the {side} must be from 0 to {count - 1}."
    if tf.executing_eagerly() and not are_valid:
        raise InputError(message)
    with tf.control_dependencies([tf.debugging.Assert(are_valid, [message])]):
        return tf.cast(positions, tf.int32)
