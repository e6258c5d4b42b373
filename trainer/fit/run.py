"""Keeps a run's place while Keras's `fit` counts its epochs and batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainer.config import Config
from trainer.config.options import whole
from trainer.config.training import RunOptions, ShardOptions
from trainer.errors import InputError, TrainingError
from trainer.fit.step.optimizer import RowAdagrad


@dataclass(frozen=True)
class Plan:
    """What fixes the shard and the learning rate of each step of a run.

    Attributes:
        mode, block_size: the dataset's options.
        layout: its `Layout.arguments`. Checkpoints of version 1 have none.
    """

    mode: str
    block_size: int | None
    epochs: int
    replicas: int
    steps_per_epoch: int
    layout: list[Any] | None = None

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


@dataclass
class Position:
    """How far a run has come. With the variables, it is all that a checkpoint needs."""

    step: int = 0
    plan: Plan | None = None  # until `fit` has been called
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0])  # the epoch's loss and cells
    history: dict[str, list[float]] = field(default_factory=dict)
    restored: bool = False  # the next `fit` continues this run, and does not start another

    @property
    def config(self) -> Config:
        """The plan as settings, for a manifest."""
        return Config.of(self.plan) if self.plan else Config()

    def begin(self, plan: Plan, initial_epoch: int) -> None:
        """Starts a run at `initial_epoch`, or continues the restored one if the plan allows it."""
        if self.restored and self.plan:
            _check_same("replicas", self.plan.replicas, plan.replicas)
            _check_same("steps_per_epoch", self.plan.steps_per_epoch, plan.steps_per_epoch)
        else:
            self.step = initial_epoch * plan.steps_per_epoch
        self.plan = plan
        self.restored = False

    def record_epoch(self, epoch: int, logs: dict[str, Any]) -> None:
        """Adds an epoch's scalar logs to the history."""
        for name, value in logs.items():
            if np.ndim(value) == 0:
                self.history.setdefault(name, []).append(float(value))


@dataclass
class TrainingTotals:
    """How a model has been trained, over all its runs. It is saved with the weights.

    Attributes:
        epochs: the passes over the counts that its steps add up to.
        shards: the options of the latest dataset.
    """

    epochs: float = 0.0
    shards: ShardOptions | None = None

    @property
    def config(self) -> Config:
        """The options of one run that trains as much, on such shards."""
        shards = Config.of(self.shards) if self.shards else Config()
        epochs = max(1, round(self.epochs)) if self.epochs else None
        return shards.replace(RunOptions, epochs=epochs)


def _check_same(name: str, stored: int, given: int) -> None:
    if stored != given:
        raise InputError(
            f"The checkpoint has {name} {stored}, not {given}. Match it, or leave out --resume."
        )


class Run(keras.callbacks.Callback):
    """Keeps a `MatrixFactorization`'s position in step with `fit`, and stops a run that diverges.

    It comes before the other callbacks, so that they see the position after each batch.

    Args:
        epoch_share: what a step adds to the epochs of the model's `TrainingTotals`.

    Attributes:
        first_step: the step that this call of `fit` takes first, once its first epoch has begun.
    """

    def __init__(self, position: Position, plan: Plan, epoch_share: float) -> None:
        super().__init__()
        self._position = position
        self._plan = plan
        self._epoch_share = epoch_share
        self._steps_per_epoch = plan.steps_per_epoch
        self._epoch: int | None = None
        self.first_step = position.step

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Says how many steps the epoch has left. A resumed one has taken some already."""
        position = self._position
        if position.step // self._steps_per_epoch != epoch:  # `BackupAndRestore` has skipped to it
            position.step = epoch * self._steps_per_epoch
        if self._epoch is None:
            self.first_step = position.step
            self._plan_decay()
        self._epoch = epoch

        steps_taken = position.step % self._steps_per_epoch
        self.model.train_function.steps_left = self._steps_per_epoch - steps_taken
        if steps_taken:
            self.model.loss_tracker.total.assign(position.totals[0])
            self.model.loss_tracker.count.assign(position.totals[1])
        else:
            position.totals = [0.0, 0.0]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Moves the position on, unless the loss is no longer finite."""
        assert self._epoch is not None
        loss = logs.get("loss", 0.0)
        if not math.isfinite(loss):
            learning_rate = float(self.model.optimizer.learning_rate)
            raise TrainingError(
                f"The loss became {loss} in epoch {self._epoch + 1}. Train again with a "
                f"--learning-rate below {learning_rate:g}, or a larger --prior."
            )
        tracker = self.model.loss_tracker
        self._position.totals = [float(tracker.total.numpy()), float(tracker.count.numpy())]
        end_of_epoch = (self._epoch + 1) * self._steps_per_epoch
        step = end_of_epoch - self.model.train_function.steps_left
        self.model.training_totals.epochs += (step - self._position.step) * self._epoch_share
        self._position.step = step

    def close(self) -> None:
        """Ends the fall of the learning rate, so that `train_on_batch` trains at the whole rate."""
        if isinstance(self.model.optimizer, RowAdagrad):
            self.model.optimizer.plan_decay(steps=0)

    def _plan_decay(self) -> None:
        optimizer = self.model.optimizer
        if isinstance(optimizer, RowAdagrad):
            optimizer.plan_decay(self._plan.steps, self._position.step, self.model.updates_per_step)


class Validation(keras.callbacks.Callback):
    """Adds `val_` logs to an epoch's. Keras's own validation would split shards among replicas.

    Args:
        dataset: the `validation_data` of `fit`, or `None` to do nothing.
        steps: its `validation_steps`.
        frequency: its `validation_freq`: every so many epochs, or a list of epochs counted from 1.

    Attributes:
        listeners: the run's callbacks, which get the `on_test_*` calls.
    """

    def __init__(
        self, dataset: tf.data.Dataset | None, steps: int | None, frequency: int | Sequence[int]
    ) -> None:
        super().__init__()
        self.listeners: keras.callbacks.CallbackList | None = None
        self._dataset = dataset
        self._steps = None if steps is None else whole("validation_steps", steps, 1)
        is_list = isinstance(frequency, list | tuple | range)
        self._frequency: Any = frequency if is_list else whole("validation_freq", frequency, 1)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Evaluates, if this epoch is due."""
        if self._dataset is None or not self._is_due(epoch + 1):
            return
        results = self.model.evaluate(
            self._dataset, steps=self._steps, callbacks=self.listeners, return_dict=True
        )
        logs.update({f"val_{name}": value for name, value in results.items()})

    def _is_due(self, epochs_done: int) -> bool:
        if isinstance(self._frequency, int):
            return epochs_done % self._frequency == 0
        return epochs_done in self._frequency
