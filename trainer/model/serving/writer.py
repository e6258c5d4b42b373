"""Writes a factorization as a SavedModel, with arrays beside it for use without TensorFlow."""

import errno
import os

import tensorflow as tf

from trainer import store
from trainer.model import format
from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import Lookup
from trainer.process import release_memory
from trainer.store.failures import tensorflow_reason


def save(model: Factorization, path: store.PathLike) -> None:
    """Publish a model at a local path or a URL, replacing an earlier model there."""
    release_memory()
    arrays = format.named_arrays(model)
    lookup = Lookup(model, arrays)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with store.publishing(path, "model") as folder, format.writing(model, arrays, folder):
        try:
            tf.saved_model.save(lookup, str(folder), lookup.named_signatures(), options)
        except tf.errors.OpError as error:
            reason = tensorflow_reason(error)  # a full disk, for one
            number = next((n for n in errno.errorcode if os.strerror(n) == reason), errno.EIO)
            raise OSError(number, reason) from error
