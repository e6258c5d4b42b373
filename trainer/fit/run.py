"""Keeps a run's place while Keras's `fit` counts its epochs and batches."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import keras
import tensorflow as tf

from trainer.errors import InputError, TrainingError
from trainer.fit.distribute.runners import Runner
from trainer.fit.step.optimizer import decay


@dataclass
class Position:
    """How far a run has come. With the weights, it is all that a checkpoint needs."""

    step: int = 0
    plan: dict[str, Any] = field(default_factory=dict)  # fixes each step's shard and rate
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0])  # the epoch's loss and cells
    history: dict[str, list[float]] = field(default_factory=dict)
    restored: bool = False  # the next `fit` continues this run, and does not start another

    def begin(self, plan: dict[str, Any], initial_epoch: int) -> None:
        for name in ("replicas", "steps_per_epoch") if self.restored else ():
            if self.plan[name] != plan[name]:
                had = f"{name} {self.plan[name]}, not {plan[name]}"
                raise InputError(f"The checkpoint has {had}. Match it, or leave out --resume.")
        self.step = self.step if self.restored else initial_epoch * plan["steps_per_epoch"]
        self.plan, self.restored = plan, False


class Run(keras.callbacks.Callback):
    """Takes each batch's steps from `stream(start, reader, readers)`, and records the logs."""

    def __init__(
        self, position: Position, runner: Runner, stream: Callable[[int, int, int], tf.data.Dataset]
    ) -> None:
        super().__init__()
        self._position, self._runner, self._stream = position, runner, stream
        self._steps, self._epochs = position.plan["steps_per_epoch"], position.plan["epochs"]
        self._shards: Any = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch, position = epoch, self._position
        if position.step // self._steps != epoch:  # `BackupAndRestore` has skipped to it
            position.step = epoch * self._steps
        if position.step % self._steps == 0:
            position.totals = [0.0, 0.0]
        if self._shards is None:
            start = position.step * position.plan["replicas"]
            self._shards = self._runner.feed(lambda *reader: self._stream(start, *reader))

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        done = min(batch + self.model.steps_per_execution, self._steps)
        self._end = self._epoch * self._steps + done

    def take_steps(self, _: Any) -> dict[str, float]:
        position, rate = self._position, float(self.model.optimizer.learning_rate.numpy())
        # A resumed epoch has taken its first steps already.
        if steps := range(position.step, self._end):
            rates = [rate * decay(step / (self._steps * self._epochs)) for step in steps]
            loss, filled = self._runner.run(self._shards, position.step, rates)
            if not math.isfinite(loss):
                raise TrainingError(
                    f"The loss became {loss} in epoch {self._epoch + 1}. Train again with a "
                    f"--learning-rate below {rate:g}, or a larger --prior."
                )
            position.totals = [position.totals[0] + float(loss), position.totals[1] + float(filled)]
            position.step = self._end
        return {"loss": position.totals[0] / max(1.0, position.totals[1])}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        for name, value in logs.items():
            self._position.history.setdefault(name, []).append(float(value))
