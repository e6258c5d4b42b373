"""Logs a run for TensorBoard."""

import logging
from typing import Any

import keras
import tensorflow as tf

from trainer.errors import InputError
from trainer.store import PathLike

_PROJECTED = 100_000

logger = logging.getLogger(__name__)


class TensorBoard(keras.callbacks.Callback):
    """Writes each epoch's metrics, and the finished vectors for the projector."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder
        self._writer = tf.summary.create_file_writer(folder)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with self._writer.as_default(step=epoch + 1):
            for name, value in logs.items():
                tf.summary.scalar(name, value)
        self._writer.flush()

    def add_projector(self, model: PathLike) -> None:
        """The most frequent keys, as many as the projector's page can draw."""
        from trainer.export.formats import export  # training itself needs no Arrow

        try:
            export(model, self._folder, "projector", max_vocab=_PROJECTED, replace_spaces="_")
        except InputError as error:
            logger.warning("The model is saved, but not the projector's copy: %s", error)
