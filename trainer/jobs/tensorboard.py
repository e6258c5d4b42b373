"""Logs a run for TensorBoard."""

import logging
from typing import Any

import keras
import tensorflow as tf

from trainer.errors import InputError
from trainer.store import PathLike
from trainer.store.failures import tensorflow_reason

_PROJECTED = 100_000

logger = logging.getLogger(__name__)


class TensorBoard(keras.callbacks.Callback):
    """Writes each epoch's metrics, and the finished vectors for the projector."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder
        try:
            self._writer = tf.summary.create_file_writer(folder)
        except tf.errors.OpError as error:
            cause = tensorflow_reason(error)
            raise InputError(
                f"Cannot write --tensorboard {folder}: {cause}. Name another folder."
            ) from error

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._writer is None:
            return
        try:
            with self._writer.as_default(step=epoch + 1):
                for name, value in logs.items():
                    tf.summary.scalar(name, value)
            self._writer.flush()
        except tf.errors.OpError as error:
            self._writer = None
            logger.warning(
                "Cannot write %s: %s. Training goes on.", self._folder, tensorflow_reason(error)
            )

    def add_projector(self, model: PathLike) -> None:
        """The most frequent keys, as many as the projector's page can draw."""
        from trainer.exports import export  # training itself needs no Arrow

        try:
            export(model, self._folder, "projector", max_vocab=_PROJECTED, replace_spaces="_")
        except (InputError, OSError) as error:
            logger.warning("The model is saved, but not the projector's copy: %s", error)
