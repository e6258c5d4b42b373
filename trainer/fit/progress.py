"""Shows how a run is going."""

import math
import sys
import time
from typing import Any, NamedTuple

import keras
import numpy as np
from tqdm import tqdm

# A longer run prints a line for only some of its epochs.
_MOST_LINES = 20


class _Mark(NamedTuple):
    """A step, and the time at which the run reached it."""

    step: int
    seconds: float


class Progress(keras.callbacks.Callback):
    """Shows the loss, the rate and the time left on standard error: a bar, and a line an epoch.

    Args:
        first_step: the step at which the run starts or resumes.
        steps: those of one epoch.
        epochs: those of the whole run.
        mode: `dense`, `sampled`, or `None` for real values.
        where: the devices that train, in words.
    """

    def __init__(
        self, first_step: int, steps: int, epochs: int, mode: str | None, where: str
    ) -> None:
        super().__init__()
        self._steps = steps
        self._epochs = epochs
        how = f" in the {mode} mode" if mode else ""
        print(f"Training for {epochs} x {steps:,} steps{how}, on {where}.", file=sys.stderr)
        self.bar = tqdm(
            desc="Training",
            total=steps * epochs,
            initial=first_step,
            unit="step",
            disable=None,
            leave=False,
        )
        self._start = _Mark(first_step, time.monotonic())
        self._after_first_batch: _Mark | None = None
        self._latest = self._start

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Moves the bar."""
        self._latest = _Mark(self.model.position.step, time.monotonic())
        if self._after_first_batch is None:
            self._after_first_batch = self._latest
        else:  # the first batch compiles, so the rate leaves it out once there is a later one
            self._start = self._after_first_batch
        if "loss" in logs:
            self.bar.set_postfix(loss=f"{logs['loss']:.4f}", refresh=False)
        self.bar.update(self._latest.step - self.bar.n)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Prints the epoch's line."""
        done = epoch + 1
        epochs_per_line = math.ceil(self._epochs / _MOST_LINES)
        if done % epochs_per_line and done < self._epochs:
            return
        seconds = self._latest.seconds - self._start.seconds
        rate = max(1, self._latest.step - self._start.step) / seconds
        left = tqdm.format_interval((self._steps * self._epochs - self._latest.step) / rate)
        scalars = [f"{name} {value:.4f}" for name, value in logs.items() if np.ndim(value) == 0]
        shown_rate = f"{rate:.2f}" if rate < 1 else f"{rate:.0f}"
        parts = [*scalars, f"{shown_rate} steps/s", f"{left} left"]
        tqdm.write(f"Epoch {done}/{self._epochs}: {', '.join(parts)}", file=sys.stderr)
