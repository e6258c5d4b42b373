"""The Keras model."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from trainer.config.training import ModelOptions, ShardOptions
from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import Shard
from trainer.errors import InputError
from trainer.fit.arguments import Arguments, construct, parse_options
from trainer.fit.assembly import assemble
from trainer.fit.distribute.runners import Logs
from trainer.fit.export import export_model
from trainer.fit.loops import ShardModel
from trainer.fit.model_config import ModelConfig, make_model_config
from trainer.fit.step.metrics import predicted_values
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.base import Probabilistic
from trainer.process import release_memory
from trainer.store import PathLike

# Keeps the replicas of runs with neighbouring seeds from drawing alike.
_SEED_STRIDE = 4099


@keras.saving.register_keras_serializable("tfp_lambert")
class MatrixFactorization(ShardModel):
    """Learns a vector for each row and column of `counts`.

    It is an ordinary Keras model whose batches are the shards of `counts.dataset()`. A subclass may
    override `compute_loss`, `compute_metrics`, `train_step` or `test_step`. Build and compile it
    inside a strategy's scope to train under that strategy.

    A subclass may have layers and arguments of its own, after the counts. When it is loaded or
    built for a trial, it gets in their place a description, with their `shape` and no keys.

    The reported `loss` is the sum of `compute_loss` over the shards, divided by their filled cells.
    It covers all cells, filled or empty, and leaves out the prior.

    Args:
        counts: from `count_text`, `count_tokens`, `count_table` or `load_counts`.
        dim: the embedding dimension.
        likelihood: a name that `lambert train --model` takes; by default `lmf`.
        name: as in Keras.
        trainable: as in Keras.
        **options: the model's options of `lambert train`, such as `preset`, `prior` or `seed`,
            and for a table `features`, `row_features`, `names` or `half_life`.
            Without a `seed`, it takes that of `keras.utils.set_random_seed`, or else 0.
    """

    _arguments: Arguments

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Keeps a subclass's arguments for `get_config`."""
        model = super().__new__(cls, *args, **kwargs)
        has_own_arguments = cls.__init__ is not MatrixFactorization.__init__
        model._arguments = Arguments.of(cls, args, kwargs) if has_own_arguments else Arguments({})
        return model

    def __init__(
        self,
        counts: Counts | ModelConfig,
        dim: int = ModelOptions().dim,
        likelihood: str | None = None,
        *,
        name: str = "matrix_factorization",
        trainable: bool = True,
        **options: Any,
    ) -> None:
        if not isinstance(counts, Counts | ModelConfig):
            raise InputError(
                f"Give counts, as from count_text or load_counts, not a {type(counts).__name__}."
            )
        given = parse_options(likelihood, {"dim": dim, **options})
        model_config = make_model_config(counts, given) if isinstance(counts, Counts) else counts
        super().__init__(model_config, name, trainable)
        if isinstance(counts, Counts):
            self.attach(counts)

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # for help() and editors

    def get_config(self) -> dict[str, Any]:
        """All but the counts: see `attach`. It holds the arguments of a subclass too."""
        model_config = self.model_config.to_json()
        ours = {"name": self.name, "trainable": self.trainable, "blueprint": model_config}
        return self._arguments.by_name | ours

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A model without counts or weights. Its `__init__` gets a `ModelConfig` for the counts."""
        arguments = dict(config)
        return construct(cls, ModelConfig.from_json(arguments.pop("blueprint")), arguments)

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        """The score μ of `(rows, columns)`: two `[n]` positions among the keys of the counts."""
        return self.tables.cells(*inputs).score

    def distribution(self, inputs: Sequence[tf.Tensor]) -> Any:
        """The likelihood of the cells at `(rows, columns)`: a TFP distribution of batch `[n]`.

        For counts it includes the probability of an empty cell. It is not calibrated.
        """
        return self._probabilistic_likelihood().distribution(self.tables.cells(*inputs))

    def filled_distribution(self, inputs: Sequence[tf.Tensor]) -> Any:
        """The distribution behind the values of the cells at `(rows, columns)`, if they are filled.

        For the Lambert models it is a `TransformedDistribution` of
        `Chain([Shift, Scale, LambertWSkew])`: that of a count's logarithm, or of a real value.
        """
        return self._probabilistic_likelihood().filled_distribution(self.tables.cells(*inputs))

    def forward(
        self, shard: Shard, training: bool = False
    ) -> tuple[Shard, tf.Tensor, tf.Tensor, tf.Tensor]:
        """Reads a shard's weights, and gives the arguments of `compute_loss` and `compute_metrics`.

        Args:
            shard: an element of `counts.dataset()`.
            training: whether a model with a posterior draws from it, or takes its mean.

        Returns:
            x: the shard, with the `parameters` of its two blocks, its filled `cells`, their
                `scores`, and `prior`: a scalar that brings the prior's gradient into a loss.
            y: `[cells]` values of the filled cells. Padding has 1.
            y_pred: `[cells]` scores μ of the filled cells. Padding has 0, and no gradient.
            sample_weight: `[cells]`: 1 for a cell, and 0 for padding. It is 1/2 in a shard on the
                diagonal of a symmetric matrix, which holds each pair twice.
        """
        parameters, prior = self.tables.read(shard, self._posterior_seed() if training else None)
        cells = self.tables.filled_cells(shard, parameters)
        is_cell = shard["rows"]["places"] > 0
        y = tf.where(is_cell, shard["values"], 1.0)
        y_pred = tf.where(is_cell, cells.score, 0.0)
        sample_weight = tf.where(is_cell, shard["weight"], 0.0)
        x = {**shard, "parameters": parameters, "prior": prior, "cells": cells, "scores": y_pred}
        return x, y, y_pred, sample_weight

    def compute_loss(
        self,
        x: Any = None,
        y: tf.Tensor | None = None,
        y_pred: tf.Tensor | None = None,
        sample_weight: tf.Tensor | None = None,
        training: bool = True,
    ) -> tf.Tensor:
        """Minus the log-likelihood of a shard: a sum over all its cells, filled or empty.

        For a model without probabilities, such as `glove`, it is that model's loss. The gradient in
        each cell's score is limited by the option `clip`.

        Args:
            x: as `forward` gives it, or a bare shard.
            y: the filled cells' values; by default the shard's.
            y_pred: their scores, for a subclass's own loss. This one scores the filled cells in
                one program with the empty ones, and so refuses any but those of `forward`.
            sample_weight: the weights of the filled cells' losses; by default those of `forward`.
            training: whether a gradient will be taken, which is then found along with the loss.
        """
        if y_pred is not None and y_pred is not x.get("scores"):
            raise InputError(
                "The inherited compute_loss scores every cell itself, and would ignore a changed "
                "y_pred. Pass on the y_pred that you were given, or write the whole loss."
            )
        shard = {key: x[key] for key in x.keys() - {"parameters", "prior", "cells", "scores"}}
        parameters = x["parameters"] if "parameters" in x else self.tables.read(shard)[0]
        if y is not None:
            shard["values"] = y
        shard["cell_weights"] = shard["weight"] if sample_weight is None else sample_weight
        return tf.add_n([self.tables.loss(shard, parameters, training), *self.losses])

    def compute_metrics(
        self, x: Shard, y: tf.Tensor, y_pred: tf.Tensor, sample_weight: tf.Tensor | None = None
    ) -> Logs:
        """Updates the compiled metrics with the filled cells' values and their predicted values.

        It takes what `forward` gives, and returns the results of all metrics.
        """
        if not self._has_metrics:
            return self.get_metrics_result()
        predicted = predicted_values(self.model_config, x["cells"])
        predicted = tf.where(x["rows"]["places"] > 0, predicted, y)
        return super().compute_metrics(x, y[:, None], predicted[:, None], sample_weight)

    def train_step(self, shard: Shard) -> Logs:
        """Updates the weights by the gradient of a shard's loss and of its share of the prior.

        A subclass's own step learns in the same way if it is:

        ```python
        def train_step(self, shard):
            with tf.GradientTape() as tape:
                x, y, y_pred, sample_weight = self.forward(shard, training=True)
                loss = self.compute_loss(x, y, y_pred, sample_weight)
                objective = loss + x["prior"]
            gradients = tape.gradient(objective, self.trainable_weights)
            self.optimizer.apply(gradients, self.trainable_weights)
            self.loss_tracker.update_state(loss, tf.reduce_sum(sample_weight))
            return self.compute_metrics(x, y, y_pred, sample_weight)
        ```

        Where words and contexts have separate vectors, as with `skipgram`, each shard is passed a
        second time with its sides swapped.
        """
        variables = self.trainable_weights
        with tf.GradientTape() as tape:
            tape.watch([variable.value for variable in variables])
            x, y, y_pred, sample_weight = self.forward(shard, training=True)
            loss = self.compute_loss(x, y, y_pred, sample_weight, training=True)
            objective = self.optimizer.scale_loss(loss + x["prior"])
        if variables:
            self.optimizer.apply(tape.gradient(objective, variables), variables)
        self.loss_tracker.update_state(loss, tf.reduce_sum(sample_weight))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def test_step(self, shard: Shard) -> Logs:
        """Adds a shard to the loss and the metrics."""
        x, y, y_pred, sample_weight = self.forward(shard, training=False)
        loss = self.compute_loss(x, y, y_pred, sample_weight, training=False)
        self.loss_tracker.update_state(loss, tf.reduce_sum(sample_weight))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def factorization(self) -> Factorization:
        """The model as NumPy arrays."""
        self._check_attached()
        model_config, position = self.model_config, self.position
        shard_options = self.training_totals.config.only(ShardOptions)
        options = self.counts.config | shard_options | position.config
        specification = model_config.specify(self.tables.get_shared(), options, position.history)
        signs = self.tables.signs.numpy() if model_config.training.tied else None
        release_memory()
        # No name holds the learned sides, so that `assemble` can free them.
        model = assemble(
            self.counts, self.tables.learned(), model_config.vectors, specification, signs
        )
        return self.tables.add_parts(model, self.counts)

    def export(
        self,
        filepath: PathLike,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        *,
        calibrate_on: Counts | None = None,
    ) -> None:
        """Finishes the model as `lambert train` does, and writes it as a SavedModel.

        For a table, this trains one more model of the same class, settings and optimizer on nine
        tenths of the cells. The rest then weighs the signals and calibrates the intervals. In a
        cluster, only the chief does anything.

        Args:
            filepath: a local folder or a URL, which `trainer.load` opens too.
            calibrate_on: cells that training did not see, such as the test part of `counts.split`,
                to calibrate this very model on. A text that was split takes that part by default.
        """
        if format != "tf_saved_model":
            raise InputError(
                f"This writes a SavedModel, not {format!r}. Leave out format, and convert the "
                "saved model with trainer.exports.export."
            )
        if self.distribute_strategy.extended.should_checkpoint:
            self._check_attached()
            export_model(self, filepath, calibrate_on)

    def _check_attached(self) -> None:
        if self.counts is None:
            raise InputError("A restored model lacks its keys. First call model.attach(counts).")

    def _posterior_seed(self) -> tf.Tensor | None:
        """`[2]`: another for each update, and for each replica."""
        if not self.model_config.model_options.posterior:
            return None
        iteration = tf.cast(self.optimizer.iterations, tf.int32) if self.compiled else 0
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        # Every step has two numbers, whether or not a mirror image takes the second.
        update = iteration * 2 // self.updates_per_step
        seed = self.model_config.model_options.seed
        return tf.stack([update, seed * _SEED_STRIDE % 2**30 + replica])

    def _probabilistic_likelihood(self) -> Probabilistic:
        likelihood = self.model_config.likelihood
        if not isinstance(likelihood, Probabilistic):
            name = self.model_config.model_options.model
            raise InputError(f"--model {name} gives no probabilities. Train another, such as lmf.")
        return likelihood


def compiled_model(model_config: ModelConfig) -> MatrixFactorization:
    """A model with the default optimizer, as a `Fitter` makes them."""
    model = MatrixFactorization(model_config)
    model.compile()
    return model
