"""Shows how a run is going."""

import sys
import time
from typing import Any

import keras
from tqdm import tqdm


class Progress(keras.callbacks.Callback):
    """Shows the loss, the rate and the time left on standard error: a bar, and a line an epoch."""

    def __init__(
        self, first_step: int, steps: int, epochs: int, mode: str | None, where: str
    ) -> None:
        super().__init__()
        self._steps, self._epochs = steps, epochs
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
        self._marks = [(first_step, time.monotonic())]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._marks[2:] = [(self.model.position.step, time.monotonic())]
        self.bar.set_postfix(loss=f"{logs['loss']:.4f}", refresh=False)
        self.bar.update(self.model.position.step - self.bar.n)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if (epoch + 1) % -(-self._epochs // 20) and epoch + 1 < self._epochs:
            return
        # The first call compiles, so the rate is taken from its end once there is a later one.
        (before, then), (step, now) = self._marks[-2:]
        rate = max(1, step - before) / (now - then)
        left = tqdm.format_interval((self._steps * self._epochs - step) / rate)
        metrics = ", ".join(f"{name} {value:.4f}" for name, value in logs.items())
        shown = f"{rate:.2f}" if rate < 1 else f"{rate:.0f}"
        line = f"Epoch {epoch + 1}/{self._epochs}: {metrics}, {shown} steps/s, {left} left"
        tqdm.write(line, file=sys.stderr)
