"""The Keras model."""

import contextlib
import functools
import math
from collections.abc import Sequence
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
from trainer.counting.shards.dataset import shards_of
from trainer.errors import InputError
from trainer.fit.assembly import assemble
from trainer.fit.distribute.devices import name_devices, warn_of_idle_gpu
from trainer.fit.distribute.runners import explained_failures, make_runner
from trainer.fit.distribute.strategies import check_table
from trainer.fit.fitter import Fitter
from trainer.fit.job import Job
from trainer.fit.memory import check_memory
from trainer.fit.model_config import ModelConfig, make_model_config
from trainer.fit.pipeline import Export
from trainer.fit.progress import Progress
from trainer.fit.run import Position, Run
from trainer.fit.step.objective import as_graph
from trainer.fit.step.optimizer import RowAdagrad
from trainer.fit.step.weights import Weights
from trainer.model.factorization import Factorization
from trainer.model.scorer import Scorer
from trainer.store import PathLike


@keras.saving.register_keras_serializable("tfp_lambert")
class MatrixFactorization(keras.Model):
    """Learns a vector for each row and column of `counts`.

    Build and compile it inside a strategy's scope to train under that strategy. The reported loss
    is the likelihood's, over all cells and without the prior, divided by the filled cells.

    Args:
        counts: from `count_text`, `count_tokens`, `count_table` or `load_counts`.
        dim: the numbers in a vector.
        likelihood: a name that `lambert train --model` takes.
        **options: the model's options of `lambert train`, such as `preset`, `prior` or `seed`.
    """

    def __init__(
        self,
        counts: Counts | ModelConfig,
        dim: int = ModelOptions().dim,
        likelihood: str = ModelOptions().model,
        **options: Any,
    ) -> None:
        super().__init__(name=options.pop("name", "matrix_factorization"))
        if not isinstance(counts, Counts | ModelConfig):
            raise InputError(
                f"Give counts, as from count_text or load_counts, not a {type(counts).__name__}."
            )
        given = Config.parse({"dim": dim, "model": likelihood, **options}, model_sections())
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
        self._measure = as_graph(self.tables.measure)
        self.built = True
        if isinstance(counts, Counts):
            self.attach(counts)

    def get_config(self) -> dict[str, Any]:
        """All but the counts: see `attach`."""
        return {"name": self.name, "blueprint": self.model_config.to_json()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(ModelConfig.from_json(config["blueprint"]), name=config["name"])

    def get_compile_config(self) -> dict[str, Any] | None:
        return self._compiled_with if self.compiled else None

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**config)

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

    @property
    def metrics(self) -> list[Any]:
        """The loss is summed on the host, the same way under every strategy."""
        return []

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        """The score μ of `(rows, columns)`: two `[n]` positions among the keys of the counts."""
        sides = [self.tables.encode(side, inputs[side]) for side in (0, 1)]
        table: Any = self.tables.shared
        shared = {name: table[0, at] for at, name in enumerate(self.model_config.shared)}
        return Scorer(self.model_config.terms).pairs(sides[0], sides[1], shared).score

    def compile(self, *, steps_per_execution: int = 16, run_eagerly: bool = False) -> None:
        """Set up the optimizer. The likelihood is the loss; `learning_rate` is a model option.

        Args:
            steps_per_execution: the steps that each worker takes between two batch callbacks.
        """
        steps_per_execution = whole("steps_per_execution", steps_per_execution, 1)
        self._compiled_with = {"steps_per_execution": steps_per_execution}
        with self.distribute_strategy.scope():
            optimizer = RowAdagrad(self.model_config.recipe.learning_rate)
            optimizer.build(self.trainable_weights)
            step = functools.partial(self.tables.learn, optimizer)
            self.runner = make_runner(self.distribute_strategy, step, run_eagerly)
            super().compile(
                optimizer,
                steps_per_execution=steps_per_execution * self.runner.workers,
                run_eagerly=run_eagerly,
                jit_compile=False,  # the step compiles its own arithmetic
                auto_scale_loss=False,
            )
            self._add_inertia()

    def fit(
        self,
        x: tf.data.Dataset,
        *,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        validation_data: tf.data.Dataset | None = None,
        validation_freq: int = 1,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
    ) -> keras.callbacks.History:
        """Train on `counts.dataset()`, as `keras.Model.fit` does.

        The learning rate falls to 0 over the second half of `epochs`, whose default is the
        recipe's. A step takes one shard on each replica.
        """
        if not self.compiled:
            raise InputError("You must call `compile()` before `fit()`.")
        shards = shards_of(x, self.model_config.vocabulary)
        self.attach(self.counts or shards.counts)
        if steps_per_epoch is None and x.cardinality() <= 0:
            raise InputError("This dataset's length is not known. Give steps_per_epoch.")
        replicas = self.distribute_strategy.num_replicas_in_sync
        steps = whole("steps_per_epoch", steps_per_epoch or -(-int(x.cardinality()) // replicas), 1)
        epochs = self.default_epochs(x) if epochs is None else whole("epochs", epochs, 0)
        initial_epoch = whole("initial_epoch", initial_epoch, 0)
        validation_freq = whole("validation_freq", validation_freq, 1)
        plan: dict[str, Any] = {"epochs": epochs, "replicas": replicas, "steps_per_epoch": steps}
        plan["layout"] = shards.layout.numbers
        self.position.begin(Config.of(shards.options).to_dict() | plan, initial_epoch)

        stream = functools.partial(shards.epochs_of, x, self.model_config.options.seed, replicas)
        run = Run(self.position, self.runner, stream)

        def validate(epoch: int, logs: dict[str, float]) -> None:
            if validation_data is not None and (epoch + 1) % validation_freq == 0:
                logs["val_loss"] = self.evaluate(validation_data)

        warn_of_idle_gpu()
        self.train_function = run.take_steps
        own = [keras.callbacks.LambdaCallback(on_epoch_end=validate), *(callbacks or []), run]
        with explained_failures(), contextlib.ExitStack() as stack:
            if verbose:
                where = name_devices(self.distribute_strategy, self.tables.rows.value)
                own.append(Progress(self.position.step, steps, epochs, shards.layout.mode, where))
                stack.callback(own[-1].bar.close)
            job = self.counts.fingerprint, self.model_config.settled, self.position.plan
            self.runner.align(repr((job, self.position.step)), self.weights)
            return super().fit(
                self.runner.clock(),
                epochs=epochs,
                initial_epoch=self.position.step // steps,
                steps_per_epoch=steps,
                callbacks=own,
                shuffle=False,
                verbose=0,
            )

    def evaluate(
        self,
        x: tf.data.Dataset,
        *,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss on a dataset of shards, such as that of the test part of `counts.split`.

        It prints nothing. As with any dataset in Keras, `batch_size` has no effect.
        """
        shards_of(x, self.model_config.vocabulary)
        x = x if steps is None else x.take(whole("steps", steps, 1))
        listeners = keras.callbacks.CallbackList(callbacks, model=self)
        listeners.on_test_begin()
        loss, filled = sum((self._measure(shard).numpy().astype(float) for shard in x), np.zeros(2))
        mean = float(loss / filled) if filled else math.nan
        listeners.on_test_end({"loss": mean})
        return {"loss": mean} if return_dict else mean

    def factorization(self) -> Factorization:
        """The model as NumPy arrays."""
        if self.counts is None:
            raise InputError("A restored model lacks its keys. First call model.attach(counts).")
        model_config, position = self.model_config, self.position
        options = self.counts.config | Config(position.plan)
        specification = model_config.specify(self.tables.get_shared(), options, position.history)
        signs = self.tables.signs.numpy() if model_config.recipe.tied else None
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

        For a table, this trains one more model with the same settings on nine tenths of the cells.
        The rest then weighs the signals and calibrates the intervals. In a cluster, only the chief
        does anything.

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
        config = self.model_config.as_given() | Config(self.position.plan).only(ShardOptions)
        epochs = len(self.position.history.get("loss", ()))
        config = config.replace(RunOptions, epochs=epochs or None)
        fitter = Fitter(tf.distribute.get_strategy(), config, compiled_model)
        Export(path, self).run(Job(self.counts, fitter, unseen, is_trained=True))

    def state(self) -> dict[str, keras.Variable]:
        """Every variable of the model and of its optimizer, by name."""
        return {variable.name: variable for variable in [*self.weights, *self.optimizer.variables]}

    def default_epochs(self, dataset: tf.data.Dataset) -> int:
        """The recipe's epochs, or more if a key meets only a few shards in each."""
        layout = shards_of(dataset, self.model_config.vocabulary).layout
        epochs = self.model_config.recipe.epochs * layout.epoch_factor
        if periods := self.model_config.periods:  # the shared weights learn from the shards of each
            epochs = max(1, epochs / math.sqrt(min(periods, 4)))
        return round(epochs)

    def _add_inertia(self) -> None:
        if self.compiled and self.counts and (inertia := self.model_config.recipe.inertia):
            squares = inertia * np.pad(self.counts.marginals[0].cells, (1, 0))
            self.tables.add_inertia(self.optimizer, squares)


def compiled_model(model_config: ModelConfig) -> MatrixFactorization:
    """A model with the default optimizer, as a `Fitter` makes them."""
    model = MatrixFactorization(model_config)
    model.compile()
    return model
