"""The Keras model."""

import contextlib
import functools
import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from trainer import store
from trainer.component import components, model_sections
from trainer.config import Config
from trainer.config.options import whole
from trainer.config.training import ModelOptions, RunOptions, ShardOptions
from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import (
    Order,
    Shard,
    mirror_image,
    padded_stream,
    shards_of,
    source_of,
)
from trainer.errors import InputError
from trainer.fit.assembly import assemble
from trainer.fit.distribute.devices import name_devices, warn_of_idle_gpu
from trainer.fit.distribute.runners import Logs, StepFunction, explained_failures, make_runner
from trainer.fit.distribute.strategies import check_table
from trainer.fit.fitter import Fitter
from trainer.fit.job import Job
from trainer.fit.memory import check_memory
from trainer.fit.model_config import ModelConfig, make_model_config
from trainer.fit.pipeline import Export
from trainer.fit.progress import Progress
from trainer.fit.run import Plan, Position, Run, Validation
from trainer.fit.step.metrics import LossPerCell, predicted_values
from trainer.fit.step.optimizer import RowAdagrad
from trainer.fit.step.weights import Weights
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.base import Probabilistic
from trainer.store import PathLike

# Keeps the replicas of runs with neighbouring seeds from drawing alike.
_SEED_STRIDE = 4099

logger = logging.getLogger(__name__)


@keras.saving.register_keras_serializable("tfp_lambert")
class MatrixFactorization(keras.Model):
    """Learns a vector for each row and column of `counts`.

    It is an ordinary Keras model whose batches are the shards of `counts.dataset()`. A subclass may
    override `compute_loss`, `compute_metrics`, `train_step` or `test_step`. Build and compile it
    inside a strategy's scope to train under that strategy.

    The reported `loss` is the sum of `compute_loss` over the shards, divided by their filled cells.
    It covers all cells, filled or empty, and leaves out the prior.

    Args:
        counts: from `count_text`, `count_tokens`, `count_table` or `load_counts`.
        dim: the numbers in a vector.
        likelihood: a name that `lambert train --model` takes.
        **options: the model's options of `lambert train`, such as `preset`, `prior` or `seed`.
            Without a `seed`, it takes that of `keras.utils.set_random_seed`, or else 0.
    """

    _construct: Callable[[ModelConfig], "MatrixFactorization"]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Remembers the call, but for its counts, so that `export` can make a second model."""
        model = super().__new__(cls, *args, **kwargs)
        others = args[1:]
        keywords = {name: value for name, value in kwargs.items() if name != "counts"}
        model._construct = lambda model_config: cls(model_config, *others, **keywords)
        return model

    def __init__(
        self,
        counts: Counts | ModelConfig,
        dim: int = ModelOptions().dim,
        likelihood: str = ModelOptions().model,
        **options: Any,
    ) -> None:
        # Sums of gradients need float32, whatever Keras's global policy is.
        super().__init__(name=options.pop("name", "matrix_factorization"), dtype="float32")
        if not isinstance(counts, Counts | ModelConfig):
            raise InputError(
                f"Give counts, as from count_text or load_counts, not a {type(counts).__name__}."
            )
        keywords = {"dim": dim, "model": likelihood, **options}
        given = _global_defaults() | Config.parse(keywords, model_sections())
        self.model_config = (
            make_model_config(counts, given) if isinstance(counts, Counts) else counts
        )
        shape, width = self.model_config.shape, self.model_config.encoders[0].width
        check_table(self.distribute_strategy, max(shape), width)
        check_memory(sum(shape) + self.model_config.periods * shape[0], width)
        offered = (component.weights(self.model_config) for component in components())
        self.tables = next(filter(None, offered), Weights)(self.model_config)
        self.position = Position()
        self.counts: Any = None
        self.train_function: Any = None
        self.test_function: Any = None
        self._has_metrics = False
        self._trained_ids: list[int] = []
        self.loss_tracker = LossPerCell(self.distribute_strategy)
        self.built = True
        if isinstance(counts, Counts):
            self.attach(counts)

    def get_config(self) -> dict[str, Any]:
        """All but the counts: see `attach`."""
        return {"name": self.name, "blueprint": self.model_config.to_json()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A model without counts or weights, from what `get_config` gave."""
        return cls(ModelConfig.from_json(config["blueprint"]), name=config["name"])

    def get_compile_config(self) -> dict[str, Any] | None:
        """The arguments of `compile`, serialized."""
        if not self.compiled:
            return None
        return self._compile_arguments | {"optimizer": keras.optimizers.serialize(self.optimizer)}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Compiles a restored model as the saved one was."""
        self.compile(**keras.saving.deserialize_keras_object(config))

    def attach(self, counts: Counts) -> None:
        """Give a restored model its counts. `fit` does so too, with those of its dataset."""
        if counts.vocabulary_checksum != self.model_config.vocabulary:
            raise InputError("These counts have other rows or columns than the model's.")
        self.counts = counts
        if not self.tables.signs.numpy().any():  # no weights have been made or loaded
            start = self.tables.starting_values(counts)
            for variable in self.tables.weights:
                variable.assign(start.pop(variable.name))
            self._add_inertia()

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
        """Updates the weights by the gradient of a shard's loss and of its share of the prior."""
        variables = self.trainable_weights
        with tf.GradientTape() as tape:
            tape.watch([variable.value for variable in variables])
            x, y, y_pred, sample_weight = self.forward(shard, training=True)
            loss = self.compute_loss(x, y, y_pred, sample_weight, training=True)
            objective = self.optimizer.scale_loss(loss + x["prior"])
        if variables:
            gradients = tape.gradient(objective, variables)
            if not isinstance(self.optimizer, RowAdagrad):
                # A row may stand in a sparse gradient twice, and Keras's optimizers do not sum it.
                gradients = [None if g is None else tf.convert_to_tensor(g) for g in gradients]
            self.optimizer.apply(gradients, variables)
        self.loss_tracker.update_state(loss, tf.reduce_sum(sample_weight))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def test_step(self, shard: Shard) -> Logs:
        """Adds a shard to the loss and the metrics."""
        x, y, y_pred, sample_weight = self.forward(shard, training=False)
        loss = self.compute_loss(x, y, y_pred, sample_weight, training=False)
        self.loss_tracker.update_state(loss, tf.reduce_sum(sample_weight))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    @property
    def metrics(self) -> list[keras.Metric]:
        """As in Keras, but the loss is a mean over filled cells and not over batches."""
        others = [metric for metric in super().metrics if metric.name != "loss"]
        return [self.loss_tracker, *others]

    @property
    def updates_per_step(self) -> int:
        """The calls of `train_step` for each shard: 2 if its mirror image takes one too."""
        return 2 if self.tables.needs_mirror_images else 1

    def compile(
        self,
        optimizer: keras.optimizers.Optimizer | str | None = None,
        *,
        metrics: Sequence[Any] | None = None,
        weighted_metrics: Sequence[Any] | None = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 16,
        jit_compile: bool | str = "auto",
    ) -> None:
        """Sets up training. It takes no loss: that is the likelihood's, in `compute_loss`.

        Args:
            optimizer: any of Keras's, or its name. The default is a `RowAdagrad` at the model's
                `learning_rate`.
            metrics: of the filled cells' values, against their predictions in the same units.
            weighted_metrics: the same, since all metrics get the `sample_weight` of `forward`.
            run_eagerly: whether steps run as Python, for debugging.
            steps_per_execution: the steps that each worker takes between two batch callbacks.
            jit_compile: has no effect, as XLA always compiles a step's arithmetic.
        """
        steps_per_execution = whole("steps_per_execution", steps_per_execution, 1)
        all_metrics = [*(metrics or ()), *(weighted_metrics or ())]
        self._has_metrics = bool(all_metrics)
        self._compile_arguments = keras.saving.serialize_keras_object(
            {"metrics": all_metrics, "steps_per_execution": steps_per_execution}
        )
        self.runner = make_runner(self.distribute_strategy)
        with self.distribute_strategy.scope():
            super().compile(
                optimizer
                or RowAdagrad(self.model_config.training.learning_rate, self.tables.update_turns),
                weighted_metrics=all_metrics or None,  # only weights can leave out the padding
                run_eagerly=run_eagerly,
                steps_per_execution=steps_per_execution * self.runner.workers,
                jit_compile=False,
                auto_scale_loss=False,
            )
            # Callbacks may change the learning rate, and a trial must begin as this run did.
            self._first_rate = float(keras.ops.convert_to_numpy(self.optimizer.learning_rate))
            # Their variables must be made in the scope, and before a checkpoint is restored.
            if all_metrics:
                super().compute_metrics(None, tf.ones([1, 1]), tf.ones([1, 1]), tf.zeros([1]))
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)
                self._add_inertia()

    def make_train_function(self, force: bool = False) -> None:
        """Makes the function that runs `train_step` under the model's strategy."""
        trained = [id(variable) for variable in self.trainable_weights]
        if force or self.train_function is None or trained != self._trained_ids:
            self._trained_ids = trained
            self.train_function = self._make_step_function(self.train_step)

    def make_test_function(self, force: bool = False) -> None:
        """Makes the function that runs `test_step` under the model's strategy."""
        if force or self.test_function is None:
            self.test_function = self._make_step_function(self.test_step)

    def fit(
        self,
        x: tf.data.Dataset,
        *,
        batch_size: int | None = None,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        validation_data: tf.data.Dataset | None = None,
        shuffle: bool = True,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_freq: int | Sequence[int] = 1,
    ) -> keras.callbacks.History:
        """Trains on `counts.dataset()`, as `keras.Model.fit` does.

        A step takes one shard on each replica. The arguments are Keras's, with these differences.

        Args:
            batch_size: has no effect, as with any dataset.
            epochs: by default, `default_epochs`. The default optimizer's rate falls to 0 over the
                second half of them.
            verbose: anything but 0 shows the progress on standard error.
            shuffle: whether each epoch takes the shards in a new order. A dataset that has been
                composed further keeps the order that it has.
        """
        self._check_compiled("fit")
        shards = shards_of(x, self.model_config.vocabulary)
        self.attach(self.counts or shards.counts)
        replicas = self.distribute_strategy.num_replicas_in_sync
        if steps_per_epoch is None and x.cardinality() <= 0:
            raise InputError("This dataset's length is not known. Give steps_per_epoch.")
        steps = steps_per_epoch or math.ceil(int(x.cardinality()) / replicas)
        steps = whole("steps_per_epoch", steps, 1)
        epochs = self.default_epochs(x) if epochs is None else whole("epochs", epochs, 0)
        mode, block_size = shards.options.mode, shards.options.block_size
        plan = Plan(mode, block_size, epochs, replicas, steps, shards.layout.arguments)
        position = self.position
        if position.restored and not self.optimizer.iterations.numpy():
            # Older checkpoints did not count them, and they seed a posterior's draws.
            self.optimizer.iterations.assign(position.step * self.updates_per_step)
        position.begin(plan, whole("initial_epoch", initial_epoch, 0))

        epoch_length = math.ceil(len(shards) / replicas) * replicas
        order = Order(self.model_config.options.seed, epoch_length, shuffle)
        run = Run(position, plan)
        stream = functools.partial(shards.stream, x, order, lambda: run.first_step * replicas)
        validation = Validation(validation_data, validation_steps, validation_freq)
        recorder = keras.callbacks.LambdaCallback(on_epoch_end=position.record_epoch)
        all_callbacks = [run, validation, *(callbacks or ()), recorder]

        warn_of_idle_gpu()
        with explained_failures(), contextlib.ExitStack() as stack:
            if verbose:
                where = name_devices(self.distribute_strategy, self.tables.rows.value)
                progress = Progress(position.step, steps, epochs, shards.layout.mode, where)
                all_callbacks.append(progress)
                stack.callback(progress.bar.close)
            validation.listeners = keras.callbacks.CallbackList(
                all_callbacks, add_history=True, model=self, verbose=0, epochs=epochs, steps=steps
            )
            job = self.counts.fingerprint, self.model_config.settled, position.plan
            self.runner.align(repr((job, position.step)), self.weights)
            self.make_train_function()
            stack.callback(run.close)
            return super().fit(
                self.train_function.feed(stream),
                epochs=epochs,
                initial_epoch=position.step // steps,
                steps_per_epoch=steps,
                callbacks=validation.listeners,
                shuffle=False,
            )

    def evaluate(
        self,
        x: tf.data.Dataset,
        *,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss and any metrics on a dataset, such as that of the test part of `counts.split`.

        The arguments are Keras's, but it prints only if `verbose` is 1 or 2, and `batch_size` has
        no effect. With several workers, all of them must call it.
        """
        self._check_compiled("evaluate")
        shards = shards_of(x, self.model_config.vocabulary)
        self.attach(self.counts or shards.counts)
        replicas = self.distribute_strategy.num_replicas_in_sync
        if steps is not None:
            x = x.take(whole("steps", steps, 1) * replicas)
        length = int(x.cardinality())
        if length == tf.data.INFINITE_CARDINALITY:
            raise InputError("This dataset has no end. Give steps.")
        if length == tf.data.UNKNOWN_CARDINALITY:
            length = sum(1 for _ in x)

        self.make_test_function()
        self.test_function.steps_left = math.ceil(length / replicas)
        with explained_failures():
            return super().evaluate(
                self.test_function.feed(functools.partial(padded_stream, x, replicas)),
                verbose=0 if verbose == "auto" else verbose,
                steps=self.test_function.steps_left,
                callbacks=callbacks,
                return_dict=return_dict,
            )

    def train_on_batch(self, x: Shard, *, return_dict: bool = False) -> Any:
        """Takes one step on one shard, and returns its loss and metrics from before the step."""
        self._check_shard(x, "train_on_batch")
        return super().train_on_batch(x, return_dict=return_dict)

    def test_on_batch(self, x: Shard, *, return_dict: bool = False) -> Any:
        """The loss and metrics of one shard."""
        self._check_shard(x, "test_on_batch")
        return super().test_on_batch(x, return_dict=return_dict)

    def factorization(self) -> Factorization:
        """The model as NumPy arrays."""
        if self.counts is None:
            raise InputError("A restored model lacks its keys. First call model.attach(counts).")
        model_config, position = self.model_config, self.position
        options = self.counts.config | position.config
        specification = model_config.specify(self.tables.get_shared(), options, position.history)
        signs = self.tables.signs.numpy() if model_config.training.tied else None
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
                to calibrate this very model on.
        """
        if format != "tf_saved_model":
            raise InputError(
                f"This writes a SavedModel, not {format!r}. Leave out format, and convert the "
                "saved model with trainer.exports.export."
            )
        if not self.distribute_strategy.extended.should_checkpoint:
            return
        if tf.distribute.has_strategy():
            # A scope holds for one thread, and the saved variables must not be distributed.
            with ThreadPoolExecutor(1) as unscoped:
                unscoped.submit(self._export, filepath, calibrate_on).result()
        else:
            self._export(filepath, calibrate_on)

    def _export(self, path: PathLike, unseen: Counts | None) -> None:
        if self.counts is None:
            raise InputError("A restored model lacks its keys. First call model.attach(counts).")
        store.check_output(path, "model")
        config = self.model_config.as_given() | self.position.config.only(ShardOptions)
        epochs = len(self.position.history.get("loss", ()))
        config = config.replace(RunOptions, epochs=epochs or None)
        fitter = Fitter(tf.distribute.get_strategy(), config, self._compiled_alike)
        Export(path, self).run(Job(self.counts, fitter, unseen, is_trained=True))

    def _compiled_alike(self, model_config: ModelConfig) -> "MatrixFactorization":
        """A new model that learns as this one does, for the trial of `export`."""
        try:
            model = self._made_alike(model_config)
            model.compile(self._new_optimizer() if self.compiled else None)
        except (TypeError, AttributeError, NotImplementedError) as error:
            raise InputError(
                "export fits a second model like this one, for the signals and the intervals, and "
                f"cannot make it: {error}. Give your classes get_config and from_config."
            ) from error
        return model

    def _made_alike(self, model_config: ModelConfig) -> "MatrixFactorization":
        """From its config or, if a subclass has none that serves, from its own arguments."""
        try:
            return self.from_config(self.get_config() | {"blueprint": model_config.to_json()})
        except TypeError:
            return self._construct(model_config)

    def _new_optimizer(self) -> keras.optimizers.Optimizer:
        config = self.optimizer.get_config()
        if isinstance(config.get("learning_rate"), float):  # and not a schedule
            config["learning_rate"] = self._first_rate
        return self.optimizer.from_config(config)

    def state(self) -> dict[str, keras.Variable]:
        """Every variable of the model and of its optimizer, by name."""
        return {variable.name: variable for variable in [*self.weights, *self.optimizer.variables]}

    def default_epochs(self, dataset: tf.data.Dataset) -> int:
        """The likelihood's default epochs, or more if a key meets only a few shards in each."""
        layout = shards_of(dataset, self.model_config.vocabulary).layout
        epochs = self.model_config.training.epochs * layout.epoch_factor
        if periods := self.model_config.periods:  # the shared weights learn from the shards of each
            epochs = max(1, epochs / math.sqrt(min(periods, 4)))
        return round(epochs)

    def _add_inertia(self) -> None:
        """Makes frequent keys slow to leave their start, if the likelihood asks for that."""
        inertia = self.model_config.training.inertia
        if inertia and self.counts and self.compiled and isinstance(self.optimizer, RowAdagrad):
            squares = inertia * np.pad(self.counts.marginals[0].cells, (1, 0))
            self.tables.add_inertia(self.optimizer, squares)

    def _make_step_function(self, step: Callable[[Shard], Logs]) -> StepFunction:
        def whole_step(shard: Shard) -> Logs:
            logs = step(shard)
            return step(mirror_image(shard)) if self.tables.needs_mirror_images else logs

        return StepFunction(self.runner, whole_step, self.steps_per_execution, self.run_eagerly)

    def _posterior_seed(self) -> tf.Tensor | None:
        """`[2]`: another for each update, and for each replica."""
        if not self.model_config.options.posterior:
            return None
        iteration = tf.cast(self.optimizer.iterations, tf.int32) if self.compiled else 0
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        # Every step has two numbers, whether or not a mirror image takes the second.
        update = iteration * 2 // self.updates_per_step
        return tf.stack([update, self.model_config.options.seed * _SEED_STRIDE % 2**30 + replica])

    def _probabilistic_likelihood(self) -> Probabilistic:
        likelihood = self.model_config.likelihood
        if not isinstance(likelihood, Probabilistic):
            name = self.model_config.options.model
            raise InputError(f"--model {name} gives no probabilities. Train another, such as lmf.")
        return likelihood

    def _check_compiled(self, method: str) -> None:
        if not self.compiled:
            raise InputError(f"You must call `compile()` before `{method}()`.")

    def _check_shard(self, shard: Shard, method: str) -> None:
        self._check_compiled(method)
        shards = source_of(shard)
        if shards is not None:
            if shards.counts.vocabulary_checksum != self.model_config.vocabulary:
                raise InputError("This shard has other rows or columns than the model's counts.")
            self.attach(self.counts or shards.counts)

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Keras would average the replicas' shards to build on, and `compile` has built it all."""


def compiled_model(model_config: ModelConfig) -> MatrixFactorization:
    """A model with the default optimizer, as a `Fitter` makes them."""
    model = MatrixFactorization(model_config)
    model.compile()
    return model


def _global_defaults() -> Config:
    """The defaults that Keras's global seed and dtype policy set."""
    seed, _ = tf.compat.v1.random.get_seed(None)
    # Gradients would underflow in float16, so that policy leaves the precision at `auto`.
    is_bfloat16 = keras.config.dtype_policy().compute_dtype == "bfloat16"
    return Config().replace(ModelOptions, seed=seed, precision="bfloat16" if is_bfloat16 else None)
