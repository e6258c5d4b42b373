"""Writes a factorization as a SavedModel, whose tables can also be used without TensorFlow."""

import errno
import logging
import os

import tensorflow as tf

from trainer import store
from trainer.counting import paging
from trainer.model import data, format
from trainer.model.factorization import Factorization
from trainer.model.serving.lookup import Lookup
from trainer.model.serving.shards import NpyShards
from trainer.process import release_memory
from trainer.store.failures import tensorflow_reason
from trainer.store.lock import locked

logger = logging.getLogger(__name__)


def save(model: Factorization, path: store.PathLike, like: str | None = None) -> None:
    """Publishes a model and its data at a local path or a URL, in place of any earlier ones.

    Args:
        like: the model that it is an update of. A new folder is made as private as that.
    """
    release_memory()
    arrays = format.named_arrays(model)
    lookup = Lookup(model, arrays)
    module, signatures = lookup.build()
    shards = NpyShards(module, lookup.stored_variables())
    options = tf.saved_model.SaveOptions(
        experimental_custom_gradients=False, experimental_sharding_callback=shards
    )
    with (
        locked(path),
        data.storing(format.private_parts(model), path) as reference,
        store.publishing(path, "model", like) as folder,
        paging.releasing(arrays.values()),
    ):
        try:
            tf.saved_model.save(module, str(folder), signatures, options)
        except tf.errors.OpError as error:
            raise as_os_error(error) from error
        format.write(model, arrays, shards.files(folder), reference, folder)
    if reference:
        _tell_of_data(model, path)


def _tell_of_data(model: Factorization, path: store.PathLike) -> None:
    """Whoever ships the model should know what goes with it."""
    message = f"The training data is in {data.data_path(path)}: keep it, but do not ship it."
    if model.seen is not None:
        message += " The model itself still shows which columns each row has had."
    logger.info("%s", message)


def as_os_error(error: tf.errors.OpError) -> OSError:
    """The system's error, such as a full disk, of which TensorFlow keeps only the message."""
    reason = tensorflow_reason(error)
    for code in errno.errorcode:
        if os.strerror(code) == reason:
            return OSError(code, reason)
    return OSError(errno.EIO, reason)
