"""Keras's `compile`, `fit` and `evaluate`, for a model whose batches are shards."""

import collections
import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import msgspec
import numpy as np
import tensorflow as tf

from trainer.component import sole_offer
from trainer.config.options import whole
from trainer.config.training import ShardOptions
from trainer.counting.counts import Counts
from trainer.counting.shards.dataset import (
    Order,
    Shard,
    mirror_image,
    padded_stream,
    shards_of,
    source_of,
)
from trainer.counting.shards.devices import current_device
from trainer.counting.shards.resident import ResidentShards, resident_bytes
from trainer.errors import InputError
from trainer.fit.building import build_layers, spec_from_json, spec_to_json
from trainer.fit.distribute.devices import name_devices, warn_of_idle_gpu
from trainer.fit.distribute.runners import Logs, StepFunction, explained_failures, make_runner
from trainer.fit.distribute.strategies import check_table
from trainer.fit.memory import check_device_memory, check_memory, room_for_cells
from trainer.fit.model_config import ModelConfig
from trainer.fit.progress import Progress
from trainer.fit.run import Plan, Position, Run, TrainingTotals, Validation
from trainer.fit.step import copying
from trainer.fit.step.metrics import LossPerCell
from trainer.fit.step.optimizer import RowAdagrad
from trainer.fit.step.weights import Weights

# The entry of a weights file that holds the `_Notes`, as the bytes of JSON.
_NOTES = "notes"


class _Notes(msgspec.Struct):
    """What a model saves beside its variables."""

    totals: TrainingTotals
    shard_spec: str | None


class ShardModel(keras.Model):
    """Holds the weights and the optimizer, and runs steps on shards under any strategy.

    Its subclass, `MatrixFactorization`, says what a step computes.
    """

    def __init__(self, model_config: ModelConfig, name: str, trainable: bool) -> None:
        # Sums of gradients need float32, whatever Keras's global policy is.
        super().__init__(name=name, trainable=trainable, dtype="float32")
        self.model_config = model_config
        offered = sole_offer("weights", lambda component: component.weights(model_config))
        tables_class = offered or Weights
        width = model_config.encoders[0].width
        check_table(self.distribute_strategy, max(model_config.shape), width)
        rows = tables_class.learned_rows(model_config)
        check_memory(rows, width, model_config.kind)
        self._device = current_device()
        tied_rows = model_config.shape[1] if model_config.training.tied else 0
        check_device_memory(self._device, (rows - tied_rows) * width)
        with explained_failures():
            self.tables = tables_class(model_config)
        self.position = Position()
        self.training_totals = TrainingTotals()
        self.counts: Any = None
        self.train_function: Any = None
        self.test_function: Any = None
        self._has_metrics = False
        self._trained_ids: list[int] = []
        self._shard_spec: str | None = None  # that of the first shards it met, as JSON
        self.loss_tracker = LossPerCell(self.distribute_strategy)
        self.built = True

    @explained_failures()
    def attach(self, counts: Counts) -> None:
        """Give a restored model its counts. `fit` does so too, with those of its dataset."""
        if counts.vocabulary_checksum != self.model_config.vocabulary:
            raise InputError("These counts have other rows or columns than the model's.")
        self.counts = counts
        if not self.tables.signs.numpy().any():  # no weights have been made or loaded
            start = self.tables.starting_values(counts)
            for variable in self.tables.weights:
                copying.assign(variable, start.pop(variable.name))
            self._add_inertia()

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
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int | None = None,
        jit_compile: bool | str = "auto",
    ) -> None:
        """Sets up training. It takes no loss: that is the likelihood's, in `compute_loss`.

        Args:
            optimizer: any of Keras's, or its name. The default is a `RowAdagrad` at the model's
                `learning_rate`.
            metrics: one or a list, of the filled cells' values against their predictions.
            weighted_metrics: the same, since all metrics get the `sample_weight` of `forward`.
            run_eagerly: whether steps run as Python, for debugging.
            steps_per_execution: the steps that each worker takes between two batch callbacks.
                The default is 16, or 256 on an accelerator.
            jit_compile: has no effect, as XLA always compiles a step's arithmetic.
        """
        if steps_per_execution is not None:
            steps_per_execution = whole("steps_per_execution", steps_per_execution, 1)
        steps_per_call = steps_per_execution or self._device.steps_per_call
        all_metrics = [*_as_list(metrics), *_as_list(weighted_metrics)]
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
                steps_per_execution=steps_per_call * self.runner.workers,
                jit_compile=False,
                auto_scale_loss=False,
            )
            self.tables.has_sparse_gradients = isinstance(self.optimizer, RowAdagrad)
            self._note_first_rate()
            # Their variables must be made in the scope, and before a checkpoint is restored.
            if all_metrics:
                super().compute_metrics(None, tf.ones([1, 1]), tf.ones([1, 1]), tf.zeros([1]))
        if not self._awaits_shards():
            self._build_optimizer()

    def untrained_optimizer(self) -> keras.optimizers.Optimizer:
        """A new optimizer, as this model's was before its first step."""
        return self.optimizer.from_config(self._at_first_rate(self.optimizer.get_config()))

    def get_compile_config(self) -> dict[str, Any] | None:
        """The arguments of `compile`, serialized. The present learning rate is a variable."""
        if not self.compiled:
            return None
        optimizer = keras.optimizers.serialize(self.optimizer)
        optimizer["config"] = self._at_first_rate(optimizer["config"])
        return self._compile_arguments | {"optimizer": optimizer}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Compiles a restored model as the saved one was."""
        self.compile(**keras.saving.deserialize_keras_object(config))

    def save_own_variables(self, store: Any) -> None:
        """Saves what a restored model needs to build its layers, and to export as this one does."""
        super().save_own_variables(store)
        notes = _Notes(self.training_totals, self._shard_spec)
        store[_NOTES] = np.frombuffer(msgspec.json.encode(notes), np.uint8)

    def load_own_variables(self, store: Any) -> None:
        """The inverse of `save_own_variables`. Keras calls it before it loads any layer."""
        entries = {key: store[key] for key in store.keys()}  # noqa: SIM118, as it is not a dict
        if _NOTES in entries:  # older files have none
            notes = msgspec.json.decode(np.asarray(entries.pop(_NOTES)).tobytes(), type=_Notes)
            self.training_totals = notes.totals
            if notes.shard_spec:
                self._build_on(spec_from_json(notes.shard_spec))
        super().load_own_variables(entries)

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
        self._build_on(x.element_spec)
        self._note_training(shards.options)
        position = self.position
        if position.restored and not self.optimizer.iterations.numpy():
            # Older checkpoints did not count them, and they seed a posterior's draws.
            self.optimizer.iterations.assign(position.step * self.updates_per_step)
        position.begin(plan, whole("initial_epoch", initial_epoch, 0))

        epoch_length = math.ceil(len(shards) / replicas) * replicas
        order = Order(self.model_config.model_options.seed, epoch_length, shuffle)
        run = Run(position, plan, replicas / epoch_length if self.trainable_weights else 0.0)

        def first_shard() -> int:
            return run.first_step * replicas

        stream = functools.partial(shards.stream, x, order, first_shard)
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
            job = self.counts.fingerprint, self.model_config.effective_options, position.plan
            self.runner.align(repr((job, position.step)), self.weights)
            self.make_train_function()
            stack.callback(run.close)
            if device := self._device_to_hold(x):
                stack.callback(self.train_function.release)
                self.train_function.hold(lambda: ResidentShards(shards, device, order, first_shard))
            return super().fit(
                self.train_function.feed(stream, self._device.name),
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

        self._build_on(x.element_spec)
        self.make_test_function()
        self.test_function.steps_left = math.ceil(length / replicas)
        stream = functools.partial(padded_stream, x, replicas)
        with explained_failures():
            return super().evaluate(
                self.test_function.feed(stream, self._device.name),
                verbose=0 if verbose == "auto" else verbose,
                steps=self.test_function.steps_left,
                callbacks=callbacks,
                return_dict=return_dict,
            )

    def train_on_batch(self, x: Shard, *, return_dict: bool = False) -> Any:
        """Takes one step on one shard, and returns its loss and metrics from before the step."""
        self._prepare_for(x, "train_on_batch")
        shards = source_of(x)
        self._note_training(shards.options if shards else self.training_totals.shards)
        logs = super().train_on_batch(x, return_dict=return_dict)
        if self.trainable_weights:
            self.training_totals.epochs += self.tables.epoch_share(x)
        return logs

    def test_on_batch(self, x: Shard, *, return_dict: bool = False) -> Any:
        """The loss and metrics of one shard."""
        self._prepare_for(x, "test_on_batch")
        return super().test_on_batch(x, return_dict=return_dict)

    def state(self) -> dict[str, keras.Variable]:
        """Every variable of the model and of its optimizer, by name. A repeat gets a number."""
        if self._awaits_shards():
            self._build_on(self.counts.dataset().element_spec)
        variables = {}
        repeats: collections.Counter[str] = collections.Counter()
        for variable in [*self.weights, *self.optimizer.variables]:
            number = repeats[variable.name]
            variables[f"{variable.name}:{number}" if number else variable.name] = variable
            repeats[variable.name] += 1
        return variables

    def default_epochs(self, dataset: tf.data.Dataset) -> int:
        """The likelihood's default epochs, or more if a key meets only a few shards in each."""
        layout = shards_of(dataset, self.model_config.vocabulary).layout
        epochs = self.model_config.training.epochs * layout.epoch_factor
        return round(self.tables.epochs_needed(epochs))

    def _device_to_hold(self, dataset: tf.data.Dataset) -> str | None:
        """The name of the one accelerator, if all of a dataset's shards can stay on it."""
        shards = getattr(dataset, "shards", None)  # a composed dataset must be read as it says
        if self._device.name is None or shards is None:
            return None
        room = room_for_cells(self._device, [*self.variables, *self.optimizer.variables])
        return self._device.name if resident_bytes(shards) <= room else None

    def _awaits_shards(self) -> bool:
        """Whether a subclass has layers that may make their weights in the first step."""
        return self._shard_spec is None and not all(layer.built for layer in self.layers)

    def _build_on(self, shard_spec: Any) -> None:
        """Makes whatever variables are still missing, for shards of this `element_spec`."""
        if self._awaits_shards():
            build_layers(self, shard_spec)
        if self._shard_spec is None:
            self._shard_spec = spec_to_json(shard_spec)
        if self.compiled:
            self._build_optimizer()

    @explained_failures()
    def _build_optimizer(self) -> None:
        """It is built for frozen weights too, since they may be unfrozen at any time."""
        if self.optimizer.built:
            return
        constants = {id(table) for table in self.tables.constant_tables}
        floats = [weight for weight in self.weights if keras.backend.is_float_dtype(weight.dtype)]
        with self.distribute_strategy.scope():
            self.optimizer.build([weight for weight in floats if id(weight) not in constants])
            self._add_inertia()

    def _note_training(self, shard_options: ShardOptions | None) -> None:
        """Keeps what a trial needs, in order to train as the steps that follow will."""
        self.training_totals.shards = shard_options
        if not keras.ops.convert_to_numpy(self.optimizer.iterations):
            self._note_first_rate()

    def _note_first_rate(self) -> None:
        self._first_rate = float(keras.ops.convert_to_numpy(self.optimizer.learning_rate))

    def _at_first_rate(self, config: dict[str, Any]) -> dict[str, Any]:
        """An optimizer's config, without what callbacks have done to its learning rate."""
        is_number = isinstance(config.get("learning_rate"), float)  # and not a schedule
        return config | {"learning_rate": self._first_rate} if is_number else config

    def _add_inertia(self) -> None:
        """Makes frequent keys slow to leave their start, if the likelihood asks for that."""
        inertia = self.model_config.training.inertia
        has_squares = self.compiled and isinstance(self.optimizer, RowAdagrad)
        if inertia and self.counts and has_squares and self.optimizer.built:
            squares = inertia * np.pad(self.counts.marginals[0].cells, (1, 0))
            self.tables.add_inertia(self.optimizer, squares)

    def _make_step_function(self, step: Callable[[Shard], Logs]) -> StepFunction:
        def whole_step(shard: Shard) -> Logs:
            logs = step(shard)
            return step(mirror_image(shard)) if self.tables.needs_mirror_images else logs

        return StepFunction(self.runner, whole_step, self.steps_per_execution, self.run_eagerly)

    def _check_compiled(self, method: str) -> None:
        if not self.compiled:
            raise InputError(f"You must call `compile()` before `{method}()`.")

    def _prepare_for(self, shard: Shard, method: str) -> None:
        self._check_compiled(method)
        shards = source_of(shard)
        if shards is not None:
            if shards.counts.vocabulary_checksum != self.model_config.vocabulary:
                raise InputError("This shard has other rows or columns than the model's counts.")
            self.attach(self.counts or shards.counts)
        self._build_on(tf.nest.map_structure(tf.type_spec_from_value, shard))

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Keras would average the replicas' shards to build on, and `_build_on` has done it."""


def _as_list(metrics: Any) -> list[Any]:
    if metrics is None:
        return []
    return list(metrics) if isinstance(metrics, list | tuple) else [metrics]
