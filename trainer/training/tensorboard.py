"""Logs a run for TensorBoard."""

from typing import Any

import keras
import tensorflow as tf

from trainer.counting.counts import StrPath
from trainer.errors import import_extra


class TensorBoard(keras.callbacks.Callback):
    """Writes each epoch's figures, and the finished vectors for the projector."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        import_extra("tensorboard", "tensorboard")
        self._folder = folder
        self._writer = tf.summary.create_file_writer(folder)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with self._writer.as_default(step=epoch + 1):
            for name, value in logs.items():
                tf.summary.scalar(name, value)
        self._writer.flush()

    def add_projector(self, model: StrPath) -> None:
        raise NotImplementedError
