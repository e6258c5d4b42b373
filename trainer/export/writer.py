"""Writes a factorization as a SavedModel, with arrays beside it for use without TensorFlow."""

import tensorflow as tf

from trainer import store
from trainer.export.signatures import Lookup
from trainer.model import format
from trainer.model.factorization import Factorization


def save(model: Factorization, path: store.PathLike) -> None:
    """Publish a model at a local path or a URL, replacing an earlier model there."""
    arrays = format.named_arrays(model)
    lookup = Lookup(model, arrays)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with store.publishing(path, "model") as folder, format.writing(model, arrays, folder):
        try:
            tf.saved_model.save(lookup, str(folder), lookup.named_signatures(), options)
        except tf.errors.OpError as error:
            # A full disk, for one. The message ends with the system's reason.
            reason = error.message.rpartition("; ")[2].partition(" [Op:")[0].strip()
            raise OSError(f"Cannot write {path}: {reason}") from error
