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
    """Publishes a model at a local path or a URL, replacing an earlier model there."""
    release_memory()
    arrays = format.named_arrays(model)
    module, signatures = Lookup(model, arrays).build()
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with store.publishing(path, "model") as folder, format.writing(model, arrays, folder):
        try:
            tf.saved_model.save(module, str(folder), signatures, options)
        except tf.errors.OpError as error:
            raise _as_os_error(error) from error


def _as_os_error(error: tf.errors.OpError) -> OSError:
    """The system's error, such as a full disk, of which TensorFlow keeps only the message."""
    reason = tensorflow_reason(error)
    for code in errno.errorcode:
        if os.strerror(code) == reason:
            return OSError(code, reason)
    return OSError(errno.EIO, reason)
